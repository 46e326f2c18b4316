#pragma once

#include <keelson/client/discovery.h>
#include <keelson/sync/kubernetes.h>

namespace keelson::sync::engine {

/// The kinds that `options` mean on this server, each in one version, by name.
[[nodiscard]] Offer choose_kinds(const Discovery& discovery, const KubernetesOptions& options);

}  // namespace keelson::sync::engine
