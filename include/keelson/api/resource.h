#pragma once

#include <span>
#include <string>
#include <string_view>

namespace keelson {

/// A kind of object, and where the API server keeps it.
struct Resource {
  std::string group;  ///< Empty for the core group.
  std::string version;
  std::string kind;
  std::string plural;
  bool namespaced = true;

  /// `v1` or `apps/v1`.
  [[nodiscard]] std::string api_version() const {
    return group.empty() ? version : group + "/" + version;
  }

  /// `pods` or `deployments.apps`, as kubectl and RBAC errors write it.
  [[nodiscard]] std::string name() const { return group.empty() ? plural : plural + "." + group; }

  friend bool operator==(const Resource&, const Resource&) = default;
};

/// The stable built-in resources that this build has views for. They live as long as the program.
[[nodiscard]] std::span<const Resource> builtin_resources();

/// One of builtin_resources(), or null. Only these should be asked for as protobuf: any other
/// could be neither read nor turned into JSON.
[[nodiscard]] const Resource* find_builtin_resource(std::string_view api_version,
                                                    std::string_view kind);

namespace detail {

/// For a kind with a typed handle. One that is only a subresource, such as Scale, has no plural.
const Resource& kind_resource(std::string_view api_version, std::string_view kind);

}  // namespace detail
}  // namespace keelson
