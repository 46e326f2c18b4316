#include <algorithm>
#include <map>
#include <set>

#include <keelson/core/text.h>

#include "columns.h"
#include "images.h"
#include "owners.h"
#include "page_data.h"

namespace keelson::sync::serve {
namespace {

constexpr std::size_t max_lanes = 200;
constexpr std::size_t max_marks = 5000;
// Of objects that an image is sought in, one by one.
constexpr std::size_t max_sifted = 5000;

// One lifetime: cluster, namespace, kind, name and UID.
using LaneKey = std::tuple<std::string, std::string, std::string, std::string, std::string>;

LaneKey lane_key(const Record& record) {
  return {record.cluster, record.key.ns, record.kind, record.key.name, record.uid};
}

struct Timeline {
  const View& view;
  Time since;
  Time until;
  Query query;
  std::string image;
  std::map<LaneKey, Json> lanes;
  bool more_lanes = false;
  bool more_marks = false;

  void add_lane(const Record& record) {
    const Json object = view.object_of(record);
    if (!image.empty() && !runs_image(object, image)) return;
    if (lanes.size() == max_lanes) {
      more_lanes = true;
      return;
    }
    const Kind& kind = *view.kind(record.kind);
    lanes[lane_key(record)] =
        Json::object({{"cluster", record.cluster},
                      {"kind", record.kind},
                      {"kindName", kind.resource.kind},
                      {"namespace", record.key.ns},
                      {"name", record.key.name},
                      {"uid", record.uid},
                      {"created", record.created ? Json(unix_millis(*record.created)) : Json()},
                      {"condition", condition_of(Columns(kind).row(object, until))},
                      {"changes", Json::array()},
                      {"events", Json::array()}});
  }

  Result<> add_present() {
    Query page_query = query;
    page_query.limit = max_lanes + 1;
    for (std::size_t sifted = 0; !more_lanes; more_lanes |= sifted >= max_sifted) {
      const Page page = KEELSON_TRY(view.find(page_query));
      for (const Record& record : page.records) add_lane(record);
      if (page.next.empty()) break;
      page_query.after = page.next;
      sifted += page.records.size();
    }
    return {};
  }

  Result<HistoryPage> in_window(Filter filter, bool with_json) {
    HistoryPage page = KEELSON_TRY(view.history({.filter = std::move(filter),
                                                 .since = since,
                                                 .until = until,
                                                 .newest_first = true,
                                                 .limit = max_marks,
                                                 .with_json = with_json}));
    more_marks |= page.more;
    return page;
  }

  // Those that were deleted, or ceased to match, within the window.
  Result<> add_departed() {
    if (more_lanes) return {};
    std::set<LaneKey> tried;
    for (const Revision& last : KEELSON_TRY(in_window(query.filter, false)).revisions) {
      const Record& record = last.record;
      if (last.matches || lanes.contains(lane_key(record))) continue;
      if (!tried.insert(lane_key(record)).second) continue;
      more_lanes |= tried.size() > 2 * max_lanes;
      if (more_lanes) break;
      const HistoryPage whole = KEELSON_TRY(view.history({.filter = {.kinds = {record.kind},
                                                                     .clusters = {record.cluster},
                                                                     .names = {record.key.name}},
                                                          .after = last.position - 1,
                                                          .before = last.position + 1}));
      for (const Revision& revision : whole.revisions) add_lane(revision.record);
    }
    return {};
  }

  Words of_lanes(std::string_view field) const {
    std::set<std::string> values;
    for (const auto& [key, lane] : lanes) values.emplace(lane[field].string_or());
    return {values.begin(), values.end()};
  }

  Result<> add_changes() {
    const Filter filter{.kinds = of_lanes("kind"),
                        .clusters = of_lanes("cluster"),
                        .namespaces = of_lanes("namespace"),
                        .names = of_lanes("name")};
    for (const Revision& revision : KEELSON_TRY(in_window(filter, false)).revisions) {
      const auto lane = lanes.find(lane_key(revision.record));
      if (lane == lanes.end()) continue;
      lane->second["changes"].push_back(
          Json::object({{"position", revision.position},
                        {"time", unix_millis(revision.record.changed)},
                        {"type", change_name(revision.type)}}));
    }
    return {};
  }

