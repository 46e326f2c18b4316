#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include <keelson/api/discovery/v1.h>

#include "rollout/fixture.h"

namespace keelson::rollout {

using Names = std::set<std::string>;

/// Records every change of pods and EndpointSlices. One etcd numbers them all, so their order is
/// known exactly.
class RoutingWitness {
 public:
  RoutingWitness(const Client& client, const std::string& ns);

  struct Verdict {
    int stops = 0;       ///< Of pods that had been routed to: by a new image, or by deletion.
    Names still_routed;  ///< The pods that a slice listed as ready at that moment.
  };
  /// Of what has arrived. The two kinds come by separate watches, so for a moment it may be unjust.
  [[nodiscard]] Verdict verdict() const;
  /// Waits for a verdict of that many stops, none of a pod that was still routed to.
  [[nodiscard]] testing::AssertionResult sees_clean_stops(int stops) const;

 private:
  struct Change {
    std::string slice;  // Empty if `pods` were stopped.
    Names pods;
  };

  void note(const Object& object, Change change);

  mutable std::mutex mutex_;
  std::map<std::int64_t, Change> changes_;  // By resource version.
  Cache<core::v1::Pod> pods_;
  Cache<discovery::v1::EndpointSlice> slices_;
  Subscription to_pods_;
  Subscription to_slices_;
};

/// The controllers in this process, with one cache that stands still while `frozen` is set.
class Lagging {
 public:
  Lagging(const std::string& ns, const std::function<Informer&(Manager&)>& cache);
  ~Lagging();

  std::atomic<bool> frozen = false;

 private:
  Manager manager_;
  std::jthread thread_;
};

class RoutedTest : public RolloutTest {
 protected:
  /// Port 80 goes to the pods' port 8080. Without a selector, Kubernetes leaves it empty.
  void create_service(const std::string& name, const Json& selector = {}) const;
  /// Applies the ServicePublisher `p`, by default for the group and the Service `web`.
  void publish(const Json& overrides = Json::object()) const;
  /// Makes the server refuse to change any EndpointSlice in this namespace, or no longer.
  void jam_slices(bool jammed) const;

  /// Null if there is none.
  [[nodiscard]] Json fetch(const Resource& resource, const std::string& name) const;
  [[nodiscard]] std::vector<Object> all(const Resource& resource) const;
  [[nodiscard]] std::vector<discovery::v1::EndpointSlice> slices(const std::string& service) const;
  /// The pods that a Service's slices list as ready, or as not ready.
  [[nodiscard]] Names listed(const std::string& service = "web", bool ready = true) const;
  [[nodiscard]] Names pod_names(const std::string& selector = {}) const;
  /// The pods whose gate is closed.
  [[nodiscard]] Names closed() const;
  [[nodiscard]] testing::AssertionResult has_event(const std::string& reason) const;
  /// Lets one controller after another make a few writes and die, and counts them.
  int limp_until(const std::function<bool()>& done) const;
};

}  // namespace keelson::rollout
