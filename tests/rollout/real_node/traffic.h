#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <keelson/sandbox/real_node.h>

namespace keelson::test {

/// What a client has seen.
struct Answers {
  using Moment = std::chrono::steady_clock::time_point;
  struct Span {
    Moment first;
    Moment last;
  };

  std::size_t count = 0;
  std::vector<std::string> failures;
  /// By Service, then by version, which is the program's and the data's: `2/model-1`.
  std::map<std::string, std::map<std::string, Span>> spans;

  /// Whether all of `services` gave `to` before any gave `from` for the last time. If not, there
  /// was a moment at which no one version could be had from them all.
  [[nodiscard]] bool overlap(const std::vector<std::string>& services, const std::string& from,
                             const std::string& to) const;
};

/// Queries the example shard server through Services, by their names, from inside a real node's
/// network. Each request has a new connection, so kube-proxy routes each, and none is retried.
class Traffic {
 public:
  /// From the name of each Service to the shard that must answer there.
  Traffic(const sandbox::RealNode& node, const std::map<std::string, std::string>& shards);

  /// Since the last `take`.
  [[nodiscard]] Answers answers() const;
  Answers take();

 private:
  void query(const std::string& service, const std::string& shard, const std::stop_token& stop);

  mutable std::mutex mutex_;
  Answers answers_;
  std::vector<std::jthread> clients_;
};

}  // namespace keelson::test
