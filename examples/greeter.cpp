// Gives each ConfigMap with the label `greet` a pod that says hello, and replaces it if it goes.

#include <keelson/api/core/v1_builders.h>
#include <keelson/runtime/manager.h>

using keelson::Next;
using namespace keelson::core::v1;

int main() {
  const auto client = keelson::Client::from_environment().value();
  keelson::Manager manager(client, {.leader_election = {{.lease = {.name = "greeter"}}}});
  auto& maps = manager.cache<ConfigMap>({.label_selector = "greet"});
  auto& pods = manager.cache<Pod>({.label_selector = "greeter"});

  const auto reconcile = [&](const keelson::Key& key) -> keelson::Result<Next> {
    const ConfigMap map = maps.get(key);
    if (!map || map.metadata().deletion_timestamp() || pods.contains(key)) return Next::done();

    const auto hi = ContainerBuilder().name("hi").image("busybox").args({"echo", "Hi", key.name});
    auto pod = PodBuilder(key.name).label("greeter", "true").controlled_by(map);
    pod.spec(PodSpecBuilder().restart_policy("Never").containers({hi}));
    KEELSON_TRY(client.api<Pod>(key.ns).create(pod));
    manager.events("greeter").normal(map, "Greeted", "Created pod " + key.name);
    return Next::done();
  };

  manager.controller("greeter").reconciles(maps).owns(pods).run(reconcile);
  return manager.run_until_signal();
}
