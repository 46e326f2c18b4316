#include <algorithm>
#include <list>

#include <keelson/core/log.h>
#include <keelson/sync/mirror.h>

#include "engine/cluster_run.h"

namespace keelson::sync {

void report_cluster_up(const Metrics& metrics, const std::string& cluster, bool up) {
  metrics
      .gauge("keelson_sync_cluster_up", "Whether this process writes the cluster and can reach it",
             {{"cluster", cluster}})
      .set(up ? 1 : 0);
}

struct Mirror::State {
  State(Store& to, MirrorOptions given)
      : store(to), options(std::move(given)), pipeline(store, options) {}

  void trim(const std::stop_token& stop) {
    if (!options.retention.age && !options.retention.bytes) return;
    Result<bool> more = true;
    while (more && *more && !stop.stop_requested()) more = store.trim(options.retention);
    if (!more) log::warn("can't trim history", {{"error", more.error().text()}});
  }

  void refresh_gauges(const std::vector<ClusterState>& states) {
    // Series are never removed, so those of kinds that we no longer write must fall to zero.
    std::map<std::pair<std::string, Metrics::Labels>, Gauge> fresh;
    const auto set = [&](const char* name, const char* help, const Metrics::Labels& labels,
                         double value) {
      const Gauge gauge = options.metrics.gauge(name, help, labels);
      gauge.set(value);
      fresh.emplace(std::pair(name, labels), gauge);
    };
    const std::lock_guard lock(gauges_mutex);
    for (const ClusterState& cluster : states) {
      report_cluster_up(options.metrics, cluster.id, cluster.state == "running");
      for (const KindState& kind : cluster.kinds) {
        const Metrics::Labels labels{{"cluster", cluster.id}, {"kind", kind.progress.kind}};
        set("keelson_sync_lag_seconds", "Time since the store last had all of a kind's changes",
            labels, std::chrono::duration<double>(kind.lag).count());
        set("keelson_sync_pending_changes", "Changes that were read and are not yet written",
            labels, static_cast<double>(kind.progress.pending));
        set("keelson_sync_kind_failing", "Whether reading or writing a kind fails", labels,
            kind.progress.state == "failed" ? 1 : 0);
      }
    }
    for (const auto& [series, gauge] : gauges) {
      if (!fresh.contains(series)) gauge.set(0);
    }
    gauges = std::move(fresh);
  }

  Store& store;
  MirrorOptions options;
  engine::Pipeline pipeline;
  std::list<engine::ClusterRun> clusters;
  std::mutex gauges_mutex;
  std::map<std::pair<std::string, Metrics::Labels>, Gauge> gauges;
};

Mirror::Mirror(Store& store, MirrorOptions options)
    : state_(std::make_unique<State>(store, std::move(options))) {}

Mirror::~Mirror() = default;

void Mirror::add(std::string cluster, std::vector<std::shared_ptr<Source>> sources) {
  state_->clusters.emplace_back(state_->store, state_->pipeline, state_->options,
                                std::move(cluster), std::move(sources));
}

Result<> Mirror::run(const std::stop_token& stop) {
  const MirrorOptions& options = state_->options;
  const auto scraping = options.metrics.before_scrape([this] { state_->refresh_gauges(state()); });
  std::vector<Result<>> outcomes(state_->clusters.size());
  {
    const std::jthread trimmer([&](const std::stop_token& done) {
      while (options.clock->sleep_for(options.trim_interval, done)) state_->trim(done);
    });
    std::vector<std::jthread> threads;
    for (engine::ClusterRun& cluster : state_->clusters) {
      threads.emplace_back(
          [&cluster, &stop, &outcome = outcomes[threads.size()]] { outcome = cluster.run(stop); });
    }
  }
  if (stop.stop_requested()) return options.once ? fail(Code::cancelled, "stopped") : Result<>();
  if (options.once) state_->trim(stop);

  Error all;
  auto cluster = state_->clusters.begin();
  for (const Result<>& outcome : outcomes) {
    const std::string id = cluster++->state().id;
    if (outcome) continue;
    all.code = outcome.error().code;
    all.message += (all.message.empty() ? "" : "\n") + ("cluster " + id + ": ");
    all.message += outcome.error().text();
  }
  return all.message.empty() ? Result<>() : fail(all);
}

std::vector<ClusterState> Mirror::state() const {
  std::vector<ClusterState> states;
  for (const engine::ClusterRun& cluster : state_->clusters) states.push_back(cluster.state());
  return states;
}

}  // namespace keelson::sync
