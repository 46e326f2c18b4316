#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "day.h"
#include "edge_ledger.h"

namespace keelson::badday {

/// Where the edge's objects are.
inline constexpr const char* edge_namespace = "edge";
// Annotations.
inline constexpr const char* edge_step = "badday.keelson.dev/step";
inline constexpr const char* edge_owner = "badday.keelson.dev/node";

/// The kinds that the edge's workload changes, pods first.
[[nodiscard]] const std::vector<Resource>& edge_kinds();
[[nodiscard]] EdgeObject as_edge_object(const Object& object);
[[nodiscard]] EdgeObjects list_edge_objects(const Client& client);

/// A real agent, its links to each hub, and a thread that reads and writes as a kubelet does.
/// Thread-safe, and whatever goes wrong throws.
class EdgeNode {
 public:
  /// Enrols it, starts it, and returns once it is registered. `hubs` are like `127.0.0.1:7443`.
  EdgeNode(Day& day, std::string name, int port, const std::vector<std::string>& hubs, bool elder);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] test::FaultProxy& link(std::size_t hub);
  /// As `keelson edge status` gives it. Null if the agent doesn't answer.
  [[nodiscard]] Json status() const;
  /// Whether it is in step through that link.
  [[nodiscard]] bool is_served_by(std::size_t hub);

  void doom(const std::string& pod_uid);
  [[nodiscard]] bool holds(const std::string& object, const std::string& state) const;

  /// Adds a condition that no later write repeats to the status of the pod `NAME-0`.
  void mark();
  /// With SIGKILL, and starts it again.
  void restart();
  /// The same with no store, once that holds nothing that the cluster lacks.
  void wipe(const std::function<void()>& while_down);

  /// Adds its findings. `truth` gives the cluster's past, up to when it is called.
  void judge(const std::function<Trail()>& truth, Verdict& verdict);

 private:
  void play_kubelet(const std::stop_token& stop);
  void look();
  void report();
  void write_marks(const std::set<std::string>& marks) const;
  [[nodiscard]] bool has_backlog() const;

  Day& day_;
  const std::string name_;
  const std::string folder_;
  std::list<test::FaultProxy> links_;
  Member* agent_ = nullptr;
  std::optional<Client> local_;

  std::mutex writing_;           // Held while the kubelet writes.
  std::set<std::string> marks_;  // Those that the agent has acknowledged.
  int attempts_ = 0;

  std::mutex looking_;  // So that looks are judged in the order in which they were taken.
  mutable std::mutex mutex_;
  EdgeLedger ledger_;
  EdgeObjects held_;
  std::jthread kubelet_;
};

}  // namespace keelson::badday
