#pragma once

#include <string>

#include <keelson/core/json.h>

#include "client/surroundings.h"
#include "link/messages.h"

/// Objects of the node `edge` and the namespace `shop`, as a hub would deliver them.
namespace keelson::test::agent {

inline const std::string pods_path = "/api/v1/namespaces/shop/pods/";
inline const std::string own_pods = "/api/v1/pods?fieldSelector=spec.nodeName%3Dedge";

inline Json object(const std::string& api_version, const std::string& kind, const std::string& name,
                   std::string_view rest = "{}") {
  Json made = named(name, rest);
  made["apiVersion"] = api_version;
  made["kind"] = kind;
  made["metadata"]["uid"] = "uid-" + name;
  made["metadata"]["resourceVersion"] = "10";
  if (find_builtin_resource(api_version, kind)->namespaced) made["metadata"]["namespace"] = "shop";
  return made;
}

inline Json pod(const std::string& name) {
  return object("v1", "Pod", name,
                R"({"spec": {"nodeName": "edge"}, "status": {"phase": "Pending"}})");
}

inline Json config_map(const std::string& name, const std::string& value) {
  Json made = object("v1", "ConfigMap", name);
  made["data"]["key"] = value;
  return made;
}

/// A patch of a pod's status.
inline Json running_at(const std::string& ip, const std::string& ready = "True") {
  return json(R"({"status": {"phase": "Running", "podIPs": [{"$patch": "replace"}, {"ip": ")" + ip +
              R"("}], "conditions": [{"type": "Ready", "status": ")" + ready + R"("}]}})");
}

inline Json ended(const std::string& uid) {
  return json(R"({"gracePeriodSeconds": 0, "preconditions": {"uid": ")" + uid + R"("}})");
}

inline Json token_request(const std::string& pod_name, const std::string& uid) {
  Json request = json(R"({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest",
    "spec": {"expirationSeconds": 3607, "boundObjectRef": {"apiVersion": "v1", "kind": "Pod"}}})");
  request["spec"]["boundObjectRef"]["name"] = pod_name;
  request["spec"]["boundObjectRef"]["uid"] = uid;
  return request;
}

inline edge::ObjectId id_of(const Json& made) {
  return {find_builtin_resource(made["apiVersion"].string_or(), made["kind"].string_or())->name(),
          std::string(made["metadata"]["namespace"].string_or()),
          std::string(made["metadata"]["name"].string_or())};
}

}  // namespace keelson::test::agent
