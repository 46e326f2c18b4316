// Keelson's side of the cache benchmark: cache-informer pods|workloads|workload-metadata.

#include <future>
#include <iostream>

#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>
#include <keelson/core/log.h>
#include <keelson/core/signals.h>

#include "fleet.h"

int main(int argc, char** argv) {
  using namespace keelson;
  const std::string_view what = argc == 2 ? argv[1] : "";
  const StopOnSignal signals;

  // Only the log tells when a relist has ended.
  std::promise<const Informer*> made;
  log::set_level(log::Level::debug);
  log::set_sink([cache = made.get_future().share()](const log::Record& record) {
    std::cout << log::render(record) << '\n';
    if (record.message == "listed") std::cout << " objects=" << cache.get()->size() << " \n";
    std::cout << std::flush;
  });

  const auto client = Client::from_environment();
  if (!client) {
    std::cerr << "cache-informer: " << client.error().text() << '\n';
    return 1;
  }
  const Resource resource = what == "pods" ? core::v1::Pod::resource() : bench::workloads();
  Cache<> cache(*client, resource, {.metadata_only = what == "workload-metadata"});
  made.set_value(&cache);

  // Every object and event is followed all the way to a handler.
  int changes = 0;
  const auto count = [&](const Object& before, const Object& after) {
    if (before.resource_version() == after.resource_version()) return;
    if (++changes % 100 == 0) std::cout << "changes=" << changes << " \n" << std::flush;
  };
  const Subscription subscription =
      cache.subscribe({.added = [](const Object&) {}, .updated = count});
  Clock::system().sleep_for(Duration::max(), signals.token());
}
