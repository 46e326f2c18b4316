#include "recovery.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "diagnosis.h"
#include "plan/course.h"

namespace keelson::rollout {
namespace {

using Strategy = RecoveryPolicy::Strategy;

constexpr std::chrono::minutes node_avoided_for{10};
// A node that has no room for a resize may soon have, as other pods shrink or leave.
constexpr std::chrono::seconds resize_patience{30};

struct Ailment {
  enum class Kind {
    none,
    evicted,  ///< Someone has asked that it go, which no strategy or quota overrules.
    reclaimed,
    broken,
    dead,
  };

  Kind kind = Kind::none;
  std::string why;
  bool goes_first = false;
  const Part* part = nullptr;
};
using Kind = Ailment::Kind;

class Judge {
 public:
  Judge(Survey& survey, const Spec& spec, const Ledger& stored, const Surroundings& around,
        Timers& timers)
      : survey_(survey),
        found_(survey.shards.back()),
        replicas_(survey.group.shards.back().replicas),
        spec_(spec),
        policy_(spec.recovery),
        stored_(stored),
        around_(around),
        timers_(timers) {
    for (const Ledger::Recovery& entry : stored.recoveries) {
      if (entry.shard == found_.spec->key) entries_.push_back(entry);
    }
    for (const Replica& replica : replicas_) {
      if (replica.available) proven_.insert(replica.form);
    }
  }

  void run() {
    std::vector<Ailment> ailments(replicas_.size());
    for (std::size_t index = 0; index < ailments.size(); ++index) ailments[index] = diagnose(index);
    pair_backups(ailments);
    for (std::size_t index = 0; index < ailments.size(); ++index) {
      if (ailments[index].kind != Kind::none) treat(index, ailments[index]);
    }
    survey_.ledger.recoveries.insert(survey_.ledger.recoveries.end(), entries_.begin(),
                                     entries_.end());
  }

 private:
  Ailment diagnose(std::size_t index) {
    const Member& member = found_.members[index];
    if (member.intent != nullptr) return {};
    Ailment worst;
    bool removed = false;
    member.for_each_part([&](const Part& part) {
      if (!part.worker) return;
      removed = keep_removing(part) || removed;
      Ailment one = part.alive() ? diagnose_living(part, replicas_[index]) : diagnose_ended(part);
      one.part = &part;
      const bool asked = one.kind == Kind::evicted;
      if (worst.kind != Kind::evicted && (asked || one.kind > worst.kind)) worst = std::move(one);
    });
    if (removed && !intact(member)) return {Kind::evicted, "is being removed", true, &member};
    if (worst.kind == Kind::none && !intact(member)) {
      return {policy_.covers_deletions() && member.worker ? Kind::dead : Kind::evicted,
              "has lost a part of its gang", true, &member};
    }
    // A pod that crashes looks well for moments. Only serving clears it.
    if (Ledger::Recovery* entry = entry_of(member); entry != nullptr && worst.kind == Kind::none) {
      if (!replicas_[index].available) return {Kind::broken, "has not recovered", false, &member};
      entry->worker_uid.clear();
    }
    return worst;
  }

  static bool intact(const Member& member) {
    return member.whole && member.alive() && std::ranges::all_of(member.others, &Part::alive);
  }

  bool keep_removing(const Part& part) {
    if (!policy_.covers_deletions()) return false;
    const bool known = stored_.removing.contains(part.worker->uid);
    const bool going = !part.pod ? known
                                 : (known && part.pod->stage != Stage::open) ||
                                       (part.pod->terminating && part.pod->disrupted);
    if (going) survey_.ledger.removing.insert(part.worker->uid);
    return going;
  }

  [[nodiscard]] Ailment diagnose_ended(const Part& part) const {
    const WorkerFacts& worker = *part.worker;
    const bool failed = part.pod && !part.pod->terminating;
    const bool excused = worker.to_delete || worker.releasing || (part.pod && part.pod->disrupted);
    if (excused || (!failed && !policy_.covers_deletions())) {
      return {Kind::evicted, "has ended", true};
    }
    return {Kind::dead, failed ? "has failed" : "was deleted", true};
  }

