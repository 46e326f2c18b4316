#include "parameters.h"

#include <algorithm>
#include <map>

#include <keelson/core/text.h>

#include "freshness.h"
#include "json_path.h"
#include "owners.h"

namespace keelson::sync::serve {
namespace {

// By the name of the parameter, whether it came as one or as a label.
using Conditions = std::map<std::string, std::string, std::less<>>;

constexpr std::pair<std::string_view, std::string_view> search_labels[] = {
    {"search.clusterpedia.io/clusters", "clusters"},
    {"search.clusterpedia.io/namespaces", "namespaces"},
    {"search.clusterpedia.io/names", "names"},
    {"search.clusterpedia.io/since", "since"},
    {"search.clusterpedia.io/before", "before"},
    {"search.clusterpedia.io/owner-uid", "ownerUID"},
    {"search.clusterpedia.io/owner-name", "ownerName"},
    {"search.clusterpedia.io/owner-gr", "ownerGR"},
    {"search.clusterpedia.io/owner-seniority", "ownerSeniority"},
    {"search.clusterpedia.io/orderby", "orderby"},
    {"search.clusterpedia.io/size", "size"},
    {"search.clusterpedia.io/offset", "offset"},
    {"search.clusterpedia.io/with-continue", "withContinue"},
    {"search.clusterpedia.io/with-remaining-count", "withRemainingCount"},
    {"internalstorage.clusterpedia.io/fuzzy-name", "fuzzyName"},
    {"search.keelson.dev/at", "at"}};

bool is_search_label(std::string_view key) {
  return key.starts_with("search.clusterpedia.io/") || key.starts_with("search.keelson.dev/") ||
         key.starts_with("internalstorage.clusterpedia.io/");
}

Result<> take_search_label(const Term& term, Conditions& conditions) {
  Words known;
  for (const auto& [label, parameter] : search_labels) {
    known.emplace_back(label);
    if (label != term.subject) continue;
    if (term.op != FieldTerm::Operator::in) {
      return fail(Code::invalid, term.subject + " takes only = and in");
    }
    conditions.try_emplace(std::string(parameter), joined(term.values, ","));
    return {};
  }
  return fail(Code::invalid, "there is no search label " + quote(term.subject) + "; there are " +
                                 joined(known, ", "));
}

// A parameter wins over its label. What remains of the selector goes into the filter.
Result<Conditions> read_conditions(const net::ServerRequest& request, Filter& filter) {
  Conditions conditions;
  for (const auto& [label, parameter] : search_labels) {
    if (std::string value = request.parameter(parameter); !value.empty()) {
      conditions.emplace(parameter, std::move(value));
    }
  }
  const std::string selector = request.parameter("labelSelector");
  Words ordinary;
  for (const std::string_view part : split_outside(selector)) {
    if (const auto term = parse_term(part); term && is_search_label(term->subject)) {
      KEELSON_TRY(take_search_label(*term, conditions));
    } else {
      ordinary.emplace_back(part);
    }
  }
  filter.labels = KEELSON_TRY(Selector::parse(joined(ordinary, ",")));
  return conditions;
}

Result<std::vector<Order>> read_order(std::string_view text) {
  const std::map<std::string_view, Order::By> fields{{"cluster", Order::By::cluster},
                                                     {"kind", Order::By::kind},
                                                     {"namespace", Order::By::ns},
                                                     {"name", Order::By::name},
                                                     {"created_at", Order::By::created}};
  std::vector<Order> order;
  for (const std::string& word : comma_separated(text)) {
    const bool descending = word.ends_with("_desc") || word.ends_with(" desc");
    const auto field = fields.find(word.substr(0, word.size() - (descending ? 5 : 0)));
    if (field == fields.end() || order.size() == fields.size()) {
      return fail(Code::invalid, "can't order by " + quote(word) +
                                     "; there are cluster, kind, namespace, name and created_at, "
                                     "each once and perhaps with _desc");
    }
    order.push_back({field->second, descending});
  }
  return order;
}

// A token is Clusterpedia's row offset, or ours: `kBEGAN.NEXT`.
Result<> read_paging(const net::ServerRequest& request, Conditions& conditions, Search& search) {
  const std::string token = request.parameter("continue");
  const std::size_t dot = token.find('.');
  if (token.starts_with('k') && dot != std::string::npos) {
    search.began = Time(Duration(KEELSON_TRY(count_of("continue", token.substr(1, dot - 1)))));
    search.query.after = token.substr(dot + 1);
  } else {
    search.query.offset = KEELSON_TRY(token.empty() ? count_of("offset", conditions["offset"])
                                                    : count_of("continue", token));
  }
  // kubectl always sends a limit, and follows every token, so a size has none unless asked.
  const std::int64_t size = KEELSON_TRY(count_of("size", conditions["size"]));
  const std::int64_t limit = KEELSON_TRY(count_of("limit", request.parameter("limit")));
  if (std::cmp_greater(size, max_page_objects)) {
    return fail(Code::limit_exceeded, "a size is at most " + std::to_string(max_page_objects));
  }
  search.paged = size > 0 || limit > 0;
  if (search.paged) {
    search.query.limit = std::min<std::size_t>(size > 0 ? size : limit, max_page_objects);
  }
  const std::string& wanted = conditions["withContinue"];
  search.with_continue = wanted.empty() ? size == 0 : wanted == "true";
  search.query.count_remaining = search.paged && conditions["withRemainingCount"] == "true";
  return {};
}

Result<> read_owner(const View& view, Conditions& conditions, Search& search) {
  Filter& filter = search.query.filter;
  filter.owner_uids = comma_separated(conditions["ownerUID"]);
  if (filter.owner_uids.empty()) filter.owner_names = comma_separated(conditions["ownerName"]);
  if (!filter.owner_names.empty() && !conditions["ownerGR"].empty()) {
    filter.owner_kind = KEELSON_TRY(view.resolve(conditions["ownerGR"]))[0].resource.kind;
  }
  const std::int64_t levels = KEELSON_TRY(count_of("ownerSeniority", conditions["ownerSeniority"]));
  search.through_ancestors = levels > 0;
  return raise_owner(view, search.query, levels);
}

Result<> warn_of_doubts(Exchange& exchange, const Query& query) {
  if (query.at) {
    for (std::string& doubt :
         KEELSON_TRY(doubts_at(exchange.view, query.filter.kinds, *query.at))) {
      exchange.warnings.push_back(std::move(doubt));
    }
    return {};
  }
  for (const auto& one : freshness_of(exchange.view.catalog(), query.filter.kinds, exchange.now)) {
    if (one.stale) exchange.warnings.push_back("the copy of " + one.cluster + " is " + one.text);
  }
  return {};
}

}  // namespace

std::string Search::continue_token(const Page& page) const {
  if (page.next.empty() || !with_continue) return {};
  return "k" + std::to_string(Duration(began.time_since_epoch()).count()) + "." + page.next;
}

Result<Search> read_search(Exchange& exchange, Filter from_path) {
  const net::ServerRequest& request = exchange.request;
  if (!request.parameter("whereSQL").empty()) {
    return fail(Code::invalid, "whereSQL is not offered; use a field selector, or the database");
  }
  Search search{.query = {.filter = std::move(from_path)}, .began = exchange.now};
  Filter& filter = search.query.filter;
  Conditions conditions = KEELSON_TRY(read_conditions(request, filter));
  KEELSON_TRY(exchange.view.narrow(comma_separated(conditions["clusters"])));
  KEELSON_TRY(read_paging(request, conditions, search));
  KEELSON_TRY(add_field_selector(filter, request.parameter("fieldSelector")));
  intersect(filter, &Filter::namespaces, comma_separated(conditions["namespaces"]));
  intersect(filter, &Filter::names, comma_separated(conditions["names"]));
  filter.name_parts = comma_separated(conditions["fuzzyName"]);
  search.query.order = KEELSON_TRY(read_order(conditions["orderby"]));
  conditions.try_emplace("at", exchange.at);
  for (const auto& [name, moment] : {std::pair{"since", &filter.created_since},
                                     {"before", &filter.created_before},
                                     {"at", &search.query.at}}) {
    if (conditions[name].empty()) continue;
    *moment = KEELSON_TRY(parse_moment(conditions[name], search.began));
  }
  KEELSON_TRY(read_owner(exchange.view, conditions, search));
  if (search.query.after.empty()) KEELSON_TRY(warn_of_doubts(exchange, search.query));
  return search;
}

}  // namespace keelson::sync::serve
