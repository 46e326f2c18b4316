#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "diff.h"
#include "page_data.h"

namespace keelson::sync::serve {
namespace {

constexpr std::size_t changes_per_page = 100;

Result<HistoryQuery> query_of_object(Exchange& exchange) {
  const net::ServerRequest& request = exchange.request;
  KEELSON_TRY(exchange.view.narrow({request.parameter("cluster")}));
  const Kind* kind = exchange.view.kind(request.parameter("kind"));
  if (kind == nullptr) return exchange.view.unknown_kind(request.parameter("kind"));
  HistoryQuery query{.filter = {.kinds = {kind->resource.name()},
                                .namespaces = {request.parameter("namespace")},
                                .names = {request.parameter("name")},
                                .uids = comma_separated(request.parameter("uid"))},
                     .newest_first = true,
                     .with_previous = true};
  const Position before = KEELSON_TRY(count_of("before", request.parameter("before")));
  if (before > 0) query.before = before;
  return query;
}

}  // namespace

Result<Json> history_data(Exchange& exchange) {
  const View& view = exchange.view;
  HistoryQuery query = KEELSON_TRY(query_of_object(exchange));
  query.limit = changes_per_page;
  const HistoryPage page = KEELSON_TRY(view.history(query));
  const Json gaps = KEELSON_TRY(gaps_data(view, query.filter.kinds));
  Json changes = Json::array();
  for (const Revision& revision : page.revisions) {
    const Record& record = revision.record;
    Json& change = changes.push_back(Json::object({{"position", revision.position},
                                                   {"time", unix_millis(record.changed)},
                                                   {"type", change_name(revision.type)},
                                                   {"listed", revision.listed}}));
    if (revision.type != Revision::Type::modified) continue;
    change["summary"] =
        summarize_change(without_bookkeeping(view.object_of(record, revision.previous)),
                         without_bookkeeping(view.object_of(record)));
  }
  return Json::object({{"changes", std::move(changes)},
                       {"before", page.more ? Json(page.reached) : Json()},
                       {"gaps", gaps}});
}

Result<Json> change_data(Exchange& exchange) {
  const View& view = exchange.view;
  HistoryQuery query = KEELSON_TRY(query_of_object(exchange));
  query.limit = 1;
  HistoryPage page = KEELSON_TRY(view.history(query));
  if (page.revisions.empty() && !query.before) {
    // Its last change is older than the history that is kept.
    for (Record& record : KEELSON_TRY(view.find({.filter = query.filter, .limit = 1})).records) {
      page.revisions.push_back({.record = std::move(record)});
    }
  }
  if (page.revisions.empty()) return fail(Code::not_found, "that change is no longer kept");
  const Revision& revision = page.revisions[0];
  const auto yaml_of = [&](const std::string& json) {
    return to_yaml(without_bookkeeping(view.object_of(revision.record, json)));
  };
  Json object = view.object_of(revision.record);
  object["metadata"].erase("managedFields");
  Json hunks = Json::array();
  if (!revision.previous.empty()) {
    for (const Hunk& hunk : diff_lines(yaml_of(revision.previous), yaml_of(revision.record.json))) {
      hunks.push_back(Json::object(
          {{"where", hunk.where}, {"lines", Json::Items(hunk.lines.begin(), hunk.lines.end())}}));
    }
  }
  return Json::object({{"position", revision.position},
                       {"time", unix_millis(revision.record.changed)},
                       {"type", change_name(revision.type)},
                       {"hunks", std::move(hunks)},
                       {"yaml", to_yaml(object)}});
}

}  // namespace keelson::sync::serve