  Ailment diagnose_living(const Part& part, const Replica& replica) {
    const PodFacts& pod = *part.pod;
    if (part.worker->to_delete) return {Kind::evicted, "is marked toDelete", true};
    if (part.worker->releasing) return {Kind::evicted, "is evicted"};
    if (spec_.manages_drains && around_.cordoned_nodes.contains(pod.node) && can_move(pod)) {
      return {Kind::evicted, "is on the cordoned node " + pod.node};
    }
    if (pod.stage == Stage::starting && !can_finish_update(pod, replica)) {
      return {Kind::evicted, "can't be changed in place", true};
    }
    if (part.dead) return {Kind::dead, "has failed its health checks for lostTimeout"};
    // If no replica of its version has come up while others have, another pod would fare no better.
    const bool suspect_version =
        !proven_.empty() && !proven_.contains(replica.form) && pod.stage == Stage::starting;
    const auto deadline = deadline_of(pod, policy_, !part.failing);
    if (deadline && !suspect_version && timers_.reached(deadline->time)) {
      return {Kind::broken, std::string(deadline->why), pod.node.empty()};
    }
    if (part.worker->reclaim) return {Kind::reclaimed, "is reclaimed"};
    return {};
  }

  [[nodiscard]] bool can_move(const PodFacts& pod) const {
    const auto known = around_.templates.find(pod.template_id);
    const PodTemplate* part =
        known == around_.templates.end() ? nullptr : known->second->find_part(pod.part);
    return !pod.pinned && (part == nullptr || !part->pod["spec"].contains("nodeName"));
  }

  bool can_finish_update(const PodFacts& pod, const Replica& replica) {
    const Restart& restart = *pod.restart;
    if (replica.fixed && (restart.resize == Resize::unsent || !pod.gang.empty())) return false;
    if (restart.resize != Resize::deferred) return restart.resize != Resize::infeasible;
    return !timers_.reached(restart.deferred_since + resize_patience);
  }

  void pair_backups(const std::vector<Ailment>& ailments) {
    std::unordered_map<std::string_view, std::size_t> by_pod;
    for (std::size_t index = 0; index < replicas_.size(); ++index) {
      const Member& member = found_.members[index];
      const std::string_view original = member.intent != nullptr ? member.intent->backs_up
                                        : member.worker          ? member.worker->backs_up
                                                                 : std::string_view();
      if (original.empty() || !is_live(replicas_[index])) continue;
      if (by_pod.empty()) fill_names(by_pod);
      const auto found = by_pod.find(original);
      if (found != by_pod.end() && found->second != index && is_live(replicas_[found->second])) {
        pair(found->second, index, ailments);
      } else if (member.intent == nullptr) {
        member.for_each_part([&](const Part& part) {
          if (part.alive() && part.pod->backup) {
            found_.chores.push_back({Chore::Kind::promote, part.pod});
          }
        });
      }
    }
  }

  void fill_names(std::unordered_map<std::string_view, std::size_t>& by_pod) const {
    for (std::size_t index = 0; index < replicas_.size(); ++index) {
      found_.members[index].for_each_part([&](const Part& part) {
        if (part.pod) by_pod[part.pod->key.name] = index;
      });
    }
  }

  void pair(std::size_t old_index, std::size_t new_index, const std::vector<Ailment>& ailments) {
    Replica& original = replicas_[old_index];
    Replica& backup = replicas_[new_index];
    const Member& heir = found_.members[new_index];
    const bool failed = ailments[new_index].kind != Kind::none;
    // One that only gives its original another ordinal is wanted whatever that one's health.
    const int ordinal = found_.members[old_index].ordinal;
    const bool renumbers = heir.ordinal != ordinal && heir.ordinal < found_.size;
    const bool recovered = original.available && ailments[old_index].kind == Kind::none &&
                           !backup.available && !renumbers;
    if (recovered || (failed && original.ready)) {
      backup.fate = Fate::dropped;
      return;
    }

    bool due = failed || backup.available;
    if (due && !failed && ailments[old_index].kind == Kind::dead) {
      due = timers_.reached(heir.pod->since + spec_.timing.min_ready + policy_.keep_dead);
    }
    original.fate = due ? Fate::dropped : Fate::superseded;
  }

  void treat(std::size_t index, const Ailment& ailment) {
    Replica& replica = replicas_[index];
    Member& member = found_.members[index];
    member.ailment = ailment.why;
    if (ailment.part->pod) member.ailing_node = ailment.part->pod->node;
    if (replica.fate != Fate::stays) return;
    if (const std::string refusal = admit(member, ailment); !refusal.empty()) {
      const Part& part = *ailment.part;
      member.unrecovered = fmt::format(
          "{} {}, and stays: {}",
          part.pod ? "pod " + part.pod->key.name : "the pod of " + part.worker->key.name,
          ailment.why, refusal);
      if (intact(member)) return;
      if (!is_live(replica))
        replica = {.form = replica.form, .stage = Stage::dead, .stoppable = true};
      replica.unfit = replica.fixed = true;
    } else if (intact(member)) {
      const bool first = ailment.goes_first || policy_.strategy == Strategy::direct_release ||
                         (policy_.strategy == Strategy::rebuild_dead && ailment.kind == Kind::dead);
      replica.fate = first ? Fate::release : Fate::back_up;
    } else if (is_live(replica)) {
      replica.fate = Fate::dropped;
    }
  }

