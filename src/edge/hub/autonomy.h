#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include <keelson/client/client.h>
#include <keelson/runtime/work_queue.h>

#include "hub/courier.h"
#include "hub/watches.h"

namespace keelson::edge::hub {

struct AutonomyOptions {
  Duration time = std::chrono::hours(24);  ///< Unless the node or the pod says otherwise.
  std::string lease_namespace;
  std::function<bool(const std::string& node)> is_enrolled;
};

/// Raises the tolerations of the pods on enrolled nodes, and puts back those on other nodes. It
/// does so before any outage, because Kubernetes doesn't move an eviction that it has scheduled.
/// One replica does this at a time, or two with different flags would fight.
class Autonomy {
 public:
  Autonomy(Client client, const Watches& watches, const Courier& courier, Instruments instruments,
           Clock& clock);

  /// Call each once at most, and from one thread.
  void start(AutonomyOptions options);
  void stop() { thread_ = {}; }

  /// For a node that has changed, or one of whose pods has. Thread-safe.
  void review(std::string_view node) { queue_.add({{}, std::string(node)}); }

 private:
  void lead(const std::stop_token& stop);
  [[nodiscard]] Result<> reconcile(const std::string& node, const std::stop_token& stop) const;

  Client client_;
  const Watches& watches_;
  const Courier& courier_;
  Instruments instruments_;
  Clock& clock_;
  AutonomyOptions options_;
  WorkQueue queue_;
  std::jthread thread_;
};

}  // namespace keelson::edge::hub
