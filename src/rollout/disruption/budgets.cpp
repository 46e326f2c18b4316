// A PodDisruptionBudget for each RollingSet, which leaves its ready pods for Keelson to move.

#include <algorithm>
#include <limits>
#include <map>

#include <fmt/format.h>

#include <keelson/api/policy/v1.h>

#include "disruption.h"
#include "knowledge.h"
#include "names.h"
#include "writes.h"

namespace keelson::rollout {
namespace disruption {
namespace {

using policy::v1::PodDisruptionBudget;

constexpr std::string_view budget_prefix = "keelson-";

// `maxUnavailable: 0` would need a scale subresource on each pod's owner, and any count that pods
// can reach would let one go during a surge.
Json budget_spec(std::string_view set) {
  Json spec = Json::object({{"minAvailable", std::numeric_limits<std::int32_t>::max()},
                            {"unhealthyPodEvictionPolicy", "AlwaysAllow"}});
  spec["selector"]["matchLabels"][set_label] = label_value(set);
  return spec;
}

bool is_our_budget(const Object& budget) {
  return budget.label(manager_label) == manager_name && budget.name().starts_with(budget_prefix);
}

// Only other people's budgets are looked up by namespace.
std::string rival_family(const Object& budget) {
  return std::string(is_our_budget(budget) ? "" : budget.ns());
}

struct BudgetFacts : Stamp {
  bool ours = false;
  Json spec;
  std::optional<Selector> selector;  // Without one, it selects nothing.

  static BudgetFacts of(const Object& budget) {
    BudgetFacts facts{{.key = budget.key(),
                       .uid = std::string(budget.uid()),
                       .version = version_number(budget.resource_version()),
                       .owner_uid = owner_family(budget)},
                      is_our_budget(budget),
                      budget.json().value_or(Json()).get("spec")};
    if (auto parsed = Selector::from_json(facts.spec.get("selector"))) facts.selector = *parsed;
    return facts;
  }
};

class Budgets {
 public:
  Budgets(Manager& manager, std::shared_ptr<const Feeds> feeds)
      : client_(manager.client()),
        events_(manager.events("keelson-rollout")),
        feeds_(std::move(feeds)),
        budgets_(manager.cache<PodDisruptionBudget>(), rival_family) {}

  [[nodiscard]] Cache<PodDisruptionBudget>& cache() const { return budgets_.cache(); }

  [[nodiscard]] std::vector<Key> sets_of_budget(const Object& budget) const {
    if (!is_our_budget(budget)) return feeds_->sets.cache().keys({budget.ns(), {}});
    return {{std::string(budget.ns()), std::string(budget.name().substr(budget_prefix.size()))}};
  }

  [[nodiscard]] std::vector<Key> set_of_contested(const Object& pod) const {
    for (const auto& rival : budgets_.family(std::string(pod.ns()))) {
      if (!rival->selector ||
          !rival->selector->matches([&](std::string_view key) { return pod.label(key); })) {
        continue;
      }
      const auto set = feeds_->labelled_set(pod.ns(), pod.label(set_label).value_or(""));
      if (set) return {set->key};
    }
    return {};
  }

  Result<Next> reconcile(const Key& key, const std::stop_token& stop) {
    const Shared<Document> set = feeds_->sets.get(key);
    const Key name{key.ns, std::string(budget_prefix) + key.name};
    const Shared<BudgetFacts> budget = budgets_.get(name);
    const bool managed = set && set->spec()["nodeDrains"] != "Unmanaged";
    std::string rival = managed ? rival_of(*set) : "";
    if (managed && budget && !budget->ours) rival = name.name;
    warn_of(key, rival);
    if (budget && !budget->ours) return Next::done();

    std::optional<Write> write;
    if (!managed || !rival.empty()) {
      // One that still has an owner goes with it. An orphan would hold drains for ever.
      if (budget && (set || budget->owner_uid.empty())) {
        write = writes::delete_by_uid(PodDisruptionBudget::resource(), *budget);
      }
    } else if (!set->terminating) {
      write = write_for(*set, name, budget.get());
    }
    if (!write) return Next::done();
    const Result<Object> answer = client_.send(*write, stop);
    // Each of these means that an event is on its way.
    if (answer || failed_with(answer, Code::already_exists) ||
        failed_with(answer, Code::not_found) || failed_with(answer, Code::conflict)) {
      return Next::done();
    }
    const Object object = feeds_->sets.cache().get(key);
    if (object && !stop.stop_requested()) {
      events_.warning(object, "DisruptionBudgetFailed", answer.error().text());
    }
    return fail(answer.error());
  }

