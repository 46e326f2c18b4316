// Two groups roll without end: `index` in place, and `cache` by replacing its pods.

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include <keelson/api/core/v1.h>

#include "day.h"
#include "image_ledger.h"
#include "support/must.h"
#include "support/pod_facts.h"

namespace keelson::badday {
namespace rollouts {
namespace {

using namespace std::chrono_literals;
using core::v1::Pod;
using test::must;

const Resource shard_groups{"carbon.taobao.com", "v1", "ShardGroup", "shardgroups"};
const std::string ns = "rollouts";

int release_in(std::string_view image) {
  return std::stoi(std::string(image.substr(image.rfind(':') + 1)));
}

/// A group, and what the record has told of its pods.
class Group {
 public:
  Group(std::string name, bool in_place, const std::map<std::string, int>& sizes)
      : name_(std::move(name)),
        in_place_(in_place),
        sizes_(sizes),
        options_{.promise = promise(), .version_label = in_place ? "" : "release"},
        ledger_(options_.promise) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool in_place() const { return in_place_; }
  [[nodiscard]] int releases() const { return release_; }

  /// If the write fails it may have happened, and `publish` must follow until one succeeds.
  void advance() {
    ++release_;
    published_ = false;
  }

  void publish(const Client& client) {
    if (!published_) must(client.api(shard_groups, ns).apply(manifest(), {.force = true}));
    published_ = true;
  }

  [[nodiscard]] bool complete() const {
    const std::lock_guard lock(mutex_);
    const std::string number = std::to_string(release_);
    return ledger_.report().complete(options_.promise,
                                     in_place_ ? "docker.io/library/index:" + number : number);
  }

  void observe(const Change& change) {
    const Pod pod(change.object);
    if (pod.label("group") != name_) return;
    const std::lock_guard lock(mutex_);
    ++changes_;
    const test::PodFacts facts = test::facts_of(pod, options_);
    change.deleted ? ledger_.pod_removed(facts) : ledger_.pod_changed(facts);
    if (in_place_) {
      check_in_place(pod, change.deleted);
    } else if (made_[facts.shard + " on release " + facts.version].insert(facts.uid).second) {
      check_replaced(facts);
    }
  }

  void observe_spec(const Change& change) {
    if (!in_place_ || change.object.name() != name_) return;
    const Json group = must(change.object.json());
    const Json& pod =
        group["spec"]["shardTemplates"][sizes_.begin()->first]["shardSpec"]["template"];
    const std::lock_guard lock(mutex_);
    images_.released(release_in(pod["spec"]["containers"][0]["image"].string_or()));
  }

  void judge(Verdict& verdict) const {
    if (!complete()) verdict.pending.push_back(fmt::format("{} isn't on {}", name_, release_));
    const std::lock_guard lock(mutex_);
    const test::CapacityReport& report = ledger_.report();
    const auto breaches = std::back_inserter(verdict.breaches);
    std::ranges::copy(report.violations, breaches);
    std::ranges::copy(extra_, breaches);
    std::ranges::copy(images_.breaches(), breaches);
    verdict.summary +=
        fmt::format("{}{} had {} releases, {} pod changes and at least {:.0f}% capacity",
                    verdict.summary.empty() ? "" : "; ", name_, release_, changes_,
                    100 * report.lowest_capacity);
    if (in_place_)
      verdict.summary += fmt::format(", and merged {} pods back", images_.steps_back());
  }

 private:
  [[nodiscard]] test::Promise promise() const {
    test::Promise made{.max_unavailable = test::percent(25),
                       .max_surge = test::percent(in_place_ ? 0 : 25)};
    for (const auto& [key, size] : sizes_) made.shards[name_ + "." + key] = size;
    return made;
  }

  [[nodiscard]] Json manifest() const {
    const std::string number = std::to_string(release_);
    Json pod;
    pod["metadata"]["labels"]["group"] = name_;
    pod["spec"]["nodeSelector"][Day::simulated_label] = "true";
    Json container = Json::object({{"name", "main"}, {"image", name_ + ":" + number}});
    if (!in_place_) {
      pod["metadata"]["labels"]["release"] = number;
      container["env"].push_back(Json::object({{"name", "RELEASE"}, {"value", number}}));
    }
    pod["spec"]["containers"].push_back(container);

    Json group;
    group["metadata"]["name"] = name_;
    group["spec"] = Json::object({{"latestPercent", 100},
                                  {"maxUnavailable", "25%"},
                                  {"maxSurge", in_place_ ? "0%" : "25%"},
                                  {"minReadySeconds", 1},
                                  {"drainDelaySeconds", 1}});
    for (const auto& [key, size] : sizes_) {
      group["spec"]["shardTemplates"][key]["shardSpec"] =
          Json::object({{"replicas", size}, {"template", pod}});
    }
    return group;
  }

