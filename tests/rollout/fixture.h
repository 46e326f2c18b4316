#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <keelson/api/core/v1.h>
#include <keelson/rollout/controller.h>
#include <keelson/rollout/kinds.h>

#include "support/capacity_observer.h"
#include "support/cluster.h"

namespace keelson::rollout {

using Sizes = std::map<std::string, int>;
using Annotations = std::map<std::string_view, std::string>;

/// The ShardGroup `g`, on `index:1`, with no waits.
Json group_manifest(const Sizes& sizes, const Json& max_unavailable = "25%",
                    const Json& max_surge = 0, const Annotations& annotations = {});

/// Calls `edit` with each shard's template.
void edit_templates(Json& group, const std::function<void(Json&)>& edit);
void set_image(Json& group, std::string_view image, std::string_view only_shard = {});

/// As a container's status spells it.
std::string full_image(std::string_view image);

/// The controllers in this process, whose writes a test can hold or fail one by one.
class InProcess {
 public:
  /// Each of its watches is held up for `watch_delay` by every few events.
  InProcess(const Client& client, const std::string& ns, std::function<Result<>()> guard = {},
            Duration watch_delay = {});

 private:
  Hook guard_;
  Manager manager_;
  std::jthread thread_;
};

/// One group in a namespace of its own, with `keelson run` and an observer that judges every pod
/// event until the test ends.
class RolloutTest : public test::ClusterTest {
 protected:
  RolloutTest();
  void TearDown() override;

  Process start_controller(std::vector<std::string> flags = {"--no-leader-election"}) const;
  [[nodiscard]] Output keelson(std::vector<std::string> arguments) const;

  /// Starts `controller` if none runs, creates the group, and waits until it is complete.
  void deploy(Json manifest);
  /// Applies `group` as it is now.
  void apply();
  void roll(std::string_view image);

  /// Waits until the Progressing condition of the current spec has that reason.
  [[nodiscard]] testing::AssertionResult reaches(std::string_view reason,
                                                 std::string_view target = "shardgroup/g") const;
  [[nodiscard]] testing::AssertionResult completes_on(std::string_view image);
  /// Waits until Keelson's writes have died down, and sees that none follow for a while.
  [[nodiscard]] testing::AssertionResult stays_quiet(
      std::chrono::milliseconds duration = std::chrono::seconds(2)) const;
  /// The same for longer than a set's counts may be held back, so that no write is still owed.
  [[nodiscard]] testing::AssertionResult settles() const;
  /// In a kind's first half minute the garbage collector may not know it, and then orphans nothing.
  static void await_garbage_collector();
  /// Also waits until its usage is counted: before that, the server refuses all that it covers.
  void create_quota(const std::string& name, const std::string& hard) const;
  /// For a core resource in this namespace. The server takes a moment to apply it.
  void admit_updates_only_if(std::string_view resource, std::string_view expression) const;

  [[nodiscard]] Json read(std::string_view target = "shardgroup/g") const;
  [[nodiscard]] Json condition(std::string_view type,
                               std::string_view target = "shardgroup/g") const;
  [[nodiscard]] std::vector<core::v1::Pod> pods(const std::string& selector = {}) const;
  /// The pods whose spec has that image.
  [[nodiscard]] int count(std::string_view image, const std::string& shard = {}) const;
  /// For each pod's UID, how often its first container was restarted.
  [[nodiscard]] std::map<std::string, int> restarts() const;
  /// The pods that aren't terminating, by their ordinal.
  [[nodiscard]] std::map<int, core::v1::Pod> by_ordinal(const std::string& shard = "a") const;
  /// The spec of a shard in `group`.
  Json& shard(std::string_view key = "a") {
    return group["spec"]["shardTemplates"][key]["shardSpec"];
  }
  [[nodiscard]] bool is_complete() const;
  /// Lets one controller after another make a few writes and die, until `done`. Gives how many.
  int limp_until(const std::function<bool()>& done);
  /// What `group` promises.
  [[nodiscard]] test::Promise promise() const;

  Json group;
  std::optional<Process> controller;
  std::optional<test::CapacityObserver> observer;

 private:
  std::string log_;
};

/// The same pods, each restarted that many times more.
std::map<std::string, int> restarted(std::map<std::string, int> restarts, int times);

}  // namespace keelson::rollout
