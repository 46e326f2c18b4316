#include "edge_population.h"

#include <set>

#include <keelson/core/text.h>

#include "etcd.h"
#include "fleet.h"

namespace keelson::bench {
namespace {

constexpr int pods_of_an_edge_app = 25;
constexpr int services_in_a_namespace = 5;

// Lines that look like settings, and compress about as well.
std::string settings_text(const std::string& seed, int lines) {
  std::string text;
  for (int line = 0; line < lines; ++line) {
    const std::string name = "setting-" + std::to_string(line);
    text += name + ": " + digest(seed + name).substr(0, 32) + "\n";
  }
  return text;
}

// The API server reads JSON from etcd too.
Result<> store_json(EtcdWriter& etcd, const std::string& folder, const char* kind, const Key& key,
                    Json object) {
  object["apiVersion"] = "v1";
  object["kind"] = kind;
  object["metadata"] = Json::object({{"name", key.name},
                                     {"namespace", key.ns},
                                     {"uid", digest(key.text()).substr(0, 36)},
                                     {"creationTimestamp", "2024-01-01T00:00:00Z"}});
  return etcd.put("/registry/" + folder + "/" + key.text(), object.dump());
}

Json with_data(const std::string& name, const std::string& value) {
  return Json::object({{"data", Json::object({{name, value}})}});
}

Key of_app(int app, const char* suffix) {
  return {namespace_name(app % fleet_namespaces), "service-" + std::to_string(app) + suffix};
}

Result<> create_services(const Client& client) {
  for (int number = 0; number < fleet_namespaces * services_in_a_namespace; ++number) {
    const Key key = of_app(number, "");
    Json service;
    service["metadata"]["name"] = key.name;
    service["spec"]["selector"]["app.kubernetes.io/name"] = key.name;
    service["spec"]["ports"][0]["port"] = 8080;
    KEELSON_TRY(client.api(*find_builtin_resource("v1", "Service"), key.ns).create(service));
  }
  return {};
}

}  // namespace

std::string edge_node_name(int number) { return "node-" + std::to_string(number); }

Key shared_config_map() { return of_app(0, "-config"); }

Result<> populate(EdgeStage& stage, const EdgeSettings& settings) {
  const int nodes = settings.nodes;
  const int pods = nodes * pods_on_each_node;
  const Fleet fleet =
      KEELSON_TRY(Fleet::prepare(stage.client(), FleetKind::standard, pods, stage.stop()));
  KEELSON_TRY(create_services(stage.client()));
  stage.cluster().kill(sandbox::Component::api_server);
  EtcdWriter etcd =
      KEELSON_TRY(EtcdWriter::connect(stage.cluster().directory() + "/etcd-client:0"));

  std::set<int> apps;
  const auto store_pod = [&](const Identity& who) -> Result<> {
    apps.insert(who.app);
    const Fleet::Entry entry = KEELSON_TRY(fleet.entry(who, 0));
    return etcd.put(entry.key, entry.value);
  };
  for (int number = 0; number < pods && !stage.stop().stop_requested(); ++number) {
    const int app = number < settings.sharing ? 0 : 1 + number / pods_of_an_edge_app;
    KEELSON_TRY(store_pod({number, app, nodes}));
  }
  // A pod's node is its number modulo the count.
  for (int index = 0; index < pods_on_the_large_node; ++index) {
    const int number = nodes + (pods_on_each_node + index) * (nodes + 1);
    KEELSON_TRY(store_pod({number, 1 + index, nodes + 1}));
  }
  for (const int app : apps) {
    const std::string seed = std::to_string(app);
    KEELSON_TRY(store_json(etcd, "configmaps", "ConfigMap", of_app(app, "-config"),
                           with_data("config.yaml", settings_text(seed, 25))));
    KEELSON_TRY(store_json(etcd, "secrets", "Secret", of_app(app, "-database"),
                           with_data("password", base64_encode(digest(seed)))));
  }
  for (int number = 0; number < fleet_namespaces; ++number) {
    KEELSON_TRY(store_json(etcd, "configmaps", "ConfigMap",
                           {namespace_name(number), "kube-root-ca.crt"},
                           with_data("ca.crt", stage.client().config().http.tls.authority)));
  }
  for (int number = 0; number <= nodes; ++number) {
    KEELSON_TRY(store_json(etcd, "minions", "Node", {{}, edge_node_name(number)}, {}));
  }
  KEELSON_TRY(etcd.finish());

  KEELSON_TRY(stage.cluster().restart(sandbox::Component::api_server, stage.stop()));
  // A watch is refused until the server's own cache is full.
  return stage.await("the API server",
                     [&] { return stage.client().watch(fleet.resource(), "none").has_value(); });
}

}  // namespace keelson::bench
