#include "selection.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "catalog.h"
#include "database.h"
#include "tags.h"

namespace keelson::sync::sql {
namespace {

// With more matches than this, reading in the order of names soon fills a page.
constexpr std::size_t longest_shortlist = 4000;

bool admits(std::span<const std::string> wanted, std::string_view text) {
  return wanted.empty() || std::ranges::find(wanted, text) != wanted.end();
}

Result<> check_filter(const Filter& filter) {
  constexpr std::size_t most_terms = 100;
  if (std::max({filter.kinds.size(), filter.clusters.size(), filter.namespaces.size(),
                filter.names.size(), filter.uids.size(), filter.owner_uids.size(),
                filter.owner_names.size()}) > max_filter_values ||
      std::max({filter.name_parts.size(), filter.fields.size(),
                filter.labels.requirements().size()}) > most_terms) {
    return fail(
        Code::limit_exceeded,
        fmt::format("a search takes at most {} values in a list, and {} terms in a selector",
                    max_filter_values, most_terms));
  }
  return {};
}

// One way through an index to the tags that may pass.
struct TagLookup {
  std::string_view table;
  std::string_view column;
  std::span<const std::string> values;
  std::string_view key;  // Of a label.
};

// The objects that it leads to, up to one more than `most`.
Result<std::vector<std::int64_t>> follow(Connection& connection, const TagLookup& lookup, bool ever,
                                         std::size_t most) {
  Conditions conditions;
  if (!lookup.key.empty()) conditions.add("x.key = " + conditions.bind(lookup.key));
  std::vector<std::string> values;
  for (const std::string& value : lookup.values) values.push_back(indexed_form(value));
  conditions.add_one_of(lookup.column, values);
  std::string query = fmt::format(
      "SELECT o.id FROM {} x CROSS JOIN stored_objects o "
      "WHERE {} AND o.tags_id = x.tags_id",
      lookup.table, conditions.text());
  query += !ever ? " AND o.live = 1"
                 : fmt::format(
                       " UNION ALL SELECT c.object_id FROM {} x CROSS JOIN stored_changes c "
                       "WHERE {} AND c.old_tags_id = x.tags_id",
                       lookup.table, conditions.text());
  std::vector<std::int64_t> ids;
  KEELSON_TRY(connection.stream(fmt::format("{} LIMIT {}", query, most + 1), conditions.values(),
                                [&](const Row& row) {
                                  ids.push_back(row.number(0));
                                  return true;
                                }));
  return ids;
}

}  // namespace

std::string Conditions::bind(std::string_view text) {
  values_.emplace_back(texts_.emplace_back(storable(text)));
  return fmt::format("${}", values_.size());
}

void Conditions::add(std::string_view condition) { text_.append(" AND ").append(condition); }

void Conditions::add_one_of(std::string_view column, std::span<const std::string> texts) {
  if (texts.empty()) return;
  std::vector<std::string> marks;
  for (const std::string& text : texts) {
    if (is_storable(text)) marks.push_back(bind(text));
  }
  add(marks.empty() ? "1 = 0" : fmt::format("{} IN ({})", column, fmt::join(marks, ",")));
}

Result<Selection> Selection::of(Connection& connection, const Filter& filter) {
  KEELSON_TRY(check_filter(filter));
  KEELSON_TRY(check_clusters(connection, filter.clusters));
  Selection selection(connection, filter);
  KEELSON_TRY(connection.run(
      "SELECT id, cluster, resource FROM stored_kinds ORDER BY cluster, resource", {},
      [&](const Row& row) {
        if (!admits(filter.clusters, row.text(1)) || !admits(filter.kinds, row.text(2))) return;
        selection.kind_places_[row.number(0)] = selection.kinds_.size();
        selection.kinds_.push_back({row.number(0), row.string(1), row.string(2)});
      }));
  return selection;
}

const SelectedKind* Selection::kind(std::int64_t id) const {
  const auto found = kind_places_.find(id);
  return found == kind_places_.end() ? nullptr : &kinds_[found->second];
}

std::string Selection::kind_ids() const {
  std::string ids = "0";
  for (const SelectedKind& kind : kinds_) ids += fmt::format(",{}", kind.id);
  return ids;
}

void Selection::restrict(Conditions& conditions) const {
  conditions.add_one_of("o.namespace", filter_->namespaces);
  conditions.add_one_of("o.name", filter_->names);
  conditions.add_one_of("o.uid", filter_->uids);
  const char* search = connection_->dialect() == Dialect::sqlite ? "instr" : "strpos";
  for (const std::string& part : filter_->name_parts) {
    conditions.add(fmt::format("{}(o.name, {}) > 0", search, conditions.bind(part)));
  }
  if (filter_->created_since) {
    conditions.add(fmt::format("o.created >= {}", to_micros(*filter_->created_since)));
  }
  if (filter_->created_before) {
    conditions.add(fmt::format("o.created < {}", to_micros(*filter_->created_before)));
  }
}

Result<std::optional<std::string>> Selection::shortlist(bool ever) const {
  std::vector<TagLookup> lookups;
  if (!filter_->owner_uids.empty()) {
    lookups.push_back({"stored_owners", "x.uid", filter_->owner_uids});
  }
  if (!filter_->owner_names.empty()) {
    lookups.push_back({"stored_owners", "x.name", filter_->owner_names});
  }
  for (const Selector::Requirement& requirement : filter_->labels.requirements()) {
    if (requirement.matches(std::nullopt) || requirement.values.size() > max_filter_values)
      continue;
    TagLookup& lookup = lookups.emplace_back(TagLookup{"stored_labels", "x.value"});
    lookup.key = requirement.key;
    if (requirement.op == Selector::Operator::in) lookup.values = requirement.values;
  }
  std::optional<std::vector<std::int64_t>> best;
  for (const TagLookup& lookup : lookups) {
    const std::size_t most = best ? best->size() : longest_shortlist;
    std::vector<std::int64_t> ids = KEELSON_TRY(follow(*connection_, lookup, ever, most));
    if (ids.size() <= most) best = std::move(ids);
  }
  if (!best) return std::nullopt;
  return best->empty() ? "1 = 0" : fmt::format("o.id IN ({})", fmt::join(*best, ","));
}

bool Selection::asks_for_owner() const {
  return !filter_->owner_uids.empty() || !filter_->owner_names.empty() ||
         !filter_->owner_kind.empty();
}

bool Selection::asks_for_tags() const { return !filter_->labels.empty() || asks_for_owner(); }

bool Selection::tags_pass(std::int64_t id, std::string_view labels, std::string_view owners) {
  if (!asks_for_tags()) return true;
  const auto [verdict, is_new] = verdicts_.emplace(id, false);
  if (!is_new) return verdict->second;
  if (!filter_->labels.empty() && !filter_->labels.matches(Json::parse(labels).value_or(Json()))) {
    return false;
  }
  if (!asks_for_owner()) return verdict->second = true;
  const Json references = Json::parse(owners).value_or(Json());
  return verdict->second = std::ranges::any_of(references.items(), [&](const Json& owner) {
           return admits(filter_->owner_uids, owner["uid"].string_or()) &&
                  admits(filter_->owner_names, owner["name"].string_or()) &&
                  (filter_->owner_kind.empty() || filter_->owner_kind == owner["kind"].string_or());
         });
}

Result<std::vector<std::string>> fetch_texts(Connection& connection, Texts& texts,
                                             std::string_view choice, const Rows& rows) {
  std::vector<std::optional<StoredText>> stored(rows.size());
  KEELSON_TRY(connection.run_each(
      fmt::format("SELECT {} FROM stored_changes t {} WHERE {}", StoredText::columns,
                  StoredText::joins, choice),
      rows, [&](std::size_t index, const Row& row) { stored[index] = StoredText::from(row, 0); }));
  std::vector<std::string> found(rows.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (stored[i] && !KEELSON_TRY(texts.rebuild(connection, *stored[i], found[i]))) {
      return fail(Code::malformed,
                  "a stored object is damaged: a re-check of its kind repairs its current state");
    }
  }
  return found;
}

Result<> check_going(const std::stop_token& stop) {
  if (stop.stop_requested()) return fail(Code::cancelled, "stopped");
  return {};
}

}  // namespace keelson::sync::sql
