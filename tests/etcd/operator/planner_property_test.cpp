#include <algorithm>
#include <cstdlib>

#include <gtest/gtest.h>

#include "model.h"
#include "steps.h"

namespace keelson::etcd::plan {
namespace {

// KEELSON_SEEDS=200000 makes a long run.
int seeds() {
  const char* text = std::getenv("KEELSON_SEEDS");
  return text != nullptr ? std::stoi(text) : 1000;
}

void edit_the_spec(Model& model) {
  const int edit = model.pick(0, 9);
  if (edit < 6) {
    model.goal.size = model.pick(1, model.chance(0.2) ? max_members : 5);
    model.goal.learner.reset();
    if (model.goal.size > 1 && model.chance(0.2)) {
      model.goal.learner = model.pick(0, model.goal.size - 1);
    }
    return;
  }
  if (edit == 9 && model.record.epoch != 0) model.goal.peer_tls = true;
  if (edit == 8) ++model.goal.version.patch;
  model.change_build(model.chance(0.25));
}

// These leave every disk as it is.
void disturb(Model& model) {
  const int ordinal = model.pick(0, model.chance(0.7) ? 2 : max_members - 1);
  Model::Place& place = model.at(ordinal);
  const int fault = model.pick(0, 7);
  if (fault <= 2) model.kill(ordinal);
  if (fault == 1 && place.pod) place.pod->facts.deleting = true;
  if (fault == 2 && place.pod) place.pod->facts.finished = true;
  if (fault == 3) place.node_down = true;
  if (fault == 4) place.unseen = true;
  if (fault == 5) place.bloated = true;
  if (fault == 6) model.now += std::chrono::minutes(model.pick(1, 15));
  if (fault == 7 && model.has_quorum()) {
    model.clusters.back().no_space = place.bloated = true;
    if (model.chance(0.3)) model.live_bytes = model.goal.quota_bytes;
  }
}

void destroy_data(Model& model) {
  const int ordinal = model.pick(0, model.chance(0.7) ? 2 : max_members - 1);
  auto& claim = model.at(ordinal).claim;
  if (claim && model.chance(0.4)) {
    claim->facts.deleting = true;
    claim->version = -1;
  } else {
    model.wipe(ordinal);
  }
}

struct Weather {
  bool destructive = false;
  bool restores = false;
};

// Faults, edits and a dying operator for a while, and then calm.
Model weathered(int seed, Weather weather) {
  Model model(static_cast<std::uint64_t>(seed));
  model.goal.size = model.pick(1, 5);
  model.goal.rebuild_from_survivor = model.chance(0.6);
  model.goal.rebuild_from_backup = model.chance(0.4);
  model.goal.rebuild_after = std::chrono::seconds(6);
  if (model.chance(0.7)) model.settle();

  const double rate = model.chance(0.5) ? 0.05 : 0.25;
  for (int round = 0; round < 120; ++round) {
    if (model.chance(0.04)) edit_the_spec(model);
    if (model.chance(rate)) disturb(model);
    if (model.chance(0.2)) model.take_backup();
    if (weather.destructive && model.chance(rate / 5)) destroy_data(model);
    if (!weather.destructive && !weather.restores && model.chance(0.01) && model.has_quorum() &&
        !model.goal.peer_tls) {
      model.forget();
    }
    if (weather.restores && model.chance(0.03)) {
      model.restore = {"r" + std::to_string(round), "a backup", "bucket"};
      if (model.chance(0.3)) model.restore.reset();
    }
    if (model.chance(0.05)) model.jobs_fail = model.chance(0.3);
    for (Model::Place& place : model.places) {
      if (model.chance(0.05)) place.node_down = place.unseen = false;
    }
    model.tick(0.7);
    model.pass({.crash = 0.1, .delay = 0.05});
  }

  for (Model::Place& place : model.places) place.node_down = place.unseen = false;
  model.jobs_fail = false;
  const bool full = model.live_bytes >= model.goal.quota_bytes;
  if (full) model.goal.quota_bytes *= 2;
  if (full || model.build.broken) model.change_build();
  return model;
}

std::string story_of(const Model& model, int seed) {
  std::string story = "seed " + std::to_string(seed) + ", size " + std::to_string(model.goal.size) +
                      ", held by: " + (model.hold ? model.hold->message : "nothing") + ", after";
  for (auto step = model.taken.end() - std::min<std::ptrdiff_t>(std::ssize(model.taken), 25);
       step != model.taken.end(); ++step) {
    story += " " + std::string(step_name(step->kind)) + ":" + std::to_string(step->ordinal);
  }
  return story;
}

TEST(PlannerProperty, while_disks_last_every_write_is_kept_and_the_spec_is_reached) {
  for (int seed = 0; seed < seeds(); ++seed) {
    Model model = weathered(seed, {});
    ASSERT_TRUE(model.settle()) << story_of(model, seed);
    ASSERT_EQ(model.violation, "") << story_of(model, seed);
    ASSERT_TRUE(model.converged()) << story_of(model, seed);
    ASSERT_EQ(model.clusters.size(), 1U) << story_of(model, seed);
    ASSERT_EQ(model.record.activity, Activity::none) << story_of(model, seed);
  }
}

// What is left to a person: a lost quorum without consent or a source to rebuild from, and a member
// that runs on a deleted claim and can't be spared.
bool is_left_to_a_person(const Model& model) {
  // A new cluster whose restore failed doesn't start empty instead.
  if (model.clusters.empty()) return model.hold && model.hold->reason == "AwaitingRestore";
  const bool runs_on_deleted = std::ranges::any_of(model.places, [](const Model::Place& place) {
    return place.pod && place.pod->running && place.claim->facts.deleting;
  });
  const bool has_survivor = std::ranges::any_of(model.record.members, [&](const Member& member) {
    const Slot slot = model.observe().at(member.ordinal);
    return slot.revision > (member.learner ? 1 : 0) && !slot.volume->deleting;
  });
  // A voter that may or may not have been removed could hold the latest writes.
  if (!model.recoverable() &&
      std::ranges::any_of(model.record.members, [&](const KnownMember& member) {
        return member.leaving &&
               std::ranges::count(model.clusters.back().members, member.id, &Member::id) == 0;
      })) {
    return true;
  }
  if (runs_on_deleted) {
    return !model.recoverable() || model.goal.learner.has_value();
  }
  return !model.recoverable() && !model.goal.rebuild_from_backup &&
         !(model.goal.rebuild_from_survivor && has_survivor) && model.hold &&
         model.hold->reason == "QuorumLost";
}

void expect_recovery(Weather weather) {
  int rebuilt = 0;
  int left = 0;
  for (int seed = 0; seed < seeds(); ++seed) {
    Model model = weathered(seed, weather);
    ASSERT_TRUE(model.settle()) << story_of(model, seed);
    ASSERT_EQ(model.violation, "") << story_of(model, seed);
    ASSERT_TRUE(model.converged() || is_left_to_a_person(model)) << story_of(model, seed);
    const bool consent = model.goal.rebuild_from_survivor || model.goal.rebuild_from_backup;
    ASSERT_TRUE(consent || model.record.rebuild.id.empty()) << story_of(model, seed);
    rebuilt += model.record.rebuild.phase == Outcome::Phase::succeeded ? 1 : 0;
    left += model.converged() ? 0 : 1;
  }
  // Or the faults would be too mild to show anything.
  EXPECT_GT(rebuilt, seeds() / 50);
  EXPECT_GT(left, seeds() / 50);
}

TEST(PlannerProperty, lost_disks_are_replaced_and_only_a_hopeless_cluster_is_rebuilt) {
  expect_recovery({.destructive = true});
}

TEST(PlannerProperty, a_restore_that_is_interrupted_or_withdrawn_never_leaves_two_clusters) {
  expect_recovery({.destructive = true, .restores = true});
}

TEST(PlannerProperty, the_model_catches_a_founder_that_is_not_sealed) {
  Model model(1);
  ASSERT_TRUE(model.settle());
  model.at(0).pod->facts.start = Start::found;
  model.wipe(0);
  model.tick();
  EXPECT_EQ(model.violation, "a cluster is founded only once");
}

}  // namespace
}  // namespace keelson::etcd::plan
