// Takes a ShardGroup through its life from C++: `rollout-api [NAMESPACE]`. `keelson run` must be
// running.

#include <iostream>

#include <keelson/client/wait.h>
#include <keelson/rollout/api.h>
#include <keelson/rollout/progress.h>

using keelson::Result;
namespace core = keelson::core::v1;
namespace rollout = keelson::rollout;
using namespace keelson::rollout::v1;

constexpr std::chrono::minutes patience{2};

ShardGroupBuilder index_group(std::string_view image) {
  const auto pod = core::PodTemplateSpecBuilder().spec(
      core::PodSpecBuilder().add_containers(core::ContainerBuilder().name("main").image(image)));
  const auto shard =
      ShardTemplateBuilder().shard_spec(ShardSpecBuilder().replicas(2).template_(pod));
  return ShardGroupBuilder("index").spec(ShardGroupSpecBuilder()
                                             .latest_percent(100)
                                             .max_unavailable("50%")
                                             .min_ready_seconds(0)
                                             .drain_delay_seconds(0)
                                             .shard_templates({{"a", shard}, {"b", shard}}));
}

Result<> roll_out(const keelson::Api<ShardGroup>& groups, std::string_view image) {
  KEELSON_TRY(groups.apply(index_group(image)));
  const auto stopped = [](const ShardGroup& group) {
    const auto progress = rollout::Progress::of(group);
    return progress && progress->outcome != rollout::Progress::Outcome::pending;
  };
  const ShardGroup group = KEELSON_TRY(keelson::wait_until(groups, "index", stopped, patience));
  const auto progress = KEELSON_TRY(rollout::Progress::of(group));
  if (progress.outcome == rollout::Progress::Outcome::failed) {
    return keelson::fail(keelson::Code::unknown, progress.message);
  }
  std::cout << group.status().ready_replicas().value_or(0) << " replicas run " << image << '\n';
  return {};
}

Result<> run(const std::string& ns) {
  const auto client = KEELSON_TRY(keelson::Client::from_environment({.ns = ns}));
  const auto groups = client.api<ShardGroup>(client.config().ns);
  KEELSON_TRY(roll_out(groups, "index:1"));
  KEELSON_TRY(roll_out(groups, "index:2"));

  const ShardGroup group = KEELSON_TRY(groups.get("index"));
  const auto workers = KEELSON_TRY(rollout::workers_of(client, group));
  for (const WorkerNode& worker : workers) {
    const auto publishers = KEELSON_TRY(rollout::publishers_of(client, worker));
    std::cout << worker.name() << " has " << publishers.size() << " publishers\n";
  }

  // All at once: the controller takes them one after the other, as the budget allows.
  for (const Result<>& asked : rollout::release_each(client, workers)) KEELSON_TRY(asked);
  for (const WorkerNode& worker : workers) {
    KEELSON_TRY(keelson::wait_until_deleted(client.api<WorkerNode>(groups.ns()), worker, patience));
  }
  std::cout << "replaced " << workers.size() << " workers\n";

  return groups.remove("index");
}

int main(int argc, char** argv) {
  const Result<> outcome = run(argc > 1 ? argv[1] : "");
  if (!outcome) std::cerr << "rollout-api: " << outcome.error().text() << '\n';
  return outcome ? 0 : 1;
}