  Result<> add_events() {
    Filter filter{
        .kinds = {"events"},
        .clusters = of_lanes("cluster"),
        .namespaces = of_lanes("namespace"),
        .fields = {{{"involvedObject", "name"}, FieldTerm::Operator::in, of_lanes("name")}}};
    // An event about a cluster-scoped object may be in any namespace.
    if (has_word(filter.namespaces, "")) filter.namespaces.clear();
    std::multimap<std::string_view, Json*> by_name;
    for (auto& [key, lane] : lanes) by_name.emplace(std::get<3>(key), &lane);

    for (const Revision& revision : KEELSON_TRY(in_window(filter, true)).revisions) {
      if (revision.type == Revision::Type::deleted) continue;
      const Json event = view.object_of(revision.record);
      const Json& about = event["involvedObject"];
      // A kubelet gives its node's name for a UID.
      const bool by_uid = about["uid"].is_string() && about["uid"] != about["name"];
      // An event's own time is only in seconds.
      const Time seen = revision.listed ? event_time(event) : revision.record.changed;
      for (auto [at, end] = by_name.equal_range(about["name"].string_or()); at != end; ++at) {
        Json& lane = *at->second;
        if (lane["cluster"] != revision.record.cluster || lane["kindName"] != about["kind"] ||
            lane["namespace"].string_or() != about["namespace"].string_or() ||
            (by_uid && lane["uid"] != about["uid"])) {
          continue;
        }
        lane["events"].push_back(
            Json::object({{"time", unix_millis(seen)},
                          {"warning", event["type"] == "Warning"},
                          {"reason", event["reason"].string_or()},
                          {"message", truncate(event["message"].string_or(), 1024)}}));
      }
    }
    return {};
  }
};

Result<Query> read_page_search(Exchange& exchange, std::optional<Time> at) {
  const net::ServerRequest& request = exchange.request;
  KEELSON_TRY(exchange.view.narrow(comma_separated(request.parameter("clusters"))));
  const std::vector<Kind> kinds = KEELSON_TRY(exchange.view.resolve(request.parameter("kind")));
  Query query{.filter = {.kinds = names_of(kinds),
                         .name_parts = comma_separated(request.parameter("name"))},
              .at = at};
  if (std::ranges::any_of(kinds, [](const Kind& kind) { return kind.resource.namespaced; })) {
    query.filter.namespaces = comma_separated(request.parameter("namespaces"));
  }
  query.filter.labels = KEELSON_TRY(Selector::parse(request.parameter("labels")));
  KEELSON_TRY(add_field_selector(query.filter, request.parameter("fields")));
  presift_image(query.filter, request.parameter("image"));
  if (const std::string owner = request.parameter("owner"); !owner.empty()) {
    KEELSON_TRY(keep_descendants(exchange.view, query, owner));
  }
  return query;
}

}  // namespace

Result<Json> timeline_data(Exchange& exchange) {
  const net::ServerRequest& request = exchange.request;
  std::optional<Time> at;
  if (const std::string until = request.parameter("until"); !until.empty()) {
    at = KEELSON_TRY(parse_moment(until, exchange.now));
  }
  const Query query = KEELSON_TRY(read_page_search(exchange, at));
  Timeline timeline{.view = exchange.view,
                    .since = KEELSON_TRY(parse_moment(request.parameter("since"), exchange.now)),
                    .until = at.value_or(exchange.now),
                    .query = query,
                    .image = request.parameter("image")};
  if (timeline.since >= timeline.until) return fail(Code::invalid, "since must be before until");
  KEELSON_TRY(timeline.add_present());
  KEELSON_TRY(timeline.add_departed());
  if (!timeline.lanes.empty()) {
    KEELSON_TRY(timeline.add_changes());
    KEELSON_TRY(timeline.add_events());
  }
  Json lanes = Json::array();
  for (auto& [key, lane] : timeline.lanes) lanes.push_back(std::move(lane));
  const Json gaps = KEELSON_TRY(gaps_data(exchange.view, query.filter.kinds));
  const auto kept_from = exchange.view.catalog().history_from;
  return Json::object({{"since", unix_millis(timeline.since)},
                       {"until", unix_millis(timeline.until)},
                       {"keptFrom", kept_from ? Json(unix_millis(*kept_from)) : Json()},
                       {"lanes", std::move(lanes)},
                       {"moreLanes", timeline.more_lanes},
                       {"moreMarks", timeline.more_marks},
                       {"gaps", gaps}});
}

}  // namespace keelson::sync::serve
