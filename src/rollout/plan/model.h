#pragma once

// What the planner reads and what it answers. Plain values: no Kubernetes object, no clock.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace keelson::rollout {

/// A count or a percentage, as in `maxUnavailable`.
struct Amount {
  int value = 0;
  bool percent = false;
};

enum class Rounding { ceil, floor };
enum class DrainOrder { least_first, newest_first, oldest_first };

enum class Stage : std::uint8_t {
  unborn,    ///< Its creation is on record, but there is no pod yet.
  starting,  ///< Gate closed: a new pod, or one that is being restarted.
  open,      ///< Gate open: it serves whenever its containers are ready.
  draining,  ///< Gate closed by us, and nothing else changed yet.
  finished,  ///< Its pod has failed or exited for good.
  leaving,   ///< Its pod is terminating.
  dead,      ///< Its pod has failed or is gone, but it may not be recovered, and keeps its place.
};

/// What is to become of a replica, whatever its version.
enum class Fate : std::uint8_t {
  stays,
  back_up,     ///< It is to be replaced, by a backup first if the budgets allow.
  release,     ///< It is to be replaced, and goes first if the budgets allow.
  superseded,  ///< A backup has its place. It serves on until that one does.
  dropped,     ///< It has no place, and goes as soon as it can be spared.
};

struct Replica {
  std::size_t form = 0;  ///< Index into `Shard::forms`.
  Stage stage = Stage::open;
  bool ready = false;        ///< Gate open and Ready.
  bool available = false;    ///< Ready for `minReadySeconds`, on a node that answers.
  bool stoppable = false;    ///< Out of routing for long enough to be restarted or deleted.
  bool can_open = false;     ///< Gate closed, yet it runs the wanted images and they are ready.
  bool unreachable = false;  ///< Its node doesn't answer.
  bool fixed = false;        ///< The server refused to change this pod in place.
  int deletion_cost = 0;
  Fate fate = Fate::stays;
  bool unfit = false;      ///< Its health checker wants it out of routing.
  bool gateless = false;   ///< It can't leave routing, and so can't be restarted in place.
  bool misplaced = false;  ///< It shares its ordinal, or has a disk beyond the first N.
  int ordinal = -1;
};

/// One of a shard's pod templates.
struct Form {
  /// Forms of one shape can be changed into each other in place. None: the template is lost, so
  /// that its pods can only be replaced.
  std::optional<std::uint64_t> shape;
  std::uint64_t calm_shape = 0;  ///< The same, with no restart.
};

struct Shard {
  int size = 0;  ///< N
  Amount max_unavailable;
  Amount max_surge;
  bool counted = true;  ///< It has been complete once, and so is part of the group's capacity.
  bool paused = false;  ///< Nothing rolls or scales. Recovery goes on.
  std::vector<Form> forms;
  std::vector<std::size_t> form_of;  ///< For each version of the group, the form that serves it.
  std::vector<Replica> replicas;
  int level = 0;           ///< It publishes a version only as far as the lower levels have it.
  bool has_disks = false;  ///< A replacement reuses its disk, so the old pod must be gone first.
  bool has_hole = false;   ///< No pod has one of the first N ordinals.
};

inline constexpr std::size_t max_versions = 64;

/// A lone RollingSet is a group of one shard.
struct Group {
  std::vector<Shard> shards;
  std::size_t versions = 1;  ///< Numbered by first appearance: 0 is the stable one.
  std::size_t latest = 0;    ///< The version in the spec. After a rollback it is not the last.
  Amount max_unavailable;
  int latest_percent = 100;
  Rounding rounding = Rounding::ceil;
  DrainOrder drain_order = DrainOrder::least_first;
};

enum class Verb : std::uint8_t {
  create,   ///< A new replica of `form`.
  close,    ///< Close the gate. The only verb that costs capacity.
  update,   ///< Change a stoppable pod to `form`, in place.
  open,     ///< Open the gate.
  remove,   ///< Delete a stoppable pod, or give up an unborn one.
  back_up,  ///< A new replica of `form`, to take the place of this one.
};

struct Step {
  Verb verb = Verb::create;
  std::size_t shard = 0;
  std::size_t replica = 0;  ///< Unused by `create`.
  std::size_t form = 0;     ///< Used by `create`, `back_up` and `update`.

  bool operator==(const Step&) const = default;
};

/// Why a shard is not yet where its spec wants it.
enum class Wait : std::uint8_t {
  nothing,
  own_pods,     ///< Some are starting, draining, leaving or unready.
  other_shard,  ///< Going on would leave `ShardOutlook::awaited` too far behind.
  paused,
  surge_held,  ///< It has its share of each version, and the floor needs the extra pod.
  no_way,      ///< No step within the budgets is left.
  dependency,  ///< It has replicas ready that `ShardOutlook::awaited`, a level below, can't back.
};

struct ShardOutlook {
  Wait wait = Wait::nothing;
  std::size_t awaited = 0;
  int goal = 0;      ///< How many replicas belong on the latest version.
  int distance = 0;  ///< Replicas that are not yet available where they belong, plus spare pods.

  bool operator==(const ShardOutlook&) const = default;
};

struct Plan {
  std::vector<Step> steps;  ///< Safe in any order, and if any of them fail.
  std::vector<ShardOutlook> shards;
  double capacity = 0;  ///< Of available replicas, before the steps. 1 is the whole service.
  double floor = 0;
  /// Set while the budgets are too tight for so many versions at once, and the old ones are
  /// first merged into this one.
  std::optional<std::size_t> merging_into;
};

}  // namespace keelson::rollout
