#include "objects/surroundings.h"

#include <algorithm>

#include <keelson/core/hash.h>

namespace keelson::etcd::objects {
namespace {

Json labelled(const Blueprint& blueprint, std::string_view api_version, std::string_view kind,
              std::string_view name) {
  Json made = Json::object({{"apiVersion", api_version}, {"kind", kind}});
  made["metadata"] = Json::object({{"name", name}, {"namespace", blueprint.ns}});
  made["metadata"]["labels"][cluster_label] = blueprint.name;
  return made;
}

Json owned_and_stamped(const Blueprint& blueprint, Json made) {
  made["metadata"]["ownerReferences"].push_back(blueprint.owner());
  const std::string hash = short_hash(made.dump());
  made["metadata"]["annotations"][applied_annotation] = hash;
  return made;
}

Json voters_of(const Blueprint& blueprint) {
  return Json::object({{cluster_label, blueprint.name}, {voting_label, "true"}});
}

/// The target is a name, so that members on an old port and on a new one both serve.
Json only_port(std::string_view name, int port) {
  return Json::array(
      {Json::object({{"name", name}, {"port", port}, {"targetPort", name}, {"protocol", "TCP"}})});
}

}  // namespace

Json client_service(const Blueprint& blueprint) {
  Json service = labelled(blueprint, "v1", "Service", blueprint.service());
  service["metadata"]["annotations"] = blueprint.service_annotations.members();
  service["spec"] = Json::object({{"type", blueprint.load_balancer ? "LoadBalancer" : "ClusterIP"},
                                  {"selector", voters_of(blueprint)},
                                  {"ports", only_port("client", blueprint.client_port)}});
  return owned_and_stamped(blueprint, std::move(service));
}

Json headless_service(const Blueprint& blueprint) {
  Json service = labelled(blueprint, "v1", "Service", blueprint.headless_service());
  // Members must find each other before any of them can be ready.
  service["spec"] = Json::object({{"clusterIP", "None"},
                                  {"publishNotReadyAddresses", true},
                                  {"selector", Json::object({{cluster_label, blueprint.name}})},
                                  {"ports", only_port("peer", peer_port)}});
  return owned_and_stamped(blueprint, std::move(service));
}

Json disruption_budget(const Blueprint& blueprint, int voters) {
  Json budget = labelled(blueprint, "policy/v1", "PodDisruptionBudget", blueprint.service());
  // `maxUnavailable` would need the pods' owner to have a scale.
  budget["spec"]["minAvailable"] = std::max(voters - 1, 0);
  budget["spec"]["selector"]["matchLabels"] = voters_of(blueprint);
  return owned_and_stamped(blueprint, std::move(budget));
}

Json claim(const Blueprint& blueprint, int ordinal) {
  Json made = labelled(blueprint, "v1", "PersistentVolumeClaim", blueprint.claim(ordinal));
  made["spec"] = blueprint.claim_spec;
  return made;
}

}  // namespace keelson::etcd::objects
