#pragma once

#include <functional>
#include <map>
#include <string>

#include "rollout/fixture.h"

namespace keelson::rollout {

/// A worker's spec with one container, and no waits.
Json worker_plan(std::string_view image, std::string_view restart_policy = "Always");
/// The first container of a worker's, a set's or a shard's spec.
Json& container_of(Json& plan);

class JobFixture : public RolloutTest {
 protected:
  void TearDown() override;

  /// Null if there is none.
  [[nodiscard]] Json get(const Resource& kind, const std::string& name) const;
  void put(const Resource& kind, const std::string& name, const Json& spec) const;
  void merge(const Resource& kind, const std::string& name, std::string_view patch) const;

  /// The reason of the condition Complete, or nothing until that is of the current spec.
  [[nodiscard]] std::string state(const Resource& kind, const std::string& name) const;
  [[nodiscard]] testing::AssertionResult becomes(const Resource& kind, const std::string& name,
                                                 std::string_view reason) const;

  /// Does what a kubelet does when the pod's containers have exited.
  void end_pod(std::string_view name, std::string_view phase) const;
  [[nodiscard]] std::size_t pods_created() const;

  /// Lets one controller after another make one write and die, until `done`. Gives how many did.
  int limp_until(const std::function<bool()>& done) const;
  /// Sees that a new controller writes nothing.
  [[nodiscard]] testing::AssertionResult a_restart_writes_nothing();

  sandbox::AuditLog audit = test::cluster().audit_log().from_now();
};

}  // namespace keelson::rollout
