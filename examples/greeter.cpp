// Gives each ConfigMap with the label `greet` a pod that says hello, and replaces it if it goes.

#include <keelson/api/core/v1.h>
#include <keelson/runtime/manager.h>
#include <keelson/runtime/owners.h>

using keelson::Json;
using keelson::Next;
using keelson::core::v1::ConfigMap;
using keelson::core::v1::Pod;

int main() {
  const auto client = keelson::Client::from_environment().value();
  keelson::Manager manager(client, {.leader_election = {{.lease = {.name = "greeter"}}}});
  auto& maps = manager.cache<ConfigMap>({.label_selector = "greet"});
  auto& pods = manager.cache<Pod>({.label_selector = "greeter"});

  const auto reconcile = [&](const keelson::Key& key) -> keelson::Result<Next> {
    const ConfigMap map = maps.get(key);
    if (!map || map.metadata().deletion_timestamp() || pods.contains(key)) return Next::done();

    Json pod;
    pod["metadata"]["name"] = key.name;
    pod["metadata"]["labels"]["greeter"] = "true";
    pod["spec"]["restartPolicy"] = "Never";
    pod["spec"]["containers"][0] = Json::object(
        {{"name", "hi"}, {"image", "busybox"}, {"args", Json::array({"echo", "Hello", key.name})}});
    KEELSON_TRY(keelson::set_controller(pod, map));
    KEELSON_TRY(client.api<Pod>(key.ns).create(pod));
    manager.events("greeter").normal(map, "Greeted", "Created pod " + key.name);
    return Next::done();
  };

  manager.controller("greeter").reconciles(maps).owns(pods).run(reconcile);
  return manager.run_until_signal();
}
