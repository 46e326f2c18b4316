#pragma once

#include <string_view>

#include <keelson/client/client.h>

namespace keelson::etcd::backup {

/// The newest EtcdBackup that succeeded for the cluster with this UID, or null. One of an earlier
/// cluster of the same name holds other data, and doesn't count.
[[nodiscard]] Result<Json> latest_backup(const Client& client, std::string_view ns,
                                         std::string_view cluster_uid);

}  // namespace keelson::etcd::backup
