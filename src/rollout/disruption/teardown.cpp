// Takes down what is being deleted. A group deletes its sets, and a set drains its pods.

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include <fmt/format.h>

#include <keelson/client/finalizers.h>

#include "departure.h"
#include "disruption.h"
#include "finalizer.h"
#include "knowledge.h"
#include "publish/routing.h"
#include "writes.h"

namespace keelson::rollout {
namespace disruption {
namespace {

using core::v1::Pod;

// For what sends no event here: a node that is lost, or a cache that is behind.
constexpr std::chrono::seconds recheck_interval{2};
constexpr std::chrono::seconds silent_wait{30};

// What is kept of a set that is being deleted. A new process starts the delays over, which is safe.
struct Dismantling {
  struct PerPod {
    std::uint64_t written = 0;  // The resource version that our last write built on.
    std::optional<Instant> drained_at;
    std::optional<Time> killed_at;
  };

  std::string uid;
  Instant began;
  bool complained = false;
  std::set<std::string> workers;  // The UIDs of those that the server says it owns.
  std::map<std::string, PerPod> pods;
};

class Teardown {
 public:
  Teardown(Manager& manager, std::shared_ptr<const Feeds> feeds, Routing routing)
      : client_(manager.client()),
        clock_(manager.clock()),
        events_(manager.events("keelson-rollout")),
        feeds_(std::move(feeds)),
        routing_(std::move(routing)) {}

  Result<Next> reconcile_group(const Key& key, const std::stop_token& stop) const {
    const Shared<Document> group = feeds_->groups.get(key);
    if (!group || !needs_teardown(*group))
      return settle_finalizers(client_, shard_groups(), group.get(), stop);

    std::vector<Write> deletes;
    bool any = false;
    for (const Shared<Document>& set : feeds_->sets.family(family_of(key.ns, key.name))) {
      if (set->owner_uid != group->uid) continue;
      any = true;
      // Conditional, so it fails for a set that was orphaned since the cache saw it.
      if (!set->terminating && holds(*set, drain_finalizer)) {
        deletes.push_back(writes::delete_unchanged(rolling_sets(), *set));
      }
    }
    KEELSON_TRY(send_unless_outdated(client_, deletes, stop));
    if (any) return Next::done();
    if (!KEELSON_TRY(list_owned(client_, rolling_sets(), group_label, *group, stop)).empty()) {
      return Next::after(recheck_interval);
    }
    return settle_finalizers(client_, shard_groups(), group.get(), stop);
  }

  Result<Next> reconcile_set(const Key& key, const std::stop_token& stop) {
    const Shared<Document> set = feeds_->sets.get(key);
    if (!set || !needs_teardown(*set)) {
      forget(key);
      return settle_finalizers(client_, rolling_sets(), set.get(), stop);
    }
    Dismantling& state = state_of(key);
    if (state.uid != set->uid) {
      // Once the garbage collector has orphaned the workers, only they show it, and not in a cache
      // that lags.
      state = {.began = clock_.now()};
      KEELSON_TRY(read_workers(*set, state, stop));
      state.uid = set->uid;
      if (const Object object = feeds_->sets.cache().get(key); object && !state.workers.empty()) {
        events_.normal(object, "Draining", "taking its pods out of routing before deleting them");
      }
    }
    if (const auto wait = KEELSON_TRY(drain(*set, state, stop))) return Next::after(*wait);
    if (!KEELSON_TRY(delete_workers(*set, state, stop))) return Next::after(recheck_interval);
    return settle_finalizers(client_, rolling_sets(), set.get(), stop);
  }

 private:
  // Gives how long to wait, if any pod is left to wait for.
  Result<std::optional<Duration>> drain(const Document& set, Dismantling& state,
                                        const std::stop_token& stop) {
    const auto pods = feeds_->pods.family(family_of(set.key.ns, set.key.name));
    const Routes routes = routing_.in(set.key.ns);
    const std::vector<Key> lost = feeds_->nodes.keys({feeds_->troubled_nodes, "unreachable"});
    const Instant now = clock_.now();
    std::optional<Duration> wait;
    std::vector<Write> steps;
    for (const Shared<PodFacts>& pod : pods) {
      if (!state.workers.contains(pod->owner_uid)) continue;
      Dismantling::PerPod& own = state.pods[pod->uid];
      const Route route = routes.of(*pod);
      const Key node{"", pod->node};
      const Departure next = departure_of(
          *pod, route.routed,
          std::ranges::binary_search(lost, node) ||
              (!pod->node.empty() && pod->terminating && !feeds_->nodes.contains(node)));
      if (pod->terminating && !own.killed_at) own.killed_at = KEELSON_TRY(let_go(*pod, stop));
      // A pod may linger for a finalizer of its own, but it doesn't run past its grace period.
      if (next == Departure::abandon || (own.killed_at && *own.killed_at < clock_.wall())) continue;

      wait = wait.value_or(recheck_interval);
      if (next != Departure::drain) own.drained_at.reset();
      if (next == Departure::unpublish) complain(set, state, *pod, route);
      if (next == Departure::drain) {
        if (!own.drained_at) own.drained_at = now + Timing::of(set.spec()).drain_delay;
        if (now < *own.drained_at) {
          wait = std::min<Duration>(*wait, *own.drained_at - now);
          continue;
        }
      }
      if (next == Departure::unpublish || next == Departure::terminating ||
          std::exchange(own.written, pod->version) == pod->version) {
        continue;
      }
      steps.push_back(next == Departure::close
                          ? writes::set_gate(*pod, Gate::draining, clock_.wall())
                          : writes::delete_unchanged(Pod::resource(), *pod));
    }
    const Result<> sent = send_unless_outdated(client_, steps, stop);
    if (sent) return wait;
    for (auto& [uid, own] : state.pods) own.written = 0;
    return fail(sent.error());
  }

