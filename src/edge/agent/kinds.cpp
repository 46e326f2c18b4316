#include "agent/kinds.h"

#include <map>
#include <string>

namespace keelson::edge::agent {

const Kind* find_kind(std::string_view resource) {
  static const auto kinds = [] {
    using enum Kind::Readers;
    std::map<std::string, Kind, std::less<>> table;
    const auto add = [&](std::string_view api_version, std::string_view name, Kind::Readers readers,
                         bool ask_if_missing = false) {
      const Resource* known = find_builtin_resource(api_version, name);
      table[known->name()] = {known, readers, ask_if_missing};
    };
    add("v1", "Pod", kubelet);
    add("v1", "ConfigMap", kubelet);
    add("v1", "Secret", kubelet);
    add("v1", "Node", all, true);
    add("v1", "Service", all);
    add("v1", "PersistentVolumeClaim", kubelet, true);
    add("v1", "PersistentVolume", kubelet, true);
    add("v1", "Namespace", cluster_network);
    add("discovery.k8s.io/v1", "EndpointSlice", cluster_network);
    add("networking.k8s.io/v1", "ServiceCIDR", cluster_network);
    add("node.k8s.io/v1", "RuntimeClass", kubelet);
    add("resource.k8s.io/v1", "ResourceClaim", kubelet, true);
    add("storage.k8s.io/v1", "CSIDriver", kubelet);
    add("storage.k8s.io/v1", "CSINode", kubelet);
    add("storage.k8s.io/v1", "VolumeAttachment", kubelet, true);
    return table;
  }();
  const auto found = kinds.find(resource);
  return found == kinds.end() ? nullptr : &found->second;
}

}  // namespace keelson::edge::agent
