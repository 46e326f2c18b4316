#include <array>

#include <keelson/client/definitions.h>
#include <keelson/etcd/install.h>
#include <keelson/etcd/kinds.h>

namespace keelson::etcd {

std::string_view definitions() {
  return
#include "etcd_crds.inc"
      ;
}

Result<bool> kstone_is_installed(const Client& client, std::stop_token stop) {
  const auto api = client.with_json().api({"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                                           "customresourcedefinitions", false});
  const auto found = api.get(clusters().name(), {}, stop);
  if (failed_with(found, Code::not_found)) return false;
  if (!found) return fail(found.error());
  return found->label("app.kubernetes.io/part-of") != "keelson";
}

Result<std::vector<std::string>> install(const Client& client, std::stop_token stop) {
  return apply_definitions(client, definitions(), stop);
}

Result<> check_installed(const Client& client, std::stop_token stop) {
  const std::array kinds{clusters(), backups(), schedules(), restores()};
  return check_served(client, kinds, "run `keelson install` first", stop);
}

}  // namespace keelson::etcd
