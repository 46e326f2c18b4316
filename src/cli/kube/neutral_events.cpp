#include <set>

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>
#include <keelson/core/log.h>

#include "neutral.h"

namespace keelson::cli {
namespace {

const Resource& event_resource() { return *find_builtin_resource("v1", "Event"); }

}  // namespace

Result<Scope> Neutral::events_scope(const Selection& selection) const {
  Scope scope{event_resource(), selection.all_namespaces ? "" : scheduler_.connection().ns};
  if (selection.references.empty()) return scope;
  const auto scopes = KEELSON_TRY(resolve(selection));
  const auto kind = scheduler::find_kind(selection.references[0].kind);
  if (!kind || (*kind != scheduler::Kind::pod && !info(*kind).workload)) {
    return fail(Code::invalid, scheduler_.backend() + " has events only for pods and workloads");
  }
  scope.name = scopes[0]->resource.kind + "/" + scopes[0]->name;
  return scope;
}

Result<std::vector<Item>> Neutral::events_about(const Item& item) const {
  std::vector<Item> items;
  if (item.resource.kind != "Pod") return items;
  const Key key = scheduler::key_of(item.object);
  for (const scheduler::Event& event : KEELSON_TRY(scheduler_.events(key, {.stop = stop_}))) {
    Json object = scheduler::to_manifest(event);
    object["apiVersion"] = "v1";
    object["kind"] = "Event";
    object["involvedObject"] = Json::object(
        {{"apiVersion", "v1"}, {"kind", "Pod"}, {"namespace", key.ns}, {"name", key.name}});
    object["metadata"] =
        Json::object({{"namespace", key.ns}, {"name", key.name + "." + short_hash(object.dump())}});
    items.push_back({event_resource(), std::move(object)});
  }
  return items;
}

Result<> Neutral::read_events(const Scope& scope, const EachItem& each) const {
  const EachItem each_pod = [&](const Item& pod) -> Result<> {
    auto events = events_about(pod);
    if (failed_with(events, Code::not_found)) return {};
    for (Item& event : KEELSON_TRY(std::move(events))) KEELSON_TRY(each(std::move(event)));
    return {};
  };
  if (scope.name.empty()) {
    return read({*find_builtin_resource("v1", "Pod"), scope.ns}, Form::object, each_pod);
  }
  const std::size_t slash = scope.name.find('/');
  const auto about =
      KEELSON_TRY(resolve({{{scope.name.substr(0, slash), scope.name.substr(slash + 1)}}}));
  return read(*about[0], Form::object, [&](const Item& item) {
    return item.resource.kind == "Pod" ? each_pod(item) : read_pods_of(item, each_pod);
  });
}

Result<> Neutral::watch_events(const Scope& scope, const EachItem& each,
                               const std::function<Result<>()>& listed) const {
  std::set<Key> known;
  for (bool first = true;; first = false) {
    std::set<Key> seen;
    Result<> read = read_events(scope, [&](Item event) {
      const Key key = scheduler::key_of(event.object);
      seen.insert(key);
      return known.insert(key).second ? each(std::move(event)) : Result<>();
    });
    if (read) {
      known = std::move(seen);
    } else if (!first &&
               (failed_with(read, Code::unavailable) || failed_with(read, Code::timeout))) {
      log::warn("can't read events, and will try again", {{"error", read.error().text()}});
    } else {
      return read;
    }
    if (first) KEELSON_TRY(listed());
    if (!Clock::system().sleep_for(std::chrono::seconds(2), stop_))
      return fail(Code::cancelled, "stopped");
  }
}

}  // namespace keelson::cli
