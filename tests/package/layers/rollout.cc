#include <keelson/rollout/controller.h>

int main() {
  const auto client = keelson::Client::from_environment().value();
  keelson::rollout::install(client).value();
  keelson::Manager manager(client);
  keelson::rollout::add_controllers(manager);
  return keelson::rollout::check_installed(client) ? 0 : 1;
}
