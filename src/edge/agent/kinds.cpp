#include "agent/kinds.h"

#include <map>
#include <string>

namespace keelson::edge::agent {
namespace {

const std::map<std::string, Kind, std::less<>>& served_kinds() {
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
  return kinds;
}

Json group_list() {
  std::map<std::string, const Resource*> groups;
  for (const auto& [name, kind] : served_kinds()) groups[kind.resource->group] = kind.resource;
  groups.erase("");
  Json list = Json::object({{"apiVersion", "v1"}, {"kind", "APIGroupList"}});
  for (const auto& [group, resource] : groups) {
    const Json version =
        Json::object({{"groupVersion", resource->api_version()}, {"version", resource->version}});
    list["groups"].push_back(Json::object(
        {{"name", group}, {"versions", Json::array({version})}, {"preferredVersion", version}}));
  }
  return list;
}

}  // namespace

const Kind* find_kind(std::string_view resource) {
  const auto found = served_kinds().find(resource);
  return found == served_kinds().end() ? nullptr : &found->second;
}

Json discovery_document(std::string_view path) {
  // CoreDNS waits for this, offline too. It names the release whose API the agent speaks.
  if (path == "/version") {
    return Json::object({{"major", "1"}, {"minor", "34"}, {"gitVersion", "v1.34.0+keelson-edge"}});
  }
  if (path == "/api") {
    return Json::object({{"kind", "APIVersions"}, {"versions", Json::array({"v1"})}});
  }
  if (path == "/apis") return group_list();
  Json list;
  for (const auto& [name, kind] : served_kinds()) {
    const Resource& resource = *kind.resource;
    if (path != (resource.group.empty() ? "/api/" : "/apis/") + resource.api_version()) continue;
    list["apiVersion"] = "v1";
    list["kind"] = "APIResourceList";
    list["groupVersion"] = resource.api_version();
    list["resources"].push_back(Json::object({{"name", resource.plural},
                                              {"kind", resource.kind},
                                              {"namespaced", resource.namespaced},
                                              {"verbs", Json::array({"get", "list", "watch"})}}));
  }
  return list;
}

}  // namespace keelson::edge::agent
