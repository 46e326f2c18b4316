// The WorkerNodeEviction controller. It only asks: the planner replaces a worker within the budget.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

#include "disruption.h"
#include "knowledge.h"
#include "writes.h"

namespace keelson::rollout {
namespace disruption {
namespace {

using core::v1::Pod;

// On a lone worker, the UID of the pod that `reclaim` was set for: the flag itself doesn't last.
constexpr std::string_view evicted_annotation = "keelson.dev/evicted-pod";

constexpr std::string_view state_releasing = "Releasing";
constexpr std::string_view state_gone = "Gone";
constexpr std::string_view state_not_found = "NotFound";

Json unmatched(std::string_view id, const std::string& message) {
  return Json::object({{"workerNodeId", id}, {"state", state_not_found}, {"message", message}});
}

// What an entry waits for: its worker or, where the worker stays and gets a new pod, the old pod.
std::string_view awaited_uid(const Json& entry) {
  return entry["podUid"].string_or(entry["uid"].string_or());
}

// A pod that has done its work stays, and is never replaced.
bool is_at_work(const Object& worker_or_pod, std::string_view uid) {
  const Pod pod(worker_or_pod);
  return worker_or_pod.uid() == uid && pod.status().phase() != "Succeeded";
}

Json eviction_status(const Document& eviction, Json entries, Time now) {
  int remaining = 0;
  std::vector<std::string_view> problems;
  for (const Json& entry : entries.items()) {
    remaining += entry["state"] == state_releasing ? 1 : 0;
    if (entry["state"] == state_not_found) problems.push_back(entry["message"].string_or());
  }
  Condition complete{"Complete", true, "Evicted", "its workers have gone", eviction.generation};
  if (!problems.empty()) {
    complete.reason = state_not_found;
    complete.message = problems.front();
    if (problems.size() > 1) {
      complete.message += fmt::format("; {} more entries match nothing", problems.size() - 1);
    }
  } else if (remaining > 0) {
    complete.reason = state_releasing;
    complete.message = fmt::format("{} of {} workers have yet to be replaced within their budget",
                                   remaining, entries.size());
  } else if (entries.empty()) {
    complete.reason = "NoWorkers";
    complete.message = "workerNodes is empty; give each worker as {workerNodeId: NAME}";
  }
  complete.status = complete.reason == "Evicted";

  Json status = Json::object({{"observedGeneration", eviction.generation},
                              {"remaining", remaining},
                              {"workerNodes", std::move(entries)},
                              {"conditions", eviction.status()["conditions"]}});
  set_condition(status, complete, now);
  if (eviction.spec()["preference"].empty()) {
    remove_condition(status, "FieldsIgnored");
  } else {
    set_condition(status,
                  {"FieldsIgnored", true, "NoEffect",
                   "these fields are kept but not acted on: preference", eviction.generation},
                  now);
  }
  return status;
}

class Evictions {
 public:
  Evictions(Manager& manager, std::shared_ptr<const Feeds> feeds)
      : client_(manager.client()),
        clock_(manager.clock()),
        part_(manager.part()),
        events_(manager.events("keelson-rollout")),
        feeds_(std::move(feeds)),
        cache_(manager.cache(worker_node_evictions())),
        by_awaited_(cache_.add_index([](const Object& eviction) {
          const Json json = eviction.json().value_or(Json());
          std::vector<std::string> uids;
          for (const Json& entry : json["status"]["workerNodes"].items()) {
            if (entry["state"] == state_releasing) uids.emplace_back(awaited_uid(entry));
          }
          return uids;
        })) {}

  [[nodiscard]] Cache<Object>& cache() const { return cache_; }
  [[nodiscard]] std::vector<Key> awaiting(const Object& object) const {
    return cache_.keys({by_awaited_, object.uid()});
  }

  // Each step builds on a status that the cache shows, so a name is bound to a UID for good before
  // anything is done to it.
  Result<Next> reconcile(const Key& key, const std::stop_token& stop) {
    const Object object = cache_.get(key);
    if (!object || object.metadata().deletion_timestamp()) return Next::done();
    const Document eviction = Document::of(object);

    Json entries = Json::array();
    std::set<std::string_view> seen;
    bool cache_behind = false;
    for (const Json& asked : eviction.spec()["workerNodes"].items()) {
      const std::string_view id = asked["workerNodeId"].string_or();
      if (!seen.insert(id).second) continue;
      const Json::Items& known = eviction.status()["workerNodes"].items();
      const auto old = std::ranges::find_if(
          known, [&](const Json& each) { return each["workerNodeId"].string_or() == id; });
      Json& entry =
          entries.push_back(old != known.end() ? *old : KEELSON_TRY(bind(object, id, stop)));
      if (old == known.end() || entry.get("state") != state_releasing) continue;
      if (!KEELSON_TRY(pursue(key.ns, entry, cache_behind, stop))) entry["state"] = state_gone;
    }

    const Json status = eviction_status(eviction, std::move(entries), clock_.wall());
    const bool complete = condition_is_true(status, "Complete");
    if (status != eviction.status()) {
      KEELSON_TRY(report(eviction, status, stop));
    } else if (complete) {
      KEELSON_TRY(send(writes::delete_unchanged(worker_node_evictions(), eviction), stop));
    }
    // A worker that comes and goes behind the cache's back sends no event.
    return cache_behind ? Next::after(std::chrono::seconds(2)) : Next::done();
  }