  // Gives the end of a terminating pod's grace period.
  Result<Time> let_go(const PodFacts& facts, const std::stop_token& stop) const {
    const Pod pod = feeds_->pods.cache().get(facts.key);
    if (pod.uid() != facts.uid) return Time();
    KEELSON_TRY(remove_finalizer(client_, pod, std::string(inherited_pod_finalizer), stop));
    return pod.metadata().deletion_timestamp().value_or(Time());
  }

  void complain(const Document& set, Dismantling& state, const PodFacts& pod, const Route& route) {
    if (clock_.now() < state.began + silent_wait || std::exchange(state.complained, true)) return;
    if (const Object object = feeds_->sets.cache().get(set.key)) {
      events_.warning(
          object, "StillRouted",
          fmt::format("the deletion waits for {} to let go of pod {}",
                      pod.ready && pod.gated ? "the kubelet" : route.holder, pod.key.name));
    }
  }

  // False if the server has a pod that the cache has yet to show.
  Result<bool> delete_workers(const Document& set, Dismantling& state,
                              const std::stop_token& stop) const {
    const std::vector<Object> workers = KEELSON_TRY(read_workers(set, state, stop));
    const List<> pods = KEELSON_TRY(list_labelled(client_, Pod::resource(), set_label, set, stop));
    for (const Object& pod : pods.items) {
      if (state.workers.contains(owner_family(pod)) && !is_deleting(pod)) return false;
    }
    std::vector<Write> deletes;
    for (const Object& worker : workers) {
      KEELSON_TRY(remove_finalizer(client_, worker_nodes(), worker,
                                   std::string(inherited_finalizer), stop));
      if (is_deleting(worker)) continue;
      deletes.push_back(
          Write::remove(worker_nodes(), worker.key(), {.uid = std::string(worker.uid())}));
    }
    KEELSON_TRY(send_unless_outdated(client_, deletes, stop));
    return true;
  }

  Result<std::vector<Object>> read_workers(const Document& set, Dismantling& state,
                                           const std::stop_token& stop) const {
    std::vector<Object> workers =
        KEELSON_TRY(list_owned(client_, worker_nodes(), set_label, set, stop));
    state.workers.clear();
    for (const Object& worker : workers) state.workers.emplace(worker.uid());
    return workers;
  }

  Dismantling& state_of(const Key& set) {
    const std::scoped_lock lock(mutex_);
    return states_[set];
  }

  void forget(const Key& set) {
    const std::scoped_lock lock(mutex_);
    states_.erase(set);
  }

  const Client& client_;
  const Clock& clock_;
  EventRecorder& events_;
  std::shared_ptr<const Feeds> feeds_;
  Routing routing_;
  std::mutex mutex_;
  std::map<Key, Dismantling> states_;
};

bool concerns_finalizer(const Object& /*before*/, const Object& after) {
  return !after || is_deleting(after) || !has_finalizer(after, drain_finalizer);
}

// After a long outage the usual back-off would hold a deletion for as long again.
Result<Next> retried_soon(Result<Next> next, const Controller& controller, const Key& key) {
  if (!next) controller.enqueue_after(key, std::chrono::seconds(10));
  return next;
}

std::vector<Key> if_terminating(const Shared<Document>& object) {
  return object && object->terminating ? std::vector{object->key} : std::vector<Key>();
}

}  // namespace
}  // namespace disruption

void add_teardown(Manager& manager, const std::shared_ptr<const Feeds>& feeds,
                  const Routing& routing) {
  using disruption::if_terminating;
  const auto teardown = std::make_shared<disruption::Teardown>(manager, feeds, routing);
  ControllerBuilder groups = manager.controller("shardgroup-teardown");
  groups.reconciles(feeds->groups.cache(), disruption::concerns_finalizer)
      .watches(feeds->sets.cache(),
               [feeds](const Object& set) {
                 const std::string group = controller_of(set).value_or(Owner()).name;
                 return if_terminating(feeds->groups.get({std::string(set.ns()), group}));
               })
      .run([teardown, self = groups.handle()](const Key& key, const std::stop_token& stop) {
        return disruption::retried_soon(teardown->reconcile_group(key, stop), self, key);
      });

  ControllerBuilder builder = manager.controller("rollingset-teardown");
  const Controller sets = builder.handle();
  builder.reconciles(feeds->sets.cache(), disruption::concerns_finalizer)
      .watches(
          feeds->pods.cache(),
          [feeds](const Object& pod) {
            return if_terminating(feeds->labelled_set(pod.ns(), pod.label(set_label).value_or("")));
          })
      .workers(2)
      .run([teardown, sets](const Key& key, const std::stop_token& stop) {
        return disruption::retried_soon(teardown->reconcile_set(key, stop), sets, key);
      });
  routing.on_change([feeds, sets](const Key& key) {
    const Shared<PodFacts> pod = feeds->pods.get(key);
    if (!pod || pod->routable()) return;
    for (const Key& set :
         if_terminating(feeds->labelled_set(key.ns, Key::parse(pod->family).name))) {
      sets.enqueue(set);
    }
  });
}

}  // namespace keelson::rollout
