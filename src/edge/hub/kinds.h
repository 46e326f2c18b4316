#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <keelson/api/resource.h>
#include <keelson/cache/references.h>
#include <keelson/core/key.h>

#include "link/messages.h"

namespace keelson::edge::hub {

/// What a hub delivers, in the order in which it does: what every pod relies on comes first.
enum class Kind : std::uint8_t {
  node,
  csi_node,
  csi_driver,
  runtime_class,
  name_space,
  service_cidr,
  service,
  attachment,
  pod,
  config_map,
  secret,
  claim,
  volume,
  resource_claim,
  endpoint_slice,
};
inline constexpr std::size_t kind_count = static_cast<std::size_t>(Kind::endpoint_slice) + 1;

struct Id {
  Kind kind = Kind::pod;
  Key key;

  friend auto operator<=>(const Id&, const Id&) = default;
};

[[nodiscard]] const Resource& resource_of(Kind kind);
/// From a name such as `csinodes.storage.k8s.io`.
[[nodiscard]] std::optional<Kind> kind_named(std::string_view resource);

/// Only a node that serves kube-proxy and DNS gets these.
[[nodiscard]] bool only_for_cluster_network(Kind kind);

/// Nothing for a service account, which is never delivered.
[[nodiscard]] std::optional<Id> id_of(const Reference& reference);
/// Nothing for a kind that pods don't name.
[[nodiscard]] std::optional<Reference> reference_to(const Id& id);

[[nodiscard]] ObjectId on_the_wire(const Id& id);

}  // namespace keelson::edge::hub