 private:
  // Asks the server, since a cache may still hold an earlier worker of that name.
  Result<Json> bind(const Object& eviction, std::string_view id,
                    const std::stop_token& stop) const {
    if (id.empty()) return unmatched(id, "an entry has no workerNodeId; slotId matches nothing");
    const std::string ns(eviction.ns());
    Object worker;
    Object pod;
    if (is_dns_subdomain(id)) {
      worker = KEELSON_TRY(find(worker_nodes(), {ns, std::string(id)}, stop));
      if (!worker) pod = KEELSON_TRY(find(Pod::resource(), {ns, std::string(id)}, stop));
    }
    if (const auto owner = controller_of(pod); owner && owner->is_a(worker_nodes())) {
      worker = KEELSON_TRY(find(worker_nodes(), {ns, owner->name}, stop));
      if (worker.uid() != owner->uid) worker = {};
    }
    if (!worker) return unmatched(id, quote(id) + " is neither a WorkerNode nor the pod of one");
    // Worker names alternate, so this may be the successor of the one that was meant.
    if (eviction.metadata().generation() == 1 &&
        worker.metadata().creation_timestamp() > eviction.metadata().creation_timestamp()) {
      return unmatched(id, quote(id) + " was made after this eviction; make a new one for it");
    }

    Json entry = Json::object({{"workerNodeId", id},
                               {"name", worker.name()},
                               {"uid", worker.uid()},
                               {"state", state_releasing}});
    if (!worker.label(set_label).value_or("").empty()) return entry;
    if (!pod) {
      const Json json = KEELSON_TRY(worker.json());
      const std::string name(json["status"]["entityName"].string_or());
      if (is_dns_subdomain(name)) pod = KEELSON_TRY(find(Pod::resource(), {ns, name}, stop));
    }
    if (!pod || !is_controlled_by(pod, worker)) return unmatched(id, quote(id) + " has no pod");
    entry["podName"] = pod.name();
    entry["podUid"] = pod.uid();
    return entry;
  }

  // Asks for the replacement unless that is under way. False once what it waits for has gone.
  Result<bool> pursue(const std::string& ns, const Json& entry, bool& cache_behind,
                      const std::stop_token& stop) const {
    const bool lone = entry.contains("podUid");
    const Key worker_key{ns, std::string(entry["name"].string_or())};
    const Key key = lone ? Key{ns, std::string(entry["podName"].string_or())} : worker_key;
    const std::string_view uid = awaited_uid(entry);
    const Object worker = feeds_->workers.cache().get(worker_key);
    const WorkerFacts facts = WorkerFacts::of(worker);
    const bool same_worker = entry["uid"] == facts.uid;
    const bool asked =
        same_worker && (lone ? worker.annotation(evicted_annotation) == uid : facts.releasing);
    const bool in_cache = is_at_work(lone ? feeds_->pods.cache().get(key) : worker, uid);
    if (asked && in_cache) return true;
    // Its own part asks. That may yet become ours, which sends no event here.
    const bool foreign = same_worker && !KEELSON_TRY(part_.has(worker, stop));
    cache_behind = cache_behind || foreign;
    if (foreign && in_cache) return true;

    const Object live = KEELSON_TRY(find(lone ? Pod::resource() : worker_nodes(), key, stop));
    if (!is_at_work(live, uid)) return false;
    cache_behind = true;
    if (!same_worker || asked || foreign || live.metadata().deletion_timestamp()) return true;
    Json patch = writes::if_unchanged(facts);
    patch["spec"][lone ? "reclaim" : "releasing"] = true;
    if (lone) patch["metadata"]["annotations"][evicted_annotation] = uid;
    KEELSON_TRY(send(Write::patch(worker_nodes(), worker_key, Patch::merge(patch)), stop));
    return true;
  }

  Result<> report(const Document& eviction, const Json& status, const std::stop_token& stop) {
    const Object written =
        KEELSON_TRY(send(writes::replace_status(worker_node_evictions(), eviction, status), stop));
    const Json& now = find_condition(status, "Complete");
    const std::string_view reason = now["reason"].string_or();
    if (!written || find_condition(eviction.status(), "Complete")["reason"] == reason) return {};
    if (reason == state_releasing || now["status"] == "True") {
      events_.normal(written, reason, now["message"].string_or());
    } else {
      events_.warning(written, reason, now["message"].string_or());
    }
    return {};
  }

  // Empty if there is none.
  Result<Object> find(const Resource& resource, const Key& key, const std::stop_token& stop) const {
    Result<Object> found = client_.get(resource, key, {}, stop);
    return failed_with(found, Code::not_found) ? Object() : found;
  }

  // Empty if the object has changed or gone, which brings another reconcile.
  Result<Object> send(const Write& write, const std::stop_token& stop) const {
    Result<Object> answer = client_.send(write, stop);
    const bool outdated =
        failed_with(answer, Code::conflict) || failed_with(answer, Code::not_found);
    return outdated ? Object() : answer;
  }

  const Client& client_;
  const Clock& clock_;
  const keelson::Part& part_;
  EventRecorder& events_;
  std::shared_ptr<const Feeds> feeds_;
  Cache<Object>& cache_;
  Index by_awaited_;
};

}  // namespace
}  // namespace disruption

void add_evictions(Manager& manager, const std::shared_ptr<const Feeds>& feeds) {
  const auto evictions = std::make_shared<disruption::Evictions>(manager, feeds);
  const auto awaiting = [evictions](const Object& object) { return evictions->awaiting(object); };
  // An eviction may name workers of several parts, so each sees them all.
  manager.controller("workernodeeviction")
      .watches(evictions->cache(),
               [](const Object& eviction) { return std::vector{eviction.key()}; })
      .watches(feeds->workers.cache(), awaiting)
      .watches(feeds->pods.cache(), awaiting)
      .run([evictions](const Key& key, const std::stop_token& stop) {
        return evictions->reconcile(key, stop);
      });
}

}  // namespace keelson::rollout
