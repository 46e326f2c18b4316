#include "rollout_trial.h"

#include <ctime>
#include <filesystem>
#include <iostream>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

#include "support/capacity_observer.h"
#include "support/deployment.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;
using sandbox::Component;

const Resource shard_groups{"carbon.taobao.com", "v1", "ShardGroup", "shardgroups"};
const Resource deployments{"apps", "v1", "Deployment", "deployments"};

Result<Duration> cpu_time(int pid) {
  clockid_t clock{};
  timespec used{};
  if (pid == 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    return fail(Code::unavailable, "a process that was being measured has ended");
  }
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

test::Promise promise_for(const RolloutSettings& settings) {
  test::Promise promise{.max_unavailable = test::percent(settings.max_unavailable),
                        .max_surge = test::percent(settings.max_surge)};
  for (int i = 0; i < settings.shards; ++i)
    promise.shards[fmt::format("s{}", i)] = settings.replicas;
  return promise;
}

/// The same pods either way.
std::vector<Write> deploy_writes(Roller roller, const std::string& ns, const test::Promise& promise,
                                 const std::string& image) {
  Json group;
  group["metadata"]["name"] = "index";
  group["spec"] = Json::object({{"latestPercent", 100},
                                {"maxUnavailable", to_json(promise.max_unavailable)},
                                {"maxSurge", to_json(promise.max_surge)},
                                {"minReadySeconds", 0},
                                {"drainDelaySeconds", 0}});
  std::vector<Write> writes;
  for (const auto& [shard, size] : promise.shards) {
    const Json deployment = shard_deployment(shard, size, image, promise);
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
    const test::Promise tiny = promise_for({.shards = 1, .replicas = 1});
    KEELSON_TRY(deploy("kube-public", tiny, "index:1",
                       {client_, {.ns = "kube-public", .shard_label = "shard", .promise = tiny}}));

    const test::Promise promise = promise_for(settings);
    test::CapacityObserver observer(client_,
                                    {.ns = "default", .shard_label = "shard", .promise = promise});
    RolloutTrial trial;
    std::cerr << "  creating\n";
    trial.create = KEELSON_TRY(deploy("default", promise, "index:1", observer));
    observer.start_over();
    const std::size_t pods = observer.report().uids.size();
    std::cerr << "  rolling\n";
    trial.roll = KEELSON_TRY(deploy("default", promise, "index:2", observer));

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
    command.arguments = {"run"};
    keelson_ = KEELSON_TRY(Process::start(command, keelson_log()));
    return {};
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

  /// The CPU time so far.
  Result<PhaseCost> read_meters() const {
    const int controller = keelson_ ? keelson_->pid() : cluster_.pid(Component::controller_manager);
    const Duration own = KEELSON_TRY(cpu_time(controller));
    const Duration server = KEELSON_TRY(cpu_time(cluster_.pid(Component::api_server)));
    const Duration storage = KEELSON_TRY(cpu_time(cluster_.pid(Component::etcd)));
    return PhaseCost{.controller_cpu = own, .server_cpu = server + storage};
  }

  /// The time ends when the pods are as wanted. CPU and writes go on until the controller is quiet.
  Result<PhaseCost> deploy(const std::string& ns, const test::Promise& promise,
                           const std::string& image, const test::CapacityObserver& observer) {
    const Clock& clock = Clock::system();
    const sandbox::AuditLog log = cluster_.audit_log().from_now();
    const PhaseCost before = KEELSON_TRY(read_meters());
    const Instant started = clock.now();
    const auto wait_for = [&](Duration duration) -> Result<> {
      if (clock.now() - started > 15min) return fail(Code::timeout, "not settled in 15 minutes");
      return pause(duration);
    };

    for (const auto& sent : client_.send_all(deploy_writes(roller_, ns, promise, image))) {
      KEELSON_TRY(sent);
    }
    while (!observer.complete("docker.io/library/" + image)) KEELSON_TRY(wait_for(20ms));
    const Duration time = clock.now() - started;
    for (bool quiet = false; !quiet;) {
      const sandbox::AuditLog latest = log.from_now();
      KEELSON_TRY(wait_for(2s));
      quiet = KEELSON_TRY(latest.count(controller_writes())) == 0;
    }

    const PhaseCost after = KEELSON_TRY(read_meters());
    PhaseCost cost{time, after.controller_cpu - before.controller_cpu,
                   after.server_cpu - before.server_cpu};
    const sandbox::WriteFilter own = controller_writes();
    for (const auto& write : KEELSON_TRY(log.writes({.except_resource = "leases"}))) {
      ++cost.all_writes;
      if (own.matches(write)) ++cost.writes[write.verb + " " + write.resource];
    }
    return cost;
  }

  Roller roller_;
  sandbox::Cluster cluster_;
  Client client_;
  std::stop_token stop_;
  std::optional<Process> keelson_;
};

}  // namespace

Result<RolloutTrial> run_rollout_trial(Roller roller, const RolloutSettings& settings,
                                       const std::stop_token& stop) {
  // Room for twice the pods, however far they surge.
  auto options = sandbox::ClusterOptions::complete(3 + 2 * settings.shards * settings.replicas /
                                                           sandbox::NodeOptions::pods_per_node);
  options.nodes.start_delay = std::chrono::milliseconds(settings.start_delay_ms);
  sandbox::Cluster cluster = KEELSON_TRY(sandbox::Cluster::start(options, stop));
  Client client = KEELSON_TRY(cluster.client());
  return RolloutBench(roller, std::move(cluster), std::move(client), stop).run(settings);
}

}  // namespace keelson::bench
