#include "hub/as_node.h"

#include <keelson/client/impersonation.h>
#include <keelson/core/text.h>

#include "hub/access.h"

namespace keelson::edge::hub {

Result<net::Response> request_as_node(const Client& client, const std::string& node,
                                      const RawRequest& request, const std::stop_token& stop) {
  return request_as(client, {.user = user_of(node), .groups = {"system:nodes"}}, request, stop);
}

Result<> renew_lease(const Client& client, const Object& node, int seconds, Time at,
                     const std::stop_token& stop) {
  const std::string name(node.name());
  const Json owner =
      Json::object({{"apiVersion", "v1"}, {"kind", "Node"}, {"name", name}, {"uid", node.uid()}});
  const Json lease = Json::object(
      {{"apiVersion", "coordination.k8s.io/v1"},
       {"kind", "Lease"},
       {"metadata", Json::object({{"name", name}, {"ownerReferences", Json::array({owner})}})},
       {"spec", Json::object({{"holderIdentity", name},
                              {"leaseDurationSeconds", seconds},
                              {"renewTime", format_micro_time(at)}})}});
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
  RawRequest request{.method = "PATCH",
                     .path = leases + "/" + name,
                     .query = {{"fieldManager", "kubelet"}},
                     .body = lease.dump(),
                     .content_type = "application/merge-patch+json"};
  net::Response answer = KEELSON_TRY(request_as_node(client, name, request, stop));
  if (answer.status == 404) {
    request.method = "POST";
    request.path = leases;
    request.content_type = "application/json";
    answer = KEELSON_TRY(request_as_node(client, name, request, stop));
  }
  if (answer.status / 100 == 2) return {};
  const Json status = Json::parse(answer.body).value_or(Json());
  return fail(Code::unknown, "the API server answered " + std::to_string(answer.status) + ": " +
                                 printable(status["message"].string_or()));
}

}  // namespace keelson::edge::hub
