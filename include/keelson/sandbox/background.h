#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/core/result.h>
#include <keelson/sandbox/cluster.h>

/// A cluster that outlives the command that started it. One supervising process owns it, and is
/// known by its lock on the cluster's folder, never by a stored process id.
namespace keelson::sandbox {

struct BackgroundStatus {
  enum class State {
    absent,
    starting,
    running,
    crashed,  ///< Its files are there, but nothing runs.
  };
  struct Member {
    std::string name;
    int pid = 0;
  };

  State state = State::absent;
  std::string failure;  ///< Why it crashed, if that is known.

  // While it runs:
  std::string kubeconfig;          ///< The administrator's.
  std::string keelson_kubeconfig;  ///< That of `users::keelson`.
  std::string audit_log;
  std::string server;
  int nodes = 0;
  std::vector<Member> processes;  ///< The supervisor first.
  std::optional<RealNode> real_node;
};

/// `keelson/sandbox` under `$XDG_STATE_HOME`, or else under `~/.local/state`.
[[nodiscard]] Result<std::string> default_directory();

/// The supervisor's work: runs the cluster until `stop` fires or a component ends.
[[nodiscard]] Result<> supervise(ClusterOptions options, std::stop_token stop);

/// Detaches `supervisor`, a command that calls `supervise` for `directory`, and waits until the
/// cluster is ready. If one is there already, it is left as it is.
[[nodiscard]] Result<BackgroundStatus> start_background(const std::string& directory,
                                                        const Command& supervisor,
                                                        std::stop_token stop = {});

[[nodiscard]] BackgroundStatus background_status(const std::string& directory);

/// Ends the cluster if it runs, and removes its folder. Leaves any other folder alone.
[[nodiscard]] Result<> stop_background(const std::string& directory);

}  // namespace keelson::sandbox
