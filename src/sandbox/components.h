#pragma once

#include <array>
#include <string>
#include <string_view>

#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

#include "folder.h"

namespace keelson::sandbox {

/// In the order in which they depend on each other.
inline constexpr std::array all_components{
    Component::etcd,       Component::api_server, Component::controller_manager,
    Component::scheduler,  Component::containerd, Component::kubelet,
    Component::kube_proxy, Component::dns};

/// etcd listens on this socket in the private folder, and on no port.
inline constexpr std::string_view etcd_socket = "etcd-client:0";

/// Whether kube-controller-manager runs its usual controllers.
[[nodiscard]] bool has_all_controllers(const ClusterOptions& options);

[[nodiscard]] Result<> write_audit_policy(const Folder& folder);

/// A port that is free on loopback, below those that the kernel gives to outgoing connections: one
/// of them could otherwise take it while its component restarts.
[[nodiscard]] Result<int> find_free_port();

/// For a part of the control plane.
[[nodiscard]] Result<Command> component_command(Component component, int port, const Folder& folder,
                                                const ClusterOptions& options);

}  // namespace keelson::sandbox
