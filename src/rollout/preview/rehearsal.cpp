#include "rehearsal.h"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "change.h"
#include "plan/ordinals.h"
#include "plan/planner.h"

namespace keelson::rollout::previewing {
namespace {

// Pods times passes. A rollout of 100,000 pods in 100 steps stays within it.
constexpr std::int64_t most_work = 50'000'000;
// What a pass costs however few pods it has.
constexpr std::int64_t least_work = 100;

class Rehearser {
 public:
  Rehearser(Situation situation, Time now) : state_(std::move(situation)), now_(now) {
    // Waits change when things happen, not what does.
    state_.spec.timing.min_ready = state_.spec.timing.drain_delay = {};
    state_.spec.recovery.keep_dead = {};
    state_.ledger.closing.clear();
    state_.ledger.reserved.clear();
    state_.ledger.creating.clear();
    for (std::size_t index = 0; index < state_.holdings.size(); ++index) {
      const ShardSpec& shard = state_.spec.shards[index];
      if (!shard.retiring) state_.around.templates[shard.pod_template.id] = &shard.pod_template;
      for (Shared<PodFacts>& pod : state_.holdings[index].pods) {
        pod = enrol(index, *pod, pod->terminating ? Origin::leaving : Origin::existing);
      }
    }
  }

  Result<Rehearsal> run(const std::stop_token& stop) && {
    for (std::int64_t work = 0; work < most_work; work += least_work + std::ssize(pods_)) {
      if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
      const bool decided = pass();
      if (let_moments_pass() || decided) continue;
      const bool began_step = std::exchange(acted_, false);
      result_.steps += began_step ? 1 : 0;
      if (!let_pods_start() && !began_step) return std::move(result_);
    }
    return fail(
        Code::limit_exceeded,
        fmt::format("it takes more than {} steps, which is too many to work out for {} pods",
                    result_.steps, pods_.size()));
  }

 private:
  // The holdings share this copy, and so see each change to it.
  Shared<PodFacts> enrol(std::size_t shard, const PodFacts& pod, Origin origin) {
    result_.pods[pod.uid] = {shard, pod.key.name, pod.part, pod.ordinal, origin};
    return pods_[pod.uid] = std::make_shared<PodFacts>(pod);
  }

  // Whether there was anything to do.
  bool pass() {
    for (Holdings& shard : state_.holdings) {
      std::ranges::sort(shard.workers, {}, [](const auto& of) -> auto& { return of->key.name; });
      std::ranges::sort(shard.pods, {}, [](const auto& of) -> auto& { return of->key.name; });
    }
    timers_.begin({}, now_);
    Survey found = survey(state_.spec, state_.ledger, state_.holdings, state_.around, timers_);
    const Plan decided = plan(found.group);
    result_.lowest_capacity = std::min(result_.lowest_capacity, decided.capacity);
    result_.floor = decided.floor;

    const bool idle = decided.steps.empty() && std::ranges::all_of(found.shards, [](auto& shard) {
                        return shard.chores.empty() && shard.vacant.empty();
                      });
    result_.shards.clear();
    for (std::size_t index = 0; index < found.shards.size() && idle; ++index) {
      result_.shards.push_back(ShardReport::of(found, decided, index));
    }
    std::map<std::size_t, Ordinals> ordinals;
    for (const Step& step : decided.steps) {
      const ShardSurvey& shard = found.shards[step.shard];
      if (step.verb == Verb::create || step.verb == Verb::back_up) {
        const Shard& model = found.group.shards[step.shard];
        give_birth(step, shard, ordinals.try_emplace(step.shard, model, shard.size).first->second);
      } else {
        take(step, shard, found.group.shards[step.shard].replicas[step.replica], found.ledger);
      }
    }
    for (std::size_t index = 0; index < found.shards.size(); ++index) {
      for (const Chore& chore : found.shards[index].chores) attend_to(chore);
      const std::set vacant(found.shards[index].vacant.begin(), found.shards[index].vacant.end());
      std::erase_if(state_.holdings[index].workers, [&](auto& of) { return vacant.contains(of); });
    }
    state_.ledger = std::move(found.ledger);
    return !idle;
  }

  void take(const Step& step, const ShardSurvey& shard, const Replica& replica, Ledger& ledger) {
    const Member& member = shard.members[step.replica];
    const bool offline = shard.offline.contains(member.template_id);
    member.for_each_part([&](const Part& part) {
      if (step.verb == Verb::remove && part.worker) ledger.removing.insert(part.worker->uid);
      if (!part.pod) return;
      PodFacts& pod = *pods_.at(part.pod->uid);
      if (step.verb == Verb::update) {
        update(pod, shard.forms[step.form]);
      } else if (step.verb == Verb::remove && !pod.terminating) {
        pod.stage = Stage::leaving;
        pod.terminating = acted_ = result_.pods[pod.uid].removed = true;
      } else if (step.verb == Verb::close && pod.stage == Stage::open) {
        const bool routed = !shard.spec->conduct.graceful && replica.ready;
        set_gate(pod, Stage::draining, routed ? Gate::updating : Gate::draining);
      } else if (step.verb == Verb::open) {
        set_gate(pod, Stage::open, offline ? Gate::offline : Gate::serving);
      }
    });
  }

  void set_gate(PodFacts& pod, Stage stage, Gate gate) const {
    pod.stage = stage;
    pod.gate = gate;
    pod.ready = pod.containers_ready && (gate == Gate::serving || gate == Gate::updating);
    pod.restart = stage == Stage::open ? nullptr : finished_restart_;
  }

