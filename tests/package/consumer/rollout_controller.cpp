// Links all of keelson::rollout, and so whatever that needs.

#include <keelson/rollout/controller.h>

int main() {
  const auto client = keelson::Client::from_environment();
  if (!client) return 1;
  keelson::Manager manager(*client);
  keelson::rollout::add_controllers(manager);
  return manager.run_until_signal();
}
