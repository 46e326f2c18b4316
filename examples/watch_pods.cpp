// Caches every pod of the cluster in KUBECONFIG, then reports changes of phase until it is stopped.

#include <iostream>

#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>
#include <keelson/core/signals.h>
#include <keelson/core/text.h>

using keelson::core::v1::Pod;

void report(const Pod& before, const Pod& after) {
  if (before.status().phase() == after.status().phase()) return;
  std::cout << after.key() << " is " << keelson::printable(after.status().phase()) << '\n';
}

keelson::Result<> watch_pods(const std::stop_token& stop) {
  keelson::Cache<Pod> pods(KEELSON_TRY(keelson::Client::from_environment()));
  KEELSON_TRY(pods.wait_synced(stop));
  const auto subscription = pods.subscribe({.updated = report});
  std::cout << "synced " << pods.size() << " pods\n";
  keelson::Clock::system().sleep_for(keelson::Duration::max(), stop);
  return {};
}

int main() {
  std::cout << std::unitbuf;
  const keelson::StopOnSignal signals;
  const auto outcome = watch_pods(signals.token());
  if (outcome || signals.token().stop_requested()) return 0;
  std::cerr << "watch-pods: " << outcome.error().text() << '\n';
  return 1;
}
