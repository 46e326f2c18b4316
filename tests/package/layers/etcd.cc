#include <keelson/etcd/controller.h>
#include <keelson/etcd/install.h>

int main() {
  const auto client = keelson::Client::from_environment().value();
  keelson::etcd::install(client).value();
  keelson::Manager manager(client);
  keelson::etcd::add_controllers(manager, {.workers = 2, .job_image = "keelson:1"});
  return keelson::etcd::check_installed(client) ? 0 : 1;
}
