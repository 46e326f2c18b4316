#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/api/resource.h>
#include <keelson/client/client.h>
#include <keelson/core/result.h>

namespace keelson {

/// One kind in one version, as a server offers it.
struct DiscoveredResource {
  Resource resource;
  std::string singular;
  std::vector<std::string> short_names;
  std::vector<std::string> categories;
  std::vector<std::string> verbs;
  std::vector<std::string> subresources;
};

/// What a server offered at one moment. Fetch it again after installing a CRD.
struct Discovery {
  struct BrokenGroup {
    std::string api_version;
    Error error;
  };

  /// In the server's order of preference: the core group first, and a group's best version first.
  std::vector<DiscoveredResource> resources;
  /// Group versions that could not be read. They don't affect the others.
  std::vector<BrokenGroup> broken;

  /// Two requests where the server has aggregated discovery, else one more for each group version.
  [[nodiscard]] static Result<Discovery> fetch(const Client& client, std::stop_token stop = {});

  /// What a person means by `pods`, `pod`, `Pod`, `po`, `deployments.apps` or
  /// `deployments.v1.apps`.
  [[nodiscard]] Result<Resource> find(std::string_view name) const;

  /// What a manifest with this `apiVersion` and `kind` is.
  [[nodiscard]] Result<Resource> find_kind(std::string_view api_version,
                                           std::string_view kind) const;
};

}  // namespace keelson
