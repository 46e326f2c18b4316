#include <array>

#include <keelson/client/definitions.h>
#include <keelson/rollout/controller.h>
#include <keelson/rollout/kinds.h>

namespace keelson::rollout {

std::string_view definitions() {
  return
#include "crds.inc"
      ;
}

Result<std::vector<std::string>> install(const Client& client, std::stop_token stop) {
  return apply_definitions(client, definitions(), stop);
}

Result<> check_installed(const Client& client, std::stop_token stop) {
  const std::array kinds{shard_groups(),       rolling_sets(), worker_nodes(),
                         service_publishers(), carbon_jobs(),  worker_node_evictions()};
  return check_served(client, kinds, "run `keelson install` first", stop);
}

}  // namespace keelson::rollout