 private:
  static std::optional<Write> write_for(const Document& set, const Key& name,
                                        const BudgetFacts* budget) {
    const Json spec = budget_spec(set.key.name);
    const Json owners = writes::owned_by(rolling_sets(), set);
    if (budget == nullptr) {
      const Json metadata = Json::object({{"name", name.name},
                                          {"labels", Json::object({{manager_label, manager_name}})},
                                          {"ownerReferences", owners}});
      return Write::create(PodDisruptionBudget::resource(), name.ns,
                           Json::object({{"metadata", metadata}, {"spec", spec}}));
    }
    if (budget->spec == spec && budget->owner_uid == set.uid) return std::nullopt;
    return Write::patch(PodDisruptionBudget::resource(), name,
                        Patch::json(Json::array({writes::put("/metadata/ownerReferences", owners),
                                                 writes::put("/spec", spec)})));
  }

  // The server answers the eviction of a pod with two budgets by an error, which ends a drain.
  [[nodiscard]] std::string rival_of(const Document& set) const {
    const std::string family = family_of(set.key.ns, set.key.name);
    for (const auto& rival : budgets_.family(set.key.ns)) {
      if (rival->selector &&
          std::ranges::any_of(feeds_->pods.list(set.key.ns, *rival->selector),
                              [&](const auto& pod) { return pod->family == family; })) {
        return rival->key.name;
      }
    }
    return {};
  }

  void warn_of(const Key& key, const std::string& rival) {
    if (rival.empty()) {
      warned_.erase(key);
      return;
    }
    const Object set = feeds_->sets.cache().get(key);
    if (!set || std::exchange(warned_[key], rival) == rival) return;
    events_.warning(set, "OtherDisruptionBudget",
                    fmt::format("PodDisruptionBudget {} takes the place of Keelson's, so evictions "
                                "don't keep to the rollout's budget; delete it, or set nodeDrains "
                                "to Unmanaged",
                                rival));
  }

  const Client& client_;
  EventRecorder& events_;
  std::shared_ptr<const Feeds> feeds_;
  Feed<PodDisruptionBudget, BudgetFacts> budgets_;
  std::map<Key, std::string> warned_;  // The controller has one worker.
};

bool is_relabelled(const Object& before, const Object& after) {
  return !before || !after ||
         !std::ranges::equal(before.metadata().labels(), after.metadata().labels());
}

bool is_edited(const Object& before, const Object& after) {
  return is_relabelled(before, after) || generation_changed(before, after) ||
         owner_family(before) != owner_family(after);
}

}  // namespace
}  // namespace disruption

void add_disruption_budgets(Manager& manager, const std::shared_ptr<const Feeds>& feeds) {
  const auto budgets = std::make_shared<disruption::Budgets>(manager, feeds);
  manager.controller("disruptionbudget")
      .reconciles(feeds->sets.cache(), generation_changed)
      .watches(
          budgets->cache(),
          [budgets](const Object& budget) { return budgets->sets_of_budget(budget); },
          disruption::is_edited)
      .watches(
          feeds->pods.cache(),
          [budgets](const Object& pod) { return budgets->set_of_contested(pod); },
          disruption::is_relabelled)
      .run([budgets](const Key& key, const std::stop_token& stop) {
        return budgets->reconcile(key, stop);
      });
}

}  // namespace keelson::rollout
