#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/net/certificates.h>

#include "folder.h"

namespace keelson::sandbox {

/// Makes an authority and writes the files that the components' flags name. The authority's own
/// key never reaches the disk.
[[nodiscard]] Result<net::Identity> write_cluster_keys(const Folder& folder);

[[nodiscard]] std::string kubeconfig_path(const std::string& folder, std::string_view user);

/// Writes a self-contained kubeconfig with a new client certificate, and returns its path.
[[nodiscard]] Result<std::string> write_kubeconfig(const Folder& folder,
                                                   const net::Identity& authority,
                                                   const std::string& server, std::string_view user,
                                                   const std::vector<std::string>& groups);

}  // namespace keelson::sandbox
