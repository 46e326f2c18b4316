#pragma once

#include <string_view>

#include <keelson/api/resource.h>
#include <keelson/core/json.h>

namespace keelson::edge::agent {

// As `Resource::name()`.
inline constexpr const char* pods = "pods";
inline constexpr const char* nodes = "nodes";
inline constexpr const char* services = "services";
inline constexpr const char* csi_nodes = "csinodes.storage.k8s.io";
inline constexpr const char* endpoint_slices = "endpointslices.discovery.k8s.io";

/// A kind that the agent serves from its store.
struct Kind {
  enum class Readers { kubelet, all, cluster_network };

  const Resource* resource = nullptr;
  /// `cluster_network`: all may read it, but it is delivered only to nodes that ask for it.
  Readers readers = Readers::kubelet;
  /// Whether one that isn't in the store is worth asking a hub for: it may be on its way.
  bool ask_if_missing = false;
};

/// Null for any other.
[[nodiscard]] const Kind* find_kind(std::string_view resource);

/// What an API server of these kinds would say at `/version`, `/api`, `/apis` or a group's path.
/// Null for any other path.
[[nodiscard]] Json discovery_document(std::string_view path);

}  // namespace keelson::edge::agent
