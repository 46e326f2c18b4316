#include <keelson/api/core/v1.h>
#include <keelson/runtime/manager.h>

int main() {
  keelson::Manager manager(keelson::Client::from_environment().value(),
                           {.leader_election = {{.lease = {.name = "uses-runtime"}}}});
  std::stop_source reconciled;
  manager.controller("first").reconciles<keelson::core::v1::Namespace>().run(
      [&](const keelson::Key& key) -> keelson::Result<keelson::Next> {
        if (key.name == "default") reconciled.request_stop();
        return keelson::Next::done();
      });

  if (!manager.run(reconciled.get_token())) return 1;
  return reconciled.stop_requested() ? 0 : 1;
}
