#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/core/result.h>

namespace keelson::sandbox {

/// A container image made of this machine's files.
struct Image {
  std::string name;  ///< Such as `index:2`. Without a tag, pods need an `imagePullPolicy`.
  /// Paths, or names on PATH. Each goes into `/bin`, with the libraries that `ldd` names, which
  /// may run it. The first is the entry point.
  std::vector<std::string> programs;
  std::vector<std::string> arguments;  ///< For a container that has no `args`.
  /// From an absolute path in the image to the file or folder here that is copied there.
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> environment;
};

/// A way to reach a cluster's real node, whose pods, Services and DNS are in a private network
/// that leads nowhere else. The API server has the same address inside as outside.
///
/// Cheap to copy and thread-safe. It owns nothing, and is good for as long as its cluster runs.
/// All of it needs root.
class RealNode {
 public:
  static constexpr std::string_view name = "real-node";
  /// Pods reach a server of yours here, if you start it inside.
  static constexpr std::string_view address = "10.88.0.1";

  /// Get one from `Cluster::real_node` or `BackgroundStatus::real_node` instead.
  RealNode(std::string directory, int pid) : directory_(std::move(directory)), pid_(pid) {}

  /// The process whose namespaces are the node's, as `nsenter --target` wants it.
  [[nodiscard]] int pid() const { return pid_; }

  /// Returns once pods can use it. It replaces an image of the same name.
  [[nodiscard]] Result<> load(const Image& image, std::stop_token stop = {}) const;

  /// Moves the calling thread into the node's network for good, and with it the threads and
  /// processes that it starts from now on. They see the same files as before, but for
  /// `/etc/resolv.conf`, which names the cluster's DNS.
  [[nodiscard]] Result<> enter() const;

  /// Waits for `work` to run on a thread that has entered. What it throws is thrown here. Make
  /// clients and servers in it: a socket stays in the network where it was opened.
  [[nodiscard]] Result<> run(const std::function<Result<>()>& work) const;

  /// `Process::start`, inside.
  [[nodiscard]] Result<Process> start(const Command& command, const std::string& log = {}) const;

 private:
  std::string directory_;
  int pid_;
};

}  // namespace keelson::sandbox
