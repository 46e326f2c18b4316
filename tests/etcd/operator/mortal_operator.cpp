// The operator for the namespace in its one argument. It dies of SIGKILL as soon as it has taken a
// step, before it can store or announce that. A killer outside would come some steps late.

#include <csignal>
#include <iostream>

#include <keelson/core/log.h>
#include <keelson/etcd/controller.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  keelson::log::set_sink([](const keelson::log::Record& record) {
    std::cerr << keelson::log::render(record, keelson::log::Format::json) + "\n";
    if (record.message == "etcd step done") (void)std::raise(SIGKILL);
  });
  keelson::Manager manager(keelson::Client::from_environment().value(), {.ns = argv[1]});
  keelson::etcd::add_controllers(manager, {.status_interval = std::chrono::seconds(3)});
  return manager.run_until_signal();
}
