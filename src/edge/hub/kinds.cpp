#include "hub/kinds.h"

#include <array>
#include <utility>

namespace keelson::edge::hub {
namespace {

struct KindRow {
  Resource resource;
  std::string name = resource.name();
};

const std::array<KindRow, kind_count>& kind_rows() {
  static const std::array<KindRow, kind_count> rows{{
      {{"", "v1", "Node", "nodes", false}},
      {{"storage.k8s.io", "v1", "CSINode", "csinodes", false}},
      {{"storage.k8s.io", "v1", "CSIDriver", "csidrivers", false}},
      {{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", false}},
      {{"", "v1", "Namespace", "namespaces", false}},
      {{"networking.k8s.io", "v1", "ServiceCIDR", "servicecidrs", false}},
      {{"", "v1", "Service", "services"}},
      {{"storage.k8s.io", "v1", "VolumeAttachment", "volumeattachments", false}},
      {{"", "v1", "Pod", "pods"}},
      {{"", "v1", "ConfigMap", "configmaps"}},
      {{"", "v1", "Secret", "secrets"}},
      {{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims"}},
      {{"", "v1", "PersistentVolume", "persistentvolumes", false}},
      {{"resource.k8s.io", "v1", "ResourceClaim", "resourceclaims"}},
      {{"discovery.k8s.io", "v1", "EndpointSlice", "endpointslices"}},
  }};
  return rows;
}

constexpr std::array<std::pair<Kind, Reference::Kind>, 5> named_by_pods{{
    {Kind::config_map, Reference::Kind::config_map},
    {Kind::secret, Reference::Kind::secret},
    {Kind::claim, Reference::Kind::claim},
    {Kind::volume, Reference::Kind::volume},
    {Kind::resource_claim, Reference::Kind::resource_claim},
}};

}  // namespace

const Resource& resource_of(Kind kind) {
  return kind_rows()[static_cast<std::size_t>(kind)].resource;
}

std::optional<Kind> kind_named(std::string_view resource) {
  for (std::size_t index = 0; index < kind_count; ++index) {
    if (kind_rows()[index].name == resource) return static_cast<Kind>(index);
  }
  return std::nullopt;
}

bool only_for_cluster_network(Kind kind) {
  return kind == Kind::name_space || kind == Kind::service_cidr || kind == Kind::endpoint_slice;
}

std::optional<Id> id_of(const Reference& reference) {
  for (const auto& [ours, theirs] : named_by_pods) {
    if (theirs == reference.kind) return Id{ours, reference.key};
  }
  return std::nullopt;
}

std::optional<Reference> reference_to(const Id& id) {
  for (const auto& [ours, theirs] : named_by_pods) {
    if (ours == id.kind) return Reference{theirs, id.key};
  }
  return std::nullopt;
}

ObjectId on_the_wire(const Id& id) {
  return {kind_rows()[static_cast<std::size_t>(id.kind)].name, id.key.ns, id.key.name};
}

}  // namespace keelson::edge::hub
