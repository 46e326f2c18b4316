#include "rollout_trial.h"

#include <algorithm>
#include <filesystem>
#include <iostream>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

#include "support/capacity_observer.h"
#include "support/deployment.h"
#include "usage.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;
using sandbox::Component;

const Resource shard_groups{"carbon.taobao.com", "v1", "ShardGroup", "shardgroups"};
const Resource deployments{"apps", "v1", "Deployment", "deployments"};

Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

// Room for twice the pods, however far they surge.
int node_count(const RolloutSettings& settings) {
  return 3 + 2 * settings.shards * settings.replicas / sandbox::NodeOptions::pods_per_node;
}

test::Promise promise_for(const RolloutSettings& settings) {
  test::Promise promise{.max_unavailable = test::percent(settings.max_unavailable),
                        .max_surge = test::percent(settings.max_surge)};
  for (int i = 0; i < settings.shards; ++i)
    promise.shards[fmt::format("s{}", i)] = settings.replicas;
  return promise;
}

/// The same pods either way.
std::vector<Write> deploy_writes(Roller roller, const std::string& ns,
                                 const RolloutSettings& settings, const std::string& image) {
  const test::Promise promise = promise_for(settings);
  Json group;
  group["metadata"]["name"] = "index";
  group["spec"] = Json::object({{"latestPercent", settings.share},
                                {"maxUnavailable", to_json(promise.max_unavailable)},
                                {"maxSurge", to_json(promise.max_surge)},
                                {"minReadySeconds", 0},
                                {"drainDelaySeconds", 0}});
  std::vector<Write> writes;
  for (const auto& [shard, size] : promise.shards) {
    Json deployment = shard_deployment(shard, size, image, promise);
    Json& pod = deployment["spec"]["template"]["spec"];
    if (settings.replace != 0) {
      pod["containers"][0]["env"].push_back(Json::object({{"name", "IMAGE"}, {"value", image}}));
    }
    if (settings.scheduler == 0) {
      pod["nodeName"] = fmt::format("node-{}", 1 + std::ssize(writes) % node_count(settings));
    }
    group["spec"]["shardTemplates"][shard]["shardSpec"] =
        Json::object({{"replicas", size}, {"template", deployment["spec"]["template"]}});
    writes.push_back(Write::apply(deployments, ns, deployment));
  }
  if (roller == Roller::keelson) return {Write::apply(shard_groups, ns, group)};
  return writes;
}

class RolloutBench {
 public:
  RolloutBench(Roller roller, sandbox::Cluster cluster, Client client, std::stop_token stop)
      : roller_(roller),
        cluster_(std::move(cluster)),
        client_(std::move(client)),
        stop_(std::move(stop)) {}

  Result<RolloutTrial> run(const RolloutSettings& settings) {
    if (roller_ == Roller::keelson) KEELSON_TRY(start_keelson());
    // One pod first, so that no start-up is counted.
    const RolloutSettings tiny{
        .shards = 1, .replicas = 1, .settled_seconds = 1, .scheduler = settings.scheduler};
    test::CapacityObserver warm_up(
        client_, {.ns = "kube-public", .shard_label = "shard", .promise = promise_for(tiny)});
    KEELSON_TRY(deploy("kube-public", tiny, "index:1", warm_up));

    const test::Promise promise = promise_for(settings);
    test::CapacityObserver observer(client_,
                                    {.ns = "default", .shard_label = "shard", .promise = promise});
    RolloutTrial trial;
    std::cerr << "  creating\n";
    RolloutSettings whole = settings;
    whole.share = 100;
    trial.create = KEELSON_TRY(deploy("default", whole, "index:1", observer));
    observer.start_over();
    const std::size_t pods = observer.report().uids.size();
    std::cerr << "  rolling\n";
    trial.roll = KEELSON_TRY(deploy("default", settings, "index:2", observer));

    const sandbox::AuditLog log = cluster_.audit_log().from_now();
    KEELSON_TRY(pause(std::chrono::seconds(settings.settled_seconds)));
    trial.settled_writes = KEELSON_TRY(log.count(controller_writes()));

    const test::CapacityReport report = observer.report();
    trial.lowest_capacity = report.lowest_capacity;
    trial.violations = report.violations.size();
    trial.pods_recreated = report.uids.size() - pods;
    return trial;
  }

 private:
  [[nodiscard]] std::string keelson_log() const { return cluster_.directory() + "/keelson.log"; }

  Result<> start_keelson() {
    const std::filesystem::path self = KEELSON_TRY(this_program());
    Command command{self.parent_path() / "keelson",
                    {"install"},
                    {{"KUBECONFIG", cluster_.kubeconfig(sandbox::users::keelson)}}};
    const Output installed = KEELSON_TRY(run_process(command, {}, stop_));
    if (!installed.status.ok()) return fail(Code::unknown, "keelson install: " + installed.err);
    command.arguments = {"run", "--controllers", "rollout", "--address", "127.0.0.1:0"};
    keelson_ = KEELSON_TRY(Process::start(command, keelson_log()));
    for (int attempt = 0; attempt < 600; ++attempt) {
      KEELSON_TRY(pause(100ms));
      const std::string said = read_file(keelson_log()).value_or("");
      constexpr std::string_view origin = "http://127.0.0.1:";
      const std::size_t start = said.find(origin);
      if (start == std::string::npos) continue;
      const std::size_t end = said.find_first_not_of("0123456789", start + origin.size());
      metrics_url_ = said.substr(start, end - start) + "/metrics";
      return {};
    }
    return fail(Code::timeout, "keelson run has not said where it serves its metrics");
  }

