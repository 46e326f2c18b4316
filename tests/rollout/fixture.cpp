#include "fixture.h"

#include <atomic>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/log.h>
#include <keelson/runtime/conditions.h>

namespace keelson::rollout {
namespace {

using test::must;

test::Budget budget_from(const Json& amount) {
  if (amount.is_int()) return test::replicas(static_cast<int>(amount.int_or()));
  return test::percent(std::stoi(std::string(amount.string_or())));
}

const bool configured = test::use_cluster([] {
  // Controllers in this process would log every write.
  log::set_level(log::Level::error);
  auto options = sandbox::ClusterOptions::complete();
  options.nodes.start_delay = std::chrono::milliseconds(50);
  return options;
}());

}  // namespace

Json group_manifest(const Sizes& sizes, const Json& max_unavailable, const Json& max_surge,
                    const Annotations& annotations) {
  Json group;
  group["metadata"]["name"] = "g";
  group["spec"] = Json::object({{"latestPercent", 100},
                                {"maxUnavailable", max_unavailable},
                                {"maxSurge", max_surge},
                                {"minReadySeconds", 0},
                                {"drainDelaySeconds", 0}});
  for (const auto& [key, size] : sizes) {
    Json& shard = group["spec"]["shardTemplates"][key]["shardSpec"];
    shard["replicas"] = size;
    shard["template"]["spec"]["containers"].push_back(
        Json::object({{"name", "main"}, {"image", "index:1"}}));
    for (const auto& [name, value] : annotations) {
      shard["template"]["metadata"]["annotations"][name] = value;
    }
  }
  return group;
}

void edit_templates(Json& group, const std::function<void(Json&)>& edit) {
  for (auto& [key, shard] : group["spec"]["shardTemplates"].edit_members()) {
    edit(shard["shardSpec"]["template"]);
  }
}

void set_image(Json& group, std::string_view image, std::string_view only_shard) {
  for (auto& [key, shard] : group["spec"]["shardTemplates"].edit_members()) {
    if (!only_shard.empty() && key != only_shard) continue;
    shard["shardSpec"]["template"]["spec"]["containers"].edit_items().front()["image"] = image;
  }
}

std::string full_image(std::string_view image) { return "docker.io/library/" + std::string(image); }

std::map<std::string, int> restarted(std::map<std::string, int> restarts, int times) {
  for (auto& [uid, count] : restarts) count += times;
  return restarts;
}

InProcess::InProcess(const Client& client, const std::string& ns, std::function<Result<>()> guard,
                     Duration watch_delay)
    : manager_(client.with_own_hooks(), {.ns = ns}) {
  if (guard) guard_ = manager_.client().guard_writes(std::move(guard));
  add_controllers(manager_);
  if (watch_delay > Duration::zero()) {
    const auto dawdle = [watch_delay](const Object& object) {
      if (hash64(object.resource_version()) % 4 == 0) Clock::system().sleep_for(watch_delay);
      return 0;
    };
    for (const Resource* kind : {&shard_groups(), &rolling_sets(), &worker_nodes()}) {
      std::ignore = manager_.cache(*kind).project(dawdle);
    }
    std::ignore =
        manager_.cache<core::v1::Pod>({.label_selector = std::string(set_label)}).project(dawdle);
  }
  thread_ = std::jthread([this](std::stop_token stop) { std::ignore = manager_.run(stop); });
}

RolloutTest::RolloutTest() : log_(test::cluster().directory() + "/" + ns() + ".log") {
  static const auto installed = must(install(test::client()));
}

void RolloutTest::TearDown() {
  if (observer) {
    EXPECT_EQ(observer->report().violations, std::vector<std::string>());
  }
  controller.reset();
  if (HasFailure()) {
    std::cout << read_file(log_).value_or("")
              << kubectl({"get", "shardgroups,rollingsets,pods", "-o", "wide"})
              << kubectl({"get", "shardgroups", "-o", "jsonpath={.items[*].status}"}) << '\n';
  }
}

Process RolloutTest::start_controller(std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {"run", "-n", ns()});
  return must(Process::start(test::program("keelson", std::move(flags)), log_));
}

Output RolloutTest::keelson(std::vector<std::string> arguments) const {
  arguments.insert(arguments.end(), {"-n", ns()});
  return must(
      run_process(test::program("keelson", std::move(arguments), sandbox::users::admin), {}));
}

void RolloutTest::deploy(Json manifest) {
  group = std::move(manifest);
  if (!controller) controller = start_controller();
  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  apply();
  if (const auto done = completes_on("index:1"); !done) throw std::runtime_error(done.message());
  observer->start_over();
}

void RolloutTest::apply() {
  must(test::client().api(shard_groups(), ns()).apply(group, {.force = true}));
}

void RolloutTest::roll(std::string_view image) {
  set_image(group, image);
  apply();
}

testing::AssertionResult RolloutTest::reaches(std::string_view reason,
                                              std::string_view target) const {
  Json seen;
  const bool reached = test::eventually([&] {
    const Json object = read(target);
    seen = find_condition(object["status"], "Progressing");
    return seen.get("observedGeneration") == object["metadata"]["generation"] &&
           seen.get("reason") == reason;
  });
  if (reached) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the condition is " << seen.dump();
}

testing::AssertionResult RolloutTest::completes_on(std::string_view image) {
  if (auto reached = reaches("Complete"); !reached) return reached;
  if (observer->report().complete(promise(), full_image(image))) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the status says Complete, but the pods don't";
}

