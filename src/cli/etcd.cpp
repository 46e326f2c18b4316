#include "etcd.h"

#include <keelson/etcd/install.h>

#include "commands.h"
#include "etcd_backup.h"
#include "objects/blueprint.h"

namespace keelson::cli {

Result<Json> get_etcd_cluster(const Context& context, const Client& client,
                              const std::string& name) {
  const auto cluster =
      client.api(etcd::objects::clusters(), client.config().ns).get(name, {}, context.stop);
  if (failed_with(cluster, Code::not_found))
    KEELSON_TRY(etcd::check_installed(client, context.stop));
  return cluster.and_then(&Object::json);
}

Subcommand etcd_command() {
  Subcommand group{.name = "etcd",
                   .summary = "Inspect, back up and restore etcd clusters",
                   .subcommands = {etcd_status_command(), etcd_env_command()}};
  add_etcd_backup_commands(group);
  return group;
}

}  // namespace keelson::cli
