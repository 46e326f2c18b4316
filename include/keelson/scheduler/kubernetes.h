#pragma once

#include <string>

#include <keelson/client/config.h>
#include <keelson/scheduler/options.h>

/// What the `k8s` and `k3s` adapters connect with, for those who need a `Client` beside them.
namespace keelson::scheduler {

inline constexpr const char* k3s_kubeconfig = "/etc/rancher/k3s/k3s.yaml";

/// As kubectl would find it, with `settings` on top.
[[nodiscard]] Result<keelson::Config> resolve_kubernetes(const Settings& settings);
/// As `k3s kubectl` would: `KUBECONFIG`, and else the file that k3s writes.
[[nodiscard]] Result<keelson::Config> resolve_k3s(const Settings& settings,
                                                  const std::string& own_file = k3s_kubeconfig);

}  // namespace keelson::scheduler
