#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/sandbox/real_node.h>

#include "descriptor.h"

namespace keelson::sandbox {

/// Where the node's own programs see the cluster's folder.
inline constexpr std::string_view folder_on_node = "/run/keelson";

[[nodiscard]] Result<> require_root();

/// The namespaces and cgroups of a real node, which node_host.sh makes. They end with this object,
/// and with our process however that ends.
class NodeHost {
 public:
  /// `directory` is the cluster's. `programs` are paths, and appear on the node's PATH.
  [[nodiscard]] static Result<std::unique_ptr<NodeHost>> start(
      const std::string& directory, const std::vector<std::string>& programs,
      const std::stop_token& stop);
  ~NodeHost();

  /// Removes the cgroups of a node that ran in `directory`, if any are left.
  [[nodiscard]] static Result<> sweep(const std::string& directory);

  [[nodiscard]] RealNode node() const { return {directory_, init_->pid()}; }
  /// Fails if it has ended by itself.
  [[nodiscard]] Result<> check() const;

  /// Kills all that was started on it since it booted, and wipes what a reboot would.
  [[nodiscard]] Result<> cut_power() const;

  /// A command that runs `words` in all of the node's namespaces.
  [[nodiscard]] Command inside(std::vector<std::string> words) const;

 private:
  NodeHost() = default;

  std::string directory_;
  Descriptor alive_;  ///< Its lock holds back the process that sweeps up after us.
  std::optional<Process> init_;
};

/// How we reach the containerd of the node with that `RealNode::pid`.
[[nodiscard]] std::string containerd_socket(int node);
/// `ctr` for it, on what the kubelet sees.
[[nodiscard]] Command ctr_command(int node, std::vector<std::string> arguments);

/// Runs a helper such as `tar` to its end, and gives its output, or its complaint as the error.
[[nodiscard]] Result<std::string> output_of(const Command& command,
                                            const std::stop_token& stop = {});

}  // namespace keelson::sandbox
