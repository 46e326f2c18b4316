#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include <keelson/client/client.h>

#include "support/capacity_ledger.h"

namespace keelson::test {

struct ObserverOptions {
  std::string ns;
  std::string selector;  ///< Empty: every pod of the namespace that has the shard label.
  std::string shard_label = "rs-version-hash";
  Promise promise;
  /// A label that holds a pod's version, for rollouts that change something else than images.
  /// Empty: the images that its status says it runs, such as `docker.io/library/index:2`, with
  /// commas between them in the order of the containers' names.
  std::string version_label;
};

/// Feeds a `CapacityLedger` with every pod event, from a watch of its own: a cache may merge
/// events. A pod is ready if its Ready condition is true, it isn't terminating, and its gate
/// `keelson.dev/serving` isn't false.
///
/// Each method but `complete` first catches up with the server, and throws if it can't.
class CapacityObserver {
 public:
  /// Pods that exist already are taken as they are.
  CapacityObserver(Client client, ObserverOptions options);

  [[nodiscard]] CapacityReport report();
  /// Without a request to the server, so perhaps a little behind. For polling.
  [[nodiscard]] bool complete(const std::string& version = {}) const;

  /// Call it before you break the pod.
  void exempt(const std::string& pod_name);

  /// For new sizes or budgets. `edit` changes the spec and waits until the controller has seen it;
  /// meanwhile either promise will do.
  void change(Promise next, const std::function<void()>& edit);

  void start_over();

 private:
  void follow(std::string version, const std::stop_token& stop);
  void record(EventType type, const Object& object);
  [[nodiscard]] std::unique_lock<std::mutex> catch_up();

  Client client_;
  ObserverOptions options_;
  mutable std::mutex mutex_;
  std::condition_variable advanced_;
  CapacityLedger ledger_;
  std::map<std::string, std::int64_t> versions_;  ///< The resource version of each pod, by UID.
  std::int64_t reached_ = 0;
  std::string failure_;
  std::jthread watcher_;
};

}  // namespace keelson::test