  [[nodiscard]] sandbox::WriteFilter controller_writes() const {
    return {.user = std::string(keelson_ ? sandbox::users::keelson
                                         : sandbox::users::controller_manager),
            .except_resource = "leases"};
  }

  Result<> pause(Duration duration) {
    if (!Clock::system().sleep_for(duration, stop_)) return fail(Code::cancelled, "interrupted");
    if (keelson_ && !keelson_->running()) {
      return fail(Code::unknown,
                  "keelson run has ended:\n" + read_file(keelson_log()).value_or(""));
    }
    return cluster_.check();
  }

  /// What has been used so far.
  Result<PhaseCost> read_meters() const {
    const int controller = keelson_ ? keelson_->pid() : cluster_.pid(Component::controller_manager);
    const Usage own = KEELSON_TRY(usage_of(controller));
    const Usage server = KEELSON_TRY(usage_of(cluster_.pid(Component::api_server)));
    const Usage storage = KEELSON_TRY(usage_of(cluster_.pid(Component::etcd)));
    PhaseCost used{.controller_cpu = from_seconds(own.cpu),
                   .server_cpu = from_seconds(server.cpu + storage.cpu),
                   .resident = own.resident,
                   .peak = own.peak};
    if (keelson_) {
      used.reactions =
          KEELSON_TRY(scrape_histogram(metrics_url_, "keelson_rollout_reaction_seconds"));
    }
    return used;
  }

  /// Waits until the settings' share of each shard is ready on the image, with no pod to spare.
  template <class Wait>
  static Result<> await_pods(const RolloutSettings& settings, const std::string& image,
                             test::CapacityObserver& observer, const Wait& wait_for) {
    const std::string version = "docker.io/library/" + image;
    if (settings.share == 100) {
      while (!observer.complete(version)) KEELSON_TRY(wait_for(20ms));
      return {};
    }
    const auto has_its_share = [&](const auto& shard) {
      const auto ready = shard.second.find(version);
      return ready != shard.second.end() && ready->second >= settings.rolled_in_shard();
    };
    // A report lists the pods, which is too dear to do until they have moved and settled again.
    for (int poll = 0; poll < 1000 && observer.complete(); ++poll) KEELSON_TRY(wait_for(20ms));
    while (!observer.complete() || !std::ranges::all_of(observer.report().ready, has_its_share)) {
      KEELSON_TRY(wait_for(500ms));
    }
    return {};
  }

  /// The time ends when the pods are as wanted. CPU and writes go on until the controller is quiet.
  Result<PhaseCost> deploy(const std::string& ns, const RolloutSettings& settings,
                           const std::string& image, test::CapacityObserver& observer) {
    const Clock& clock = Clock::system();
    const sandbox::AuditLog log = cluster_.audit_log().from_now();
    const PhaseCost before = KEELSON_TRY(read_meters());
    const Instant started = clock.now();
    const auto wait_for = [&](Duration duration) -> Result<> {
      if (clock.now() - started > 30min) return fail(Code::timeout, "not settled in 30 minutes");
      return pause(duration);
    };

    for (const auto& sent : client_.send_all(deploy_writes(roller_, ns, settings, image))) {
      KEELSON_TRY(sent);
    }
    KEELSON_TRY(await_pods(settings, image, observer, wait_for));
    const Duration time = clock.now() - started;
    for (bool quiet = false; !quiet;) {
      const sandbox::AuditLog latest = log.from_now();
      // Keelson may hold a shard's counts back for five seconds.
      KEELSON_TRY(wait_for(std::chrono::seconds(std::min(settings.settled_seconds, 6))));
      quiet = KEELSON_TRY(latest.count(controller_writes())) == 0;
    }

    PhaseCost cost = KEELSON_TRY(read_meters());
    cost.time = time;
    cost.controller_cpu -= before.controller_cpu;
    cost.server_cpu -= before.server_cpu;
    cost.reactions = cost.reactions.since(before.reactions);
    const sandbox::WriteFilter own = controller_writes();
    for (const auto& write : KEELSON_TRY(log.writes({.except_resource = "leases"}))) {
      ++cost.all_writes;
      ++(own.matches(write) ? cost.writes : cost.others_writes)[write.verb + " " + write.resource];
    }
    return cost;
  }

  Roller roller_;
  sandbox::Cluster cluster_;
  Client client_;
  std::stop_token stop_;
  std::optional<Process> keelson_;
  std::string metrics_url_;
};

}  // namespace

Result<RolloutTrial> run_rollout_trial(Roller roller, const RolloutSettings& settings,
                                       const std::stop_token& stop) {
  auto options = sandbox::ClusterOptions::complete(node_count(settings));
  options.scheduler = settings.scheduler != 0;
  // Keelson needs the controller manager only to collect garbage.
  options.controller_manager = options.scheduler || settings.peer != 0 || settings.replace != 0;
  options.nodes.start_delay = std::chrono::milliseconds(settings.start_delay_ms);
  sandbox::Cluster cluster = KEELSON_TRY(sandbox::Cluster::start(options, stop));
  Client client = KEELSON_TRY(cluster.client());
  return RolloutBench(roller, std::move(cluster), std::move(client), stop).run(settings);
}

}  // namespace keelson::bench
