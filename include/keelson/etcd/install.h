#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>

namespace keelson::etcd {

/// The CustomResourceDefinitions of EtcdCluster and of the kinds for backups, as a manifest.
[[nodiscard]] std::string_view definitions();

/// Whether the cluster's definition of EtcdCluster is not Keelson's. Its operator may then be
/// running, and must stop before `install` replaces it.
[[nodiscard]] Result<bool> kstone_is_installed(const Client& client, std::stop_token stop = {});

/// Applies `definitions()`, waits until the server serves the kinds, and returns their names.
[[nodiscard]] Result<std::vector<std::string>> install(const Client& client,
                                                       std::stop_token stop = {});

/// Fails with `Code::not_found`, and says what to do, unless the cluster serves the kinds.
[[nodiscard]] Result<> check_installed(const Client& client, std::stop_token stop = {});

}  // namespace keelson::etcd