  void update(PodFacts& pod, const std::string& id) {
    if (pod.template_id == id) return;
    const auto part_of = [&](std::string_view template_id) -> const PodTemplate* {
      const auto known = state_.around.templates.find(template_id);
      return known == state_.around.templates.end() ? nullptr : known->second->find_part(pod.part);
    };
    const PodTemplate* from = part_of(pod.template_id);
    const PodTemplate* to = part_of(id);
    const Change change =
        from != nullptr && to != nullptr ? change_between(*from, *to) : Change{.replaces = true};
    if (change.replaces) {
      state_.around.fixed_pods.insert(pod.uid);
      return;
    }
    Biography& story = result_.pods[pod.uid];
    story.restarted = story.restarted || change.restarts;
    if (!change.images.empty()) story.changes.insert("image");
    if (change.resizes) story.changes.insert("resources");
    if (from->signature != to->signature) story.changes.insert("signature");
    // Its version label changes in any case.
    if (!change.metadata.empty() || story.changes.empty()) story.changes.insert("metadata");

    pod.template_id = id;
    pod.problem.clear();
    pod.containers_ready = false;
    pod.since = now_;
    set_gate(pod, Stage::starting, pod.gate);
    acted_ = true;
  }

  void give_birth(const Step& step, const ShardSurvey& shard, Ordinals& ordinals) {
    const auto known = state_.around.templates.find(shard.forms[step.form]);
    if (known == state_.around.templates.end()) return;
    const bool backup = step.verb == Verb::back_up;
    const int ordinal = backup ? ordinals.for_backup(step.replica) : ordinals.for_new(step.form);
    const std::string replica = fmt::format("{}-(new-{})", shard.spec->set_name, ++born_);
    for (const PodTemplate& part : known->second->pods()) {
      WorkerFacts worker{};
      worker.uid = worker.key.name = replica + part.part;
      worker.owner_uid = shard.set->uid;
      worker.ours = true;
      worker.ordinal = ordinal;
      worker.template_id = known->first;
      if (backup) worker.backs_up = shard.members[step.replica].pod->key.name;

      PodFacts pod{};
      pod.uid = pod.key.name = pod.worker = pod.owner_uid = worker.uid;
      pod.template_id = known->first;
      pod.part = part.part;
      pod.gang = part.part.empty() ? "" : replica;
      pod.ordinal = ordinal;
      pod.backup = backup;
      pod.created = pod.since = now_;
      pod.restart = finished_restart_;
      Holdings& holdings = state_.holdings[step.shard];
      holdings.pods.push_back(enrol(step.shard, pod, Origin::created));
      holdings.workers.push_back(std::make_shared<const WorkerFacts>(std::move(worker)));
    }
    acted_ = true;
  }

  void attend_to(const Chore& chore) {
    PodFacts& pod = *pods_.at(chore.pod->uid);
    if (chore.kind == Chore::Kind::catch_up) {
      update(pod, chore.template_id);
    } else if (chore.kind == Chore::Kind::resize) {
      pod.restart = finished_restart_;
      result_.pods[pod.uid].changes.insert("resources");
    } else if (chore.kind == Chore::Kind::promote) {
      pod.backup = false;
    } else if (chore.kind == Chore::Kind::details) {
      pod.details = chore.details.empty() ? "" : chore.details.dump();
      result_.pods[pod.uid].changes.insert("metadata");
    } else if (pod.stage == Stage::open) {
      set_gate(pod, pod.stage, chore.kind == Chore::Kind::publish ? Gate::serving : Gate::offline);
      result_.pods[pod.uid].changes.insert("routing");
    }
  }

  [[nodiscard]] bool is_reachable(const PodFacts& pod) const {
    return !state_.around.unreachable_nodes.contains(pod.node);
  }

  // Kubelets notice gates, and terminating pods go. Whether anything changed.
  bool let_moments_pass() {
    bool changed = false;
    for (Holdings& shard : state_.holdings) {
      const auto gone = [&](const Shared<PodFacts>& pod) {
        return pod->terminating && is_reachable(*pod) && pods_.erase(pod->uid) > 0;
      };
      changed = std::erase_if(shard.pods, gone) > 0 || changed;
    }
    for (const auto& [uid, pod] : pods_) {
      if (pod->stage == Stage::finished) {
        changed = std::exchange(pod->created, {}) != Time() || changed;
      } else if (pod->gate != Gate::none && is_reachable(*pod)) {
        const bool open = pod->gate == Gate::serving || pod->gate == Gate::updating;
        const bool ready = open && pod->containers_ready;
        changed = std::exchange(pod->ready, ready) != ready || changed;
      }
    }
    return changed;
  }

  // A pod that says what keeps it from starting stays as it is. Whether any came up.
  bool let_pods_start() {
    bool changed = false;
    for (const auto& [uid, pod] : pods_) {
      if (pod->stage != Stage::starting || !pod->problem.empty() || !is_reachable(*pod)) continue;
      if (pod->containers_ready && pod->restart == finished_restart_) continue;
      if (pod->restart->resize == Resize::infeasible) continue;
      pod->containers_ready = pod->running = changed = true;
      pod->restart = finished_restart_;
      if (pod->node.empty()) pod->node = "(any)";
      if (pod->ip.empty()) pod->ip = "(any)";
    }
    return changed;
  }

  Situation state_;
  Time now_;
  Timers timers_;
  std::unordered_map<std::string, std::shared_ptr<PodFacts>> pods_;  // By UID.
  std::shared_ptr<const Restart> finished_restart_ = std::make_shared<const Restart>();
  int born_ = 0;
  bool acted_ = false;  // In the step under way.
  Rehearsal result_;
};

}  // namespace

Result<Rehearsal> rehearse(Situation situation, Time now, const std::stop_token& stop) {
  return Rehearser(std::move(situation), now).run(stop);
}

}  // namespace keelson::rollout::previewing
