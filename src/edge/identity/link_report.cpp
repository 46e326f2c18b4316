#include "identity/link_report.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "identity/record.h"
#include "link/compression.h"

namespace keelson::edge {
namespace {

constexpr const char* report_selector = "keelson.dev/edge=hub";
constexpr std::string_view written_annotation = "keelson.dev/written";

Time report_time(const Object& config_map) {
  return parse_time(config_map.annotation(written_annotation).value_or("")).value_or(Time());
}

}  // namespace

Result<LinkReport> LinkReport::read(const Object& config_map) {
  const Json whole = KEELSON_TRY(config_map.json());
  if (whole["data"]["format"] != "1") return fail(Code::invalid, "the report has a later format");
  const std::string packed = KEELSON_TRY(base64_decode(whole["binaryData"]["links"].string_or()));
  const Json links = KEELSON_TRY(expand(packed, std::size_t{64} << 20).and_then(Json::parse));
  LinkReport report{std::string(whole["data"]["hub"].string_or()), report_time(config_map)};
  for (const auto& [node, link] : links.members()) {
    const auto count = [&](std::size_t index) -> std::uint64_t {
      return link["backlog"][index].int_or();
    };
    LinkState& state = report.links[node];
    state = {.connected = link["connected"].bool_or(),
             .since = parse_time(link["since"].string_or()).value_or(Time()),
             .backlog = {count(0), count(1), count(2)},
             .hub = report.hub};
    if (const auto synced = parse_time(link["lastSync"].string_or())) state.last_sync = *synced;
  }
  return report;
}

Result<Json> LinkReport::config_map(const std::string& name) const {
  Json all = Json::object();
  for (const auto& [node, state] : links) {
    const auto& [statuses, deletions, events] = state.backlog;
    all[node] = Json::object({{"connected", state.connected},
                              {"since", format_micro_time(state.since)},
                              {"backlog", Json::array({statuses, deletions, events})}});
    if (state.last_sync) all[node]["lastSync"] = format_time(*state.last_sync);
  }
  Json object;
  object["metadata"]["name"] = name;
  object["metadata"]["labels"][edge_label] = "hub";
  object["metadata"]["annotations"][written_annotation] = format_time(written);
  object["data"] = Json::object({{"format", "1"}, {"hub", hub}});
  const std::string packed = KEELSON_TRY(compress(all.dump()));
  object["binaryData"]["links"] = base64_encode(packed);
  return object;
}

LinkStates merge_reports(std::span<const LinkReport> reports, Time now) {
  LinkStates merged;
  for (const LinkReport& report : reports) {
    const bool dead = now - report.written > LinkReport::refresh * 5 / 2;
    for (auto [node, state] : report.links) {
      // A hub may notice a loss long after the node has reached another, so being connected wins.
      if (dead && state.connected) {
        state.connected = false;
        state.since = std::max(state.since, report.written);
      }
      LinkState& best = merged.try_emplace(node, state).first->second;
      const std::optional<Time> last_sync = std::max(best.last_sync, state.last_sync);
      if (std::tie(state.connected, state.since) > std::tie(best.connected, best.since)) {
        best = state;
      }
      best.last_sync = last_sync;
    }
  }
  return merged;
}

Result<std::vector<LinkReport>> list_reports(const Client& client, const std::string& ns) {
  const List<> found =
      KEELSON_TRY(client.list(builtin("v1", "ConfigMap"), ns, {.label_selector = report_selector}));
  std::vector<LinkReport> reports;
  for (const Object& config_map : found.items) {
    if (auto report = LinkReport::read(config_map)) reports.push_back(*std::move(report));
  }
  return reports;
}

Result<> sweep_reports(const Client& client, const std::string& ns, Time now,
                       const std::stop_token& stop) {
  const auto config_maps = client.api(builtin("v1", "ConfigMap"), ns);
  const List<> found = KEELSON_TRY(
      config_maps.list({.label_selector = report_selector, .metadata_only = true}, stop));
  for (const Object& report : found.items) {
    if (now - report_time(report) < std::chrono::hours(1)) continue;
    const Result<> removed = config_maps.remove(
        report.name(), {.resource_version = std::string(report.resource_version())}, stop);
    if (!failed_with(removed, Code::not_found)) KEELSON_TRY(removed);
  }
  return {};
}

}  // namespace keelson::edge
