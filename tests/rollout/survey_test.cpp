// Rules of recovery that take minutes on a cluster, on made-up facts and times.

#include "rollout/survey.h"

#include <gtest/gtest.h>

#include <keelson/core/yaml.h>

namespace keelson::rollout {
namespace {

using namespace std::chrono_literals;

class Fates : public testing::Test {
 protected:
  void configure(const std::string& settings) {
    Json fields =
        parse_yaml_document("{replicas: 2, minReadySeconds: 0, " + settings + "}").value();
    fields["template"] = parse_yaml_document("{spec: {containers: [{name: m, image: i}]}}").value();
    spec = Spec::of({Target::Kind::rolling_set, {"ns", "s"}}, fields);
    around.templates[template_id()] = &spec.shards.at(0).pod_template;
    around.health = [this](const ShardSpec&, const PodFacts& pod, bool) {
      const auto verdict = health.find(pod.worker);
      return verdict == health.end() ? Health{Health::State::alive, true} : verdict->second;
    };
    holdings.front().set = std::make_shared<Document>(Document{{.uid = "set"}});
  }

  [[nodiscard]] const std::string& template_id() const { return spec.shards.at(0).pod_template.id; }

  /// One that has served since `start`. Add them in the order of their names.
  PodFacts& add(const std::string& name, int ordinal, const std::string& backs_up = {}) {
    WorkerFacts worker{{.key = {"ns", name}, .uid = name, .owner_uid = "set"}, true};
    worker.backs_up = backs_up;
    holdings.front().workers.push_back(std::make_shared<WorkerFacts>(worker));
    auto pod = std::make_shared<PodFacts>(
        PodFacts{{.key = {"ns", name + "-pod"}, .uid = name + "-pod", .owner_uid = name},
                 template_id(),
                 name});
    pod->ordinal = ordinal;
    pod->node = "node";
    pod->stage = Stage::open;
    pod->gate = Gate::serving;
    pod->ready = pod->containers_ready = pod->running = true;
    pod->since = pod->created = start;
    holdings.front().pods.push_back(pod);
    return *pod;
  }

  /// The first replica, so long after `start`.
  Replica first_after(Duration passed) {
    timers.begin(Instant() + passed, start + passed);
    Survey found = survey(spec, ledger, holdings, around, timers);
    const Replica replica = found.group.shards.front().replicas.front();
    ledger = std::move(found.ledger);
    return replica;
  }

  const Time start = Time() + 1'000'000s;
  Spec spec;
  Ledger ledger;
  std::vector<Holdings> holdings{1};
  Surroundings around;
  std::map<std::string, Health> health;
  Timers timers;
};

TEST_F(Fates, a_dead_worker_is_kept_for_the_delay_after_its_backup_took_over) {
  configure("delayDeleteBackupSeconds: 100");
  add("a", 0);
  add("b", 0, "a-pod");
  health["a"] = {Health::State::dead};
  EXPECT_EQ(first_after(99s).fate, Fate::superseded);
  EXPECT_EQ(timers.wake(), 1s);
  EXPECT_EQ(first_after(100s).fate, Fate::dropped);
}

TEST_F(Fates, rebuild_dead_releases_a_dead_worker_first) {
  configure("recoverStrategy: rebuildDead");
  add("a", 0);
  health["a"] = {Health::State::dead};
  EXPECT_EQ(first_after(1s).fate, Fate::release);
}

TEST_F(Fates, the_ready_timeout_runs_from_when_a_failing_pod_left_routing) {
  configure("workerReadyTimeout: 60");
  PodFacts& pod = add("a", 0);
  health["a"] = {Health::State::lost};
  const Replica lost = first_after(24h);
  EXPECT_TRUE(lost.unfit);
  EXPECT_EQ(lost.fate, Fate::stays);

  pod.stage = Stage::draining;
  pod.since = start + 24h;
  EXPECT_EQ(first_after(24h + 60s).fate, Fate::stays);
  EXPECT_EQ(first_after(24h + 61s).fate, Fate::back_up);
}

TEST_F(Fates, the_default_quota_frees_a_place_when_its_window_has_passed) {
  configure("paused: false");
  add("a", 0).stage = Stage::finished;
  ledger.recoveries.assign(5, {.shard = "s", .time = start, .dead = true});
  EXPECT_EQ(first_after(599s).stage, Stage::dead);
  EXPECT_EQ(first_after(601s).stage, Stage::finished);
  EXPECT_EQ(ledger.recoveries.size(), 1);
}

}  // namespace
}  // namespace keelson::rollout
