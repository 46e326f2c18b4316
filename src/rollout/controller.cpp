#include <keelson/rollout/controller.h>

#include "names.h"
#include "reconciler.h"
#include "worker_mirror.h"

namespace keelson::rollout {
namespace {

constexpr std::chrono::seconds longest_retry{10};

// Groups and lone sets share one queue, so a key's name starts with its kind.
Key key_of(const Target& target) { return {target.key.ns, target.text()}; }

std::vector<Key> root_of_member(const Feeds& feeds, const Object& pod_or_worker) {
  const std::string_view set = pod_or_worker.label(set_label).value_or("");
  if (set.empty()) return {};
  return {key_of(feeds.root_of({std::string(pod_or_worker.ns()), std::string(set)}))};
}

std::vector<Key> worker_of_pod(const Object& pod) {
  const std::optional<Owner> owner = controller_of(pod);
  if (!owner || !owner->is_a(worker_nodes())) return {};
  return {{std::string(pod.ns()), owner->name}};
}

std::vector<Key> owning_root(const Object& object) {
  const std::optional<Owner> owner = controller_of(object);
  if (!owner || !(owner->is_a(shard_groups()) || owner->is_a(rolling_sets()))) return {};
  const auto kind =
      owner->is_a(shard_groups()) ? Target::Kind::shard_group : Target::Kind::rolling_set;
  return {key_of({kind, {std::string(object.ns()), owner->name}})};
}

std::vector<Key> roots_of_set(const Object& set) {
  std::vector<Key> keys = owning_root(set);
  if (!keys.empty()) return keys;
  keys.push_back(key_of({Target::Kind::rolling_set, set.key()}));
  if (const auto group = set.label(group_label)) {
    keys.push_back(
        key_of({Target::Kind::shard_group, {std::string(set.ns()), std::string(*group)}}));
  }
  return keys;
}

std::vector<Key> every_root(const Feeds& feeds) {
  std::vector<Key> keys;
  for (const Key& set : feeds.sets.cache().keys()) keys.push_back(key_of(feeds.root_of(set)));
  return keys;
}

// The planner reads nothing of a worker but whose it is.
bool changes_hands(const Object& before, const Object& after) {
  return !before || !after || owner_family(before) != owner_family(after) ||
         after.metadata().deletion_timestamp().has_value();
}

void add_planner(Manager& manager, const std::shared_ptr<const Feeds>& feeds) {
  using core::v1::Node;
  using core::v1::Pod;
  const auto reconciler = std::make_shared<Reconciler>(manager, feeds);
  ControllerBuilder builder = manager.controller("rollout");
  builder
      .watches(feeds->groups.cache(),
               [](const Object& group) {
                 return std::vector{key_of({Target::Kind::shard_group, group.key()})};
               })
      .watches(feeds->sets.cache(), roots_of_set)
      .watches(feeds->revisions.cache(), owning_root)
      .watches(
          feeds->workers.cache(),
          [feeds](const Object& worker) { return root_of_member(*feeds, worker); }, changes_hands)
      .watches(feeds->pods.cache(), [feeds](const Pod& pod) { return root_of_member(*feeds, pod); })
      .watches(
          feeds->nodes, [feeds](const Node& /*node*/) { return every_root(*feeds); },
          [](const Node& before, const Node& after) {
            return is_unreachable(before) != is_unreachable(after);
          })
      .workers(4)
      .run([reconciler, self = builder.handle()](const Key& key,
                                                 std::stop_token stop) -> Result<Next> {
        auto next = reconciler->reconcile(KEELSON_TRY(Target::parse(key.name, key.ns)), stop);
        // After a long outage the usual back-off would leave gates closed for as long again.
        if (!next) self.enqueue_after(key, longest_retry);
        return next;
      });
}

void add_mirror(Manager& manager, const std::shared_ptr<const Feeds>& feeds) {
  const auto mirror = std::make_shared<WorkerMirror>(manager, feeds);
  manager.controller("workernode")
      .reconciles(feeds->workers.cache())
      .watches(feeds->pods.cache(), worker_of_pod)
      // Few, so that a busy API server spends its time on the steps that restore capacity.
      .workers(2)
      .run([mirror](const Key& key, std::stop_token stop) { return mirror->reconcile(key, stop); });
}

}  // namespace

void add_controllers(Manager& manager) {
  const auto feeds = std::make_shared<const Feeds>(manager);
  add_planner(manager, feeds);
  add_mirror(manager, feeds);
}

}  // namespace keelson::rollout
