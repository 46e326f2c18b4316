#pragma once

#include <string>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/json.h>

#include "support/must.h"

/// The objects of the hub's tests. Those without a cluster give them a UID with `with_uid`.
namespace keelson::test::hub {

inline Json manifest(const std::string& kind, const std::string& ns, const std::string& name,
                     const std::string& more = "{}") {
  Json object = must(Json::parse(more));
  if (!object.contains("apiVersion")) object["apiVersion"] = "v1";
  object["kind"] = kind;
  object["metadata"]["name"] = name;
  if (!ns.empty()) object["metadata"]["namespace"] = ns;
  return object;
}

inline Json config_map(const std::string& ns, const std::string& name, const std::string& value) {
  Json object = manifest("ConfigMap", ns, name);
  object["data"]["key"] = value;
  return object;
}

inline Json secret(const std::string& ns, const std::string& name) {
  return manifest("Secret", ns, name, R"({"data": {"key": "aHVudGVyMg=="}})");
}

struct Uses {
  std::vector<std::string> config_maps;
  std::vector<std::string> secrets;
  std::vector<std::string> claims;
};

inline Json pod(const std::string& ns, const std::string& name, const std::string& node,
                const Uses& uses = {}) {
  Json object = manifest("Pod", ns, name, R"({"spec": {"serviceAccountName": "default",
      "containers": [{"name": "main", "image": "app:1"}]}})");
  Json& spec = object["spec"];
  spec["nodeName"] = node;
  const auto mount = [&](const char* type, const char* field, const std::string& target) {
    Json volume = Json::object({{"name", "v" + std::to_string(spec.get("volumes").size())}});
    volume[type][field] = target;
    spec["volumes"].push_back(std::move(volume));
  };
  for (const auto& each : uses.config_maps) mount("configMap", "name", each);
  for (const auto& each : uses.secrets) mount("secret", "secretName", each);
  for (const auto& each : uses.claims) mount("persistentVolumeClaim", "claimName", each);
  return object;
}

/// Bound to a claim, and mounted with a Secret of the claim's namespace.
inline Json volume(const std::string& name, const Key& claim, const std::string& node_secret) {
  Json object = manifest("PersistentVolume", "", name, R"({"spec": {"capacity": {"storage": "1Gi"},
      "accessModes": ["ReadWriteOnce"], "csi": {"driver": "disk.test", "volumeHandle": "1"}}})");
  object["spec"]["claimRef"] = Json::object({{"namespace", claim.ns}, {"name", claim.name}});
  object["spec"]["csi"]["nodeStageSecretRef"] =
      Json::object({{"namespace", claim.ns}, {"name", node_secret}});
  return object;
}

inline Object with_uid(Json object, const std::string& uid = {}) {
  object["metadata"]["uid"] =
      uid.empty() ? "uid-" + std::string(object["metadata"]["name"].string_or()) : uid;
  return must(Object::from_json(object));
}

}  // namespace keelson::test::hub
