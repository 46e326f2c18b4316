#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

#include "fleet.h"
#include "usage.h"

namespace keelson::bench {

/// A program that caches a fleet, and how to tell from outside how far it is.
struct Contender {
  std::string name;
  Command command;
  std::string listed;     ///< In a line that it prints after each list.
  bool counts = false;    ///< It prints `objects=N ` for a list, and `changes=N ` for every 100th.
  bool once = false;      ///< It takes so long that it runs only in the last round.
  std::string ours = {};  ///< For a peer, the name of the contender to compare it with.
};

/// Keelson first. `client_node` is a folder that holds informer.mjs and its packages, or empty.
Result<std::vector<Contender>> contenders_for(FleetKind kind, const sandbox::Cluster& cluster,
                                              const std::string& client_node);

/// A contender's process, and its output.
class Running {
 public:
  /// Returns once it has listed `objects`.
  static Result<Running> start(const Contender& contender, const std::string& log, int objects,
                               const std::stop_token& stop);

  [[nodiscard]] Result<Usage> usage() const { return usage_of(process_.pid()); }
  [[nodiscard]] const Process& process() const { return process_; }

  /// Waits until it has printed `text` so many times.
  [[nodiscard]] Result<> await(const std::string& text, int times,
                               const std::stop_token& stop) const;

 private:
  Running(Process process, std::string log) : process_(std::move(process)), log_(std::move(log)) {}

  Process process_;
  std::string log_;
};

/// curl, fetching the fleet's collection with `query` over TLS and HTTP/2, and discarding it.
Result<Command> curl_command(const sandbox::Cluster& cluster, const Resource& resource,
                             const std::string& query);

/// The CPU seconds of a program that runs to its end.
Result<double> cpu_to_run(const Command& command, const std::stop_token& stop);

}  // namespace keelson::bench
