#pragma once

#include <keelson/client/client.h>

#include "command.h"

namespace keelson::cli {

[[nodiscard]] Subcommand etcd_env_command();
[[nodiscard]] Subcommand etcd_status_command();

/// The EtcdCluster of that name in the client's namespace.
[[nodiscard]] Result<Json> get_etcd_cluster(const Context& context, const Client& client,
                                            const std::string& name);

}  // namespace keelson::cli
