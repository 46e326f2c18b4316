#include "agent/event_backlog.h"

#include <algorithm>
#include <array>
#include <utility>

#include <keelson/core/backoff.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "agent/strategic_merge.h"

namespace keelson::edge::agent {
namespace {

constexpr std::string_view event_prefix = "event/";
constexpr Duration pause_after_failure = std::chrono::seconds(5);

std::string event_key(std::uint64_t number) {
  return std::string(event_prefix) + std::to_string(number);
}

/// A node may write events only through the core API, and kube-proxy uses the newer one.
Json in_core_form(Json event) {
  static constexpr std::array<std::pair<const char*, const char*>, 7> names{
      {{"regarding", "involvedObject"},
       {"note", "message"},
       {"reportingController", "reportingComponent"},
       {"deprecatedSource", "source"},
       {"deprecatedCount", "count"},
       {"deprecatedFirstTimestamp", "firstTimestamp"},
       {"deprecatedLastTimestamp", "lastTimestamp"}}};
  for (const auto& [newer, core] : names) {
    if (auto field = event.edit_members().extract(newer)) event[core] = std::move(field.mapped());
  }
  event["apiVersion"] = "v1";
  return event;
}

/// What changes when an event repeats.
Json repetition_of(const Json& event) {
  Json patch = Json::object();
  for (const char* name : {"count", "lastTimestamp", "message", "series"}) {
    if (!event[name].is_null()) patch[name] = event[name];
  }
  return patch;
}

}  // namespace

bool EventBacklog::is_about(const Route& route) {
  return route.id.resource == "events" || route.id.resource == "events.events.k8s.io";
}

Result<> EventBacklog::load() {
  return store_.scan(
      std::string(event_prefix), [&](std::string_view key, std::string_view value) -> Result<> {
        const auto number = parse_int(key.substr(event_prefix.size()));
        if (!number) return fail(Code::malformed, quote(key) + " names no event");
        paths_[static_cast<std::uint64_t>(*number)] = value.substr(0, value.find('\n'));
        last_number_ = paths_.rbegin()->first;
        return {};
      });
}

Result<Json> EventBacklog::read(std::uint64_t number) const {
  const std::string record = KEELSON_TRY(store_.get(event_key(number)));
  return Json::parse(std::string_view(record).substr(record.find('\n') + 1));
}

Result<> EventBacklog::take(const Exchange& exchange) {
  ObjectId id = exchange.route.id;
  const bool post = exchange.request.method == "POST";
  if (id.ns.empty() || !exchange.route.subresource.empty() || exchange.route.version != "v1" ||
      (post ? !id.name.empty() : exchange.request.method != "PATCH")) {
    return fail(Code::forbidden, "events can only be created and patched here");
  }
  const Resource& resource = *find_builtin_resource("v1", "Event");
  Json event;
  if (post) {
    event = KEELSON_TRY(exchange.body());
    id.name = event.get("metadata")["name"].string_or();
    if (id.name.empty()) return fail(Code::invalid, "an event needs a name");
  } else {
    const auto kept =
        std::ranges::find(paths_, path_of(resource, id), &decltype(paths_)::value_type::second);
    if (kept == paths_.end()) return no_such(id);
    event = KEELSON_TRY(exchange.patched(KEELSON_TRY(read(kept->first))));
  }
  event["apiVersion"] = id.resource == "events" ? "v1" : "events.k8s.io/v1";
  event["kind"] = resource.kind;
  event["metadata"].erase("resourceVersion");
  KEELSON_TRY(add(path_of(resource, id), event));
  return exchange.answer(post ? 201 : 200, event.dump());
}

Result<> EventBacklog::add(const std::string& path, const Json& event) {
  std::string record = path + '\n' + event.dump();
  if (record.size() > max_event_bytes) {
    return fail(Code::limit_exceeded, "an event may take 16 KiB");
  }
  std::vector<std::uint64_t> leaving;
  for (const auto& [number, other] : paths_) {
    if (other == path) leaving.push_back(number);
  }
  const std::size_t repeats = leaving.size();
  for (const auto& [number, other] : paths_) {
    if (paths_.size() - leaving.size() < limit_) break;
    if (other != path) leaving.push_back(number);
  }
  std::vector<StoreWrite> writes{{event_key(last_number_ + 1), std::move(record)}};
  for (const std::uint64_t number : leaving) writes.push_back({.key = event_key(number)});
  KEELSON_TRY(store_.commit(writes, Durability::eventually));
  for (const std::uint64_t number : leaving) paths_.erase(number);
  paths_[++last_number_] = path;
  dropped_ += leaving.size() - repeats;
  return {};
}

void EventBacklog::send_due() {
  if (!upstream_.channel() || clock_.now() < paused_until_) return;
  std::vector<std::uint64_t> due;
  for (const auto& [number, path] : paths_) {
    if (under_way_.size() + due.size() >= window) break;
    if (!under_way_.contains(number)) due.push_back(number);
  }
  for (const std::uint64_t number : due) {
    const auto event = read(number).map(in_core_form);
    if (!event) return;
    under_way_.insert(number);
    send(number, (*event)["count"].int_or() > 1 || event->contains("series"), *event);
  }
}

void EventBacklog::send(std::uint64_t number, bool as_patch, const Json& event) {
  const std::string& path = paths_.at(number);
  upstream_.call({.method = as_patch ? "PATCH" : "POST",
                  .path = as_patch ? path : path.substr(0, path.rfind('/')),
                  .content_type = as_patch ? merge_patch_type : json_type,
                  .body = (as_patch ? repetition_of(event) : event).dump(),
                  .discard_body = true},
                 [this, number, as_patch, event](const Response& response) {
                   if (as_patch && response.status == 404 && paths_.contains(number)) {
                     send(number, false, event);
                   } else {
                     finish(number, response);
                   }
                 });
}

void EventBacklog::finish(std::uint64_t number, const Response& response) {
  under_way_.erase(number);
  if (!paths_.contains(number) || !upstream_.channel()) return;
  const StoreWrite removal{.key = event_key(number)};
  if (worth_retrying(response) || !store_.commit({&removal, 1}, Durability::eventually)) {
    paused_until_ = clock_.after(jittered(pause_after_failure, 1));
    return;
  }
  paths_.erase(number);
  if (succeeded(response) || response.status == 409) return;
  ++dropped_;
  log::debug("an event was refused", {{"error", cause_of(response)}});
}

}  // namespace keelson::edge::agent
