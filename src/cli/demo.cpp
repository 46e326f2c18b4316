#include <array>
#include <filesystem>
#include <memory>
#include <numeric>
#include <span>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include <keelson/core/clock.h>
#include <keelson/core/log.h>
#include <keelson/core/process.h>
#include <keelson/rollout/controller.h>
#include <keelson/sandbox/cluster.h>

#include "commands.h"
#include "demo_meter.h"
#include "progress_display.h"
#include "sandbox.h"

namespace keelson::cli {
namespace {

constexpr std::array demo_sizes{40, 35, 30, 25, 25, 20, 15, 10};

constexpr int demo_floor = 80;
constexpr std::chrono::minutes demo_patience{3};

struct DemoFlags {
  bool keep = false;
  bool exit = false;
  int shards = demo_sizes.size();
};

/// The replicas of each shard.
using DemoShards = std::span<const int>;

std::size_t slow_shard(DemoShards shards) { return std::min<std::size_t>(5, shards.size() - 1); }

Json demo_group(DemoShards shards, std::string_view image) {
  Json group;
  group["metadata"]["name"] = "index";
  group["metadata"]["annotations"]["kubernetes.io/change-cause"] = fmt::format("run {}", image);
  Json& spec = group["spec"] =
      Json::object({{"latestPercent", 100},
                    {"maxUnavailable", fmt::format("{}%", 100 - demo_floor)},
                    {"minReadySeconds", 0},
                    {"drainDelaySeconds", 1}});
  for (std::size_t index = 0; index < shards.size(); ++index) {
    Json& shard = spec["shardTemplates"][fmt::format("s{}", index)]["shardSpec"];
    shard["replicas"] = shards[index];
    shard["template"]["metadata"]["annotations"][sandbox::annotations::start_delay] =
        index == slow_shard(shards) ? "3500ms" : "300ms";
    shard["template"]["spec"]["containers"].push_back(
        Json::object({{"name", "index"}, {"image", image}}));
  }
  return group;
}

// As short as the user can type it from here.
std::string how_to_call(std::string_view name, const std::string& path) {
  std::error_code error;
  const auto on_path = find_program(name);
  if (on_path && std::filesystem::equivalent(*on_path, path, error)) return std::string(name);
  const std::string relative = std::filesystem::proximate(path, error).string();
  if (error || relative.starts_with("..")) return path;
  return relative.find('/') == std::string::npos ? "./" + relative : relative;
}

void say_how_to_carry_on(const Context& context, const sandbox::Cluster& cluster, DemoShards shards,
                         bool keep) {
  std::error_code error;
  const std::string keelson =
      how_to_call("keelson", std::filesystem::read_symlink("/proc/self/exe", error).string());

  std::string text =
      keep ? "\nThe cluster stays up until you press Ctrl-C. Carry on in another terminal:\n\n  " +
                 export_kubeconfig_line(cluster.kubeconfig())
           : fmt::format(
                 "\nThis cluster is now removed. `{} demo --keep` leaves it up, and prints "
                 "the\nKUBECONFIG with which to carry on:\n\n",
                 keelson);
  if (const std::string path = export_kubectl_line(); !path.empty()) text += "  " + path;
  text += fmt::format(
      "  kubectl get shardgroups,rollingsets\n"
      "  kubectl scale rollingset/index.s{1} --replicas=20\n"
      "  {0} rollout undo shardgroup/index\n"
      "  {0} rollout status shardgroup/index\n",
      keelson, shards.size() - 1);
  context.out.write(text);
}

Result<> roll_the_demo(const Context& context, const sandbox::Cluster& cluster, DemoShards shards) {
  const int replicas = std::accumulate(shards.begin(), shards.end(), 0);
  const Client client = KEELSON_TRY(cluster.client());
  const rollout::Target target{rollout::Target::Kind::shard_group, {client.config().ns, "index"}};
  const auto groups = client.with_stop(context.stop).api(target.resource(), target.key.ns);
  const auto heading = [&](const std::string& text) {
    context.out.write("\n" + context.out.paint(Style::bold, text) + "\n\n");
  };

  heading(fmt::format("Creating {} shards with {} replicas on index:1", shards.size(), replicas));
  KEELSON_TRY(groups.apply(demo_group(shards, "index:1")));
  KEELSON_TRY(follow_rollout(context, client, target, {.timeout = demo_patience, .erase = true}));

  std::map<std::string, int> sizes;
  for (const int size : shards) sizes.emplace(fmt::format("index.s{}", sizes.size()), size);
  const auto meter = KEELSON_TRY(DemoMeter::start(client, std::move(sizes), context.stop));
  const sandbox::AuditLog audit = cluster.audit_log().from_now();
  heading(fmt::format("Rolling to index:2. Shard s{} is slow to start, so the others wait for it",
                      slow_shard(shards)));
  const Instant began = Clock::system().now();
  KEELSON_TRY(groups.apply(demo_group(shards, "index:2")));
  KEELSON_TRY(follow_rollout(context, client, target, {.timeout = demo_patience}));
  const Duration took = Clock::system().now() - began;

  const DemoMeter::Reading reading = meter->reading();
  const std::size_t writes =
      KEELSON_TRY(audit.count({.user = std::string(sandbox::users::keelson)}));
  context.out.write(
      fmt::format("\nTime              {}\nLowest capacity   {:.4g}% (floor {}%)\n"
                  "Pods recreated    {} of {}\nAPI writes        {} ({:.1f} a replica)\n",
                  format_duration(took), reading.lowest_capacity * 100, demo_floor,
                  reading.pods_created, replicas, writes, static_cast<double>(writes) / replicas));
  return {};
}

Result<> run_demo(const Context& context, const DemoFlags& flags) {
  if (flags.keep && flags.exit) return usage_error("give --keep or --exit, not both");
  if (flags.shards < 2 || std::cmp_greater(flags.shards, demo_sizes.size())) {
    return usage_error(fmt::format("--shards must be from 2 to {}", demo_sizes.size()));
  }
  const DemoShards shards = DemoShards(demo_sizes).last(flags.shards);
  const bool keep =
      flags.keep || (!flags.exit && context.out.interactive && isatty(STDIN_FILENO) == 1);
  log::set_level(log::Level::error);
  context.err.write(
      "Starting etcd, kube-apiserver, kube-controller-manager, kube-scheduler and "
      "simulated nodes...\n");
  const auto cluster =
      KEELSON_TRY(sandbox::Cluster::start(sandbox::ClusterOptions::complete(8), context.stop));
  KEELSON_TRY(rollout::install(KEELSON_TRY(cluster.client()), context.stop));

  Manager manager(KEELSON_TRY(cluster.client(sandbox::users::keelson)));
  rollout::add_controllers(manager);
  const std::jthread controllers([&manager](std::stop_token stop) {
    if (const Result<> ran = manager.run(stop); !ran && !stop.stop_requested()) {
      log::error("the controllers have stopped", {{"error", ran.error().text()}});
    }
  });

  KEELSON_TRY(roll_the_demo(context, cluster, shards));
  say_how_to_carry_on(context, cluster, shards, keep);
  while (keep && Clock::system().sleep_for(std::chrono::seconds(1), context.stop)) {
    KEELSON_TRY(cluster.check());
  }
  return {};
}

}  // namespace

Subcommand demo_command() {
  auto flags = std::make_shared<DemoFlags>();
  return {.name = "demo",
          .summary = "Roll a sharded service on a throw-away local cluster",
          .details =
              "In a terminal the cluster stays up afterwards, until Ctrl-C. Your kubeconfig "
              "is not used.",
          .flags = {{"--keep", "Keep the cluster up until Ctrl-C, even in a pipe", &flags->keep},
                    {"--exit", "Remove the cluster at the end, even in a terminal", &flags->exit},
                    {"--shards", "How many to roll. Fewer suit a small machine", &flags->shards}},
          .run = [flags](const Context& context) { return run_demo(context, *flags); }};
}

}  // namespace keelson::cli