testing::AssertionResult RolloutTest::stays_quiet(std::chrono::milliseconds duration) const {
  static int pokes = 0;
  const sandbox::WriteFilter ours{
      .user = std::string(sandbox::users::keelson), .ns = ns(), .except_resource = "leases"};
  const auto groups = test::client().api(shard_groups(), ns());
  std::vector<sandbox::AuditedWrite> writes;
  const bool quiet = test::eventually([&] {
    const sandbox::AuditLog log = test::cluster().audit_log().from_now();
    const auto none = [&] { return (writes = must(log.writes(ours))).empty(); };
    // A poke among the last writes would make them conflict.
    if (!test::consistently(none, duration / 8)) return false;
    // Something that changes nothing, so that there is a pass to stay quiet in.
    Json poke;
    poke["metadata"]["annotations"]["poke"] = std::to_string(++pokes);
    for (const Object& each : must(groups.list()).items) {
      must(groups.patch(each.name(), Patch::merge(poke)));
    }
    return static_cast<bool>(test::consistently(none, duration - duration / 8));
  });
  if (quiet) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it still writes " << writes.front().resource;
}

testing::AssertionResult RolloutTest::settles() const {
  return stays_quiet(std::chrono::seconds(6));
}

void RolloutTest::await_garbage_collector() {
  // It deletes what has lost its owner. The kinds that own others are all installed before this
  // one.
  const auto jobs = test::client().api(carbon_jobs(), "default");
  must(jobs.create(must(Json::parse(R"({"spec": {}, "metadata": {"name": "probe", "ownerReferences":
    [{"apiVersion": "carbon.taobao.com/v1", "kind": "ShardGroup", "name": "none", "uid": "none"}]}})"))));
  const auto collected = [&] { return failed_with(jobs.get("probe"), Code::not_found); };
  if (!test::eventually(collected, std::chrono::minutes(2))) {
    throw std::runtime_error("the garbage collector doesn't know the kinds");
  }
}

void RolloutTest::create_quota(const std::string& name, const std::string& hard) const {
  kubectl({"create", "quota", name, "--hard=" + hard});
  kubectl({"wait", "quota/" + name, "--for=jsonpath={.status.used}", "--timeout=90s"});
}

void RolloutTest::admit_updates_only_if(std::string_view resource,
                                        std::string_view expression) const {
  kubectl({"apply", "-f", "-"}, fmt::format(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: {0}}}
spec:
  matchConstraints:
    namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {0}}}}}
    resourceRules: [{{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [{1}]}}]
  validations: [{{expression: "{2}"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: {0}}}
spec: {{policyName: {0}, validationActions: [Deny]}}
)",
                                            ns(), resource, expression));
}

Json RolloutTest::read(std::string_view target) const {
  const Target parsed = must(Target::parse(target, ns()));
  const auto object = test::client().get(parsed.resource(), parsed.key);
  return object ? must(object->json()) : Json();
}

Json RolloutTest::condition(std::string_view type, std::string_view target) const {
  return find_condition(read(target).get("status"), type);
}

std::vector<core::v1::Pod> RolloutTest::pods(const std::string& selector) const {
  return must(test::client().api<core::v1::Pod>(ns()).list({.label_selector = selector})).items;
}

int RolloutTest::count(std::string_view image, const std::string& shard) const {
  int found = 0;
  for (const core::v1::Pod& pod : pods(shard.empty() ? "" : "rs-version-hash=g." + shard)) {
    if (pod.spec().containers()[0].image() == image) ++found;
  }
  return found;
}

std::map<std::string, int> RolloutTest::restarts() const {
  std::map<std::string, int> counts;
  for (const core::v1::Pod& pod : pods()) {
    counts[std::string(pod.uid())] = pod.status().container_statuses()[0].restart_count();
  }
  return counts;
}

std::map<int, core::v1::Pod> RolloutTest::by_ordinal(const std::string& shard) const {
  std::map<int, core::v1::Pod> found;
  for (const core::v1::Pod& pod : pods("keelson.dev/shard=" + shard)) {
    if (pod.metadata().deletion_timestamp()) continue;
    found[std::stoi(std::string(pod.label("keelson.dev/ordinal").value_or("-1")))] = pod;
  }
  return found;
}

bool RolloutTest::is_complete() const {
  const Json object = read();
  return object["status"]["observedGeneration"] == object["metadata"]["generation"] &&
         object["status"]["complete"].bool_or();
}

int RolloutTest::limp_until(const std::function<bool()>& done) {
  int lives = 0;
  for (; lives < 400 && !done(); ++lives) {
    std::atomic<int> left = 1 + lives % 9;
    const InProcess life(test::client(sandbox::users::keelson), ns(), [&]() -> Result<> {
      if (left-- > 0) return {};
      return fail(Code::cancelled, "dead");
    });
    EXPECT_TRUE(test::eventually([&] { return left < 0 || done(); }));
  }
  return lives;
}

test::Promise RolloutTest::promise() const {
  const Json& spec = group["spec"];
  test::Promise promised{.max_unavailable = budget_from(spec["maxUnavailable"]),
                         .max_surge = budget_from(spec["maxSurge"])};
  for (const auto& [key, shard] : spec["shardTemplates"].members()) {
    promised.shards["g." + key] = static_cast<int>(shard["shardSpec"]["replicas"].int_or());
  }
  return promised;
}

}  // namespace keelson::rollout