  Ledger::Recovery* entry_of(const Member& member) {
    const auto found = std::ranges::find_if(entries_, [&](const Ledger::Recovery& entry) {
      return member.worker && entry.worker_uid == member.worker->uid &&
             entry.template_id == member.template_id;
    });
    return found == entries_.end() ? nullptr : &*found;
  }

  // Gives why it may not be replaced, or nothing.
  std::string admit(const Member& member, const Ailment& ailment) {
    if (ailment.kind == Kind::evicted || !member.worker) return {};
    if (policy_.strategy == Strategy::not_recover) return "recoverStrategy is notRecover";
    if (ailment.kind == Kind::reclaimed || entry_of(member) != nullptr) return {};
    const bool dead = ailment.kind == Kind::dead;
    if (std::string refusal = dead ? check_quota() : ""; !refusal.empty()) return refusal;

    // Only now are old entries dropped, so that time alone causes no write.
    const Time now = std::chrono::floor<std::chrono::seconds>(timers_.wall());
    const Time horizon = now - std::max<Duration>(policy_.window, node_avoided_for);
    for (auto* entries : {&entries_, &survey_.ledger.recoveries}) {
      std::erase_if(*entries, [&](const Ledger::Recovery& entry) { return entry.time < horizon; });
    }
    if (entries_.size() + survey_.ledger.recoveries.size() >= Ledger::max_intents) {
      timers_.wake_in(node_avoided_for);
      return "too many replicas have been replaced lately";
    }
    const Shared<PodFacts>& pod = ailment.part->pod;
    const bool blames_node = pod && !pod->terminating;
    entries_.push_back({found_.spec->key, member.worker->uid, std::string(member.template_id),
                        member.ordinal, blames_node ? pod->node : "", now, dead});
    survey_.notices.push_back(
        {"Recovering", fmt::format("the pod of {} {}", ailment.part->worker->key.name, ailment.why),
         true});
    return {};
  }

  std::string check_quota() {
    if (policy_.quota == 0) return "brokenRecoverQuotaConfig.maxFailedCount is 0";
    const bool at_once = policy_.stated_quota && !found_.spec->pod_template.parts.empty();
    if (!at_once && !policy_.quota) return {};
    const auto counts = [&](const Ledger::Recovery& entry) {
      if (!entry.dead) return false;
      if (!at_once) return entry.time + policy_.window > timers_.wall();
      for (std::size_t index = 0; index < replicas_.size(); ++index) {
        if (found_.members[index].ordinal != entry.ordinal) continue;
        if (replicas_[index].available) return false;
      }
      return entry.ordinal < found_.size;
    };
    const int limit = at_once ? *policy_.stated_quota : *policy_.quota;
    if (std::ranges::count_if(entries_, counts) < limit) return {};
    if (at_once) return fmt::format("{} gangs are being recovered already", limit);
    for (const Ledger::Recovery& entry : entries_) timers_.reached(entry.time + policy_.window);
    return fmt::format("the quota of {} recoveries in {} is spent", limit,
                       format_duration(policy_.window));
  }

  Survey& survey_;
  ShardSurvey& found_;
  std::vector<Replica>& replicas_;
  const Spec& spec_;
  const RecoveryPolicy& policy_;
  const Ledger& stored_;
  const Surroundings& around_;
  Timers& timers_;
  std::vector<Ledger::Recovery> entries_;
  std::set<std::size_t> proven_;  ///< The forms that have an available replica.
};

}  // namespace

void judge_fates(Survey& survey, const Spec& spec, const Ledger& stored, const Surroundings& around,
                 Timers& timers) {
  Judge(survey, spec, stored, around, timers).run();
}

std::string node_to_avoid(const Ledger& ledger, std::string_view shard, int ordinal, Time now) {
  std::string node;
  for (const Ledger::Recovery& entry : ledger.recoveries) {
    if (entry.shard == shard && entry.ordinal == ordinal && entry.time + node_avoided_for > now) {
      node = entry.node;
    }
  }
  return node;
}

}  // namespace keelson::rollout
