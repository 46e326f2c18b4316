#pragma once

#include <array>
#include <string>
#include <vector>

#include <keelson/net/certificates.h>
#include <keelson/sandbox/cluster.h>

#include "folder.h"

/// The programs of a real node, and their settings. node_host.sh has the same address ranges.
namespace keelson::sandbox {

/// In the order in which they depend on each other.
inline constexpr std::array node_components{Component::containerd, Component::kubelet,
                                            Component::kube_proxy, Component::dns};

[[nodiscard]] inline bool is_on_node(Component component) {
  return component >= node_components.front();
}

/// The path of each of `node_components`. Fails if anything that a real node needs is missing.
[[nodiscard]] Result<std::vector<std::string>> find_node_programs();

/// Makes the folder `real-node`, with all the settings and credentials.
[[nodiscard]] Result<> write_node_files(const Folder& folder, const net::Identity& authority,
                                        const std::string& server);

/// The program and its arguments, for `NodeHost::inside`.
[[nodiscard]] std::vector<std::string> node_command(Component component,
                                                    const ClusterOptions& options);

[[nodiscard]] bool node_component_ready(Component component, const RealNode& node,
                                        const std::stop_token& stop);

/// Whether the API has the node as ready, and with no taint for not being so.
[[nodiscard]] bool real_node_takes_pods(const Client& client, const std::stop_token& stop);

/// What holds a pod's namespaces open.
[[nodiscard]] Image pause_image();

}  // namespace keelson::sandbox