  void check_in_place(const Pod& pod, bool deleted) {
    const std::string name(pod.name());
    if (deleted || pod.metadata().deletion_timestamp()) {
      extra_.insert(fmt::format("pod {} was deleted, and should change in place", name));
    }
    int restarts = 0;
    for (const auto container : pod.status().container_statuses()) {
      restarts += container.restart_count();
    }
    for (const auto container : pod.spec().containers()) {
      images_.changed(name, release_in(container.image()), restarts);
    }
  }

  void check_replaced(const test::PodFacts& facts) {
    const std::string batch = facts.shard + " on release " + facts.version;
    if (std::cmp_less_equal(made_[batch].size(), options_.promise.shards.at(facts.shard))) return;
    extra_.insert(fmt::format("shard {} got more pods than it has replicas", batch));
  }

  const std::string name_;
  const bool in_place_;
  const std::map<std::string, int> sizes_;
  const test::ObserverOptions options_;
  int release_ = 1;
  bool published_ = false;

  mutable std::mutex mutex_;  // For what follows, which the record's thread writes.
  test::CapacityLedger ledger_;
  int changes_ = 0;
  ImageLedger images_;
  std::map<std::string, std::set<std::string>> made_;  // UIDs, by shard and release.
  std::set<std::string> extra_;                        // Pods that were touched without need.
};

class RolloutJob : public Job {
 public:
  explicit RolloutJob(Day& day) : day_(day) {}

  [[nodiscard]] std::string name() const override { return "rollout"; }

  void start() override {
    day_.make_namespace(ns);
    day_.record().follow(Pod::resource(), ns, [this](const Change& change) {
      for (Group& group : groups_) group.observe(change);
    });
    day_.record().follow(shard_groups, ns, [this](const Change& change) {
      for (Group& group : groups_) group.observe_spec(change);
    });
    for (Group& group : groups_) group.publish(day_.client());
    for (Group& group : groups_)
      await(group.name() + " to start", [&] { return group.complete(); });
  }

  void drive(Random& random, const std::stop_token& stop) override {
    for (Group& group : groups_) {
      // Now and then a release overtakes the one before it.
      const bool overtakes = random() % 40 == 0 && group.in_place();
      if (group.complete() || overtakes) group.advance();
      group.publish(day_.client().with_stop(stop));
    }
    pause(1s, stop);
  }

  Verdict verify() override {
    for (Group& group : groups_) group.publish(day_.client());
    day_.record().catch_up();
    Verdict verdict;
    for (const Group& group : groups_) {
      group.judge(verdict);
      if (group.releases() < 2) verdict.breaches.push_back(group.name() + " never rolled");
      const Json object = must(must(day_.client().api(shard_groups, ns).get(group.name())).json());
      const auto says_complete = [&](const Json& condition) {
        return condition["type"] == "Complete" && condition["status"] == "True" &&
               condition["observedGeneration"] == object["metadata"]["generation"];
      };
      if (std::ranges::none_of(object["status"]["conditions"].items(), says_complete)) {
        verdict.pending.push_back(group.name() + " has the status " + object["status"].dump());
      }
    }
    return verdict;
  }

  Lines plant() override {
    must(day_.client().api<Pod>(ns).remove_all({.label_selector = "rs-version-hash=index.a"},
                                               {.grace_seconds = 0}));
    return {"shard index.a fell to", "capacity fell", "should change in place"};
  }

 private:
  Day& day_;
  std::array<Group, 2> groups_{Group("index", true, {{"a", 4}, {"b", 8}, {"c", 4}}),
                               Group("cache", false, {{"a", 4}, {"b", 4}})};
};

}  // namespace
}  // namespace rollouts

std::unique_ptr<Job> rollout_job(Day& day) { return std::make_unique<rollouts::RolloutJob>(day); }

}  // namespace keelson::badday
