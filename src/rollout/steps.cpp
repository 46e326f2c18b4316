#include "steps.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <keelson/core/hash.h>

#include "births.h"
#include "claims.h"
#include "names.h"
#include "recovery.h"
#include "writes.h"

namespace keelson::rollout {

Result<> Steps::announce(const Plan& plan) {
  for (std::size_t index = 0; index < survey_.shards.size(); ++index) {
    const ShardSurvey& shard = survey_.shards[index];
    for (const Shared<WorkerFacts>& worker : shard.vacant) {
      KEELSON_TRY(retire(worker, survey_.group.shards[index].has_disks));
    }
    if (shard.recalled) continue;
    for (const Member& member : shard.members) {
      member.for_each_part([this](const Part& part) {
        if (!part.pod || !part.worker || !part.pod->terminating) return;
        pass_.memory.departed.insert(part.worker->uid);
      });
    }
  }
  for (const Shared<PodFacts>& pod : survey_.in_doubt) {
    write_to(*pod, Errand::update, writes::fence_pod(*pod));
  }
  for (const Step& step : plan.steps) announce(step);
  for (const ShardSurvey& shard : survey_.shards) {
    for (const Chore& chore : shard.chores) run(chore);
  }
  return {};
}

Result<> Steps::retire(const Shared<WorkerFacts>& worker, bool has_disk) {
  if (!changes_.allows(Errand::remove, worker.get()) || pass_.memory.recording) return {};
  // A pod that vanished without terminating may only have lost its label, to be looked at in peace.
  Propagation propagation = Propagation::background;
  if (pass_.memory.departed.erase(worker->uid) == 0) {
    const auto pod =
        pass_.client.get(core::v1::Pod::resource(),
                         {worker->key.ns, pod_name(worker->key.name, worker->uid)}, {}, pass_.stop);
    if (!pod && pod.error().code != Code::not_found) return fail(pod.error());
    // The worker then reserves the disk. No watch shows when that pod goes.
    if (pod && has_disk) {
      pass_.memory.timers.wake_in(std::chrono::seconds(5));
      return {};
    }
    if (pod) propagation = Propagation::orphan;
  }
  // Only a ledger that is still the latest proves that nobody is about to give it a pod.
  rests_on_ledger_ = true;
  changes_
      .add(Errand::remove, writes::delete_by_uid(worker_nodes(), *worker, propagation),
           worker.get(), pass_.on_deleted(worker))
      ->after_ledger = true;
  return {};
}

bool Steps::is_busy(const PodFacts& pod) {
  if (!pass_.memory.outbox.may_change(pod)) return false;
  Reactions& reactions = pass_.memory.reactions;
  reactions.postpone(pod.uid, reactions.causes(pod.uid, std::array{&pod}));
  return true;
}

Dispatch* Steps::write_to(const PodFacts& pod, const Purpose& purpose, Write write,
                          Batch::Handler handler) {
  if (is_busy(pod) || !written_.insert(&pod).second) return nullptr;
  Dispatch* sent = changes_.add(purpose, std::move(write), &pod, std::move(handler));
  if (sent != nullptr) sent->causes = pass_.memory.reactions.causes(pod.uid, std::array{&pod});
  return sent;
}

std::vector<Instant> Steps::causes_in(const ShardSurvey& shard) const {
  return pass_.memory.reactions.causes(shard.spec->key, shard.holdings->pods);
}

bool Steps::can_announce(const ShardSurvey& shard) {
  Memory& memory = pass_.memory;
  if (announcing_.insert(&shard).second) {
    const auto causes = causes_in(shard);
    if (memory.recording) memory.reactions.postpone(shard.spec->key, causes);
    causes_.insert(causes_.end(), causes.begin(), causes.end());
  }
  return !memory.recording;
}

void Steps::announce(const Step& step) {
  if (step.verb == Verb::create || step.verb == Verb::back_up) return announce_birth(step);
  if (step.verb == Verb::close) return close(step);
  const ShardSurvey& shard = survey_.shards[step.shard];
  const Member& member = shard.members[step.replica];
  if (step.verb == Verb::remove) return remove(member);

  const Gate open = shard.offline.contains(member.template_id) ? Gate::offline : Gate::serving;
  member.for_each_part([&](const Part& part) {
    const PodFacts& pod = *part.pod;
    if (is_busy(pod)) return;
    if (step.verb == Verb::update) {
      update(pod, shard.forms[step.form]);
    } else if (pod.stage != Stage::open) {
      write_to(pod, Errand::gate, writes::set_gate(pod, open, pass_.memory.timers.wall()));
    }
  });
}

void Steps::close(const Step& step) {
  const ShardSurvey& shard = survey_.shards[step.shard];
  const Member& member = shard.members[step.replica];
  const Replica& replica = survey_.group.shards[step.shard].replicas[step.replica];
  Ledger& ledger = survey_.ledger;
  // The plan counts the pods in doubt as serving, which they may not be for long.
  if (!survey_.in_doubt.empty() || ledger.closing.size() >= Ledger::max_intents) return;
  Reserve& reserve = pass_.memory.reserve;
  // The others come with a notice, which is told once the ledger has landed.
  bool covered = replica.fate == Fate::stays && !replica.unfit;
  member.for_each_part([&](const Part& part) {
    covered =
        covered && (part.pod->stage != Stage::open || reserve.covers(*part.pod, pass_.stored));
  });
  if (!covered && !can_announce(shard)) return;

  const std::size_t before = ledger.closing.size();
  member.for_each_part([&](const Part& part) {
    const PodFacts& pod = *part.pod;
    if (pod.stage != Stage::open || is_busy(pod)) return;
    const bool stays_routed = !shard.spec->conduct.graceful && pod.gate != Gate::offline &&
                              replica.ready && !replica.unfit;
    const Gate gate = stays_routed ? Gate::updating : Gate::draining;
    Dispatch* sent =
        write_to(pod, Errand::gate, writes::set_gate(pod, gate, pass_.memory.timers.wall()));
    if (sent == nullptr) return;
    // Otherwise the request that results from the event is the ledger's.
    sent->causes = covered ? causes_in(shard) : std::vector<Instant>();
    sent->after_ledger = !covered;
    reserve.spend(pod);
    ledger.closing.push_back({pod.uid, pod.version});
    auto closed = std::make_shared<PodFacts>(pod);
    closed->stage = Stage::draining;
    closed->foreseen = true;
    closed_.push_back(std::move(closed));
  });
  if (ledger.closing.size() == before) return;
  rests_on_ledger_ = rests_on_ledger_ || !covered;
  if (replica.fate == Fate::release || replica.fate == Fate::back_up) {
    survey_.notices.push_back(
        {"Releasing", fmt::format("pod {} {}", member.pod->key.name, member.ailment)});
  } else if (replica.unfit && !member.waits_for.empty()) {
    survey_.notices.push_back({"Unhealthy", "pod " + member.waits_for, true});
  }
}

void Steps::remove(const Member& member) {
  Ledger& ledger = survey_.ledger;
  const bool on_record = pass_.memory.spec.recovery.covers_deletions();
  // What is being created can be given up only once it is known how that went.
  if (member.intent != nullptr &&
      (pass_.memory.recording || is_being_born(pass_.memory, *member.intent))) {
    return;
  }
  member.for_each_part([&](const Part& part) {
    if (!part.worker) return;
    if (on_record) ledger.removing.insert(part.worker->uid);
    if (part.pod && !part.pod->terminating) {
      write_to(*part.pod, Errand::remove,
               writes::delete_unchanged(core::v1::Pod::resource(), *part.pod));
    }
  });
  if (member.intent != nullptr) std::erase(ledger.creating, *member.intent);
}

void Steps::update(const PodFacts& pod, const std::string& template_id) {
  if (pod.template_id == template_id) return;
  const auto from = around_.templates.find(pod.template_id);
  const auto to = around_.templates.find(template_id);
  if (from == around_.templates.end() || to == around_.templates.end() ||
      from->second->shape != to->second->shape || to->second->find_part(pod.part) == nullptr) {
    if (pass_.memory.fixed_pods.insert(pod.uid).second) pass_.memory.timers.wake_in({});
    return;
  }
  try_in_place(pod,
               writes::update_pod(pod, *from->second->find_part(pod.part),
                                  *to->second->find_part(pod.part), pass_.memory.timers.wall()));
}

void Steps::try_in_place(const PodFacts& pod, Write write) {
  // A server that doesn't resize has no such subresource.
  const bool is_resize = write.options.subresource == "resize";
  write_to(pod, {Errand::update, is_resize ? "resize/" + pod.template_id : ""}, std::move(write),
           [&memory = pass_.memory, uid = pod.uid, is_resize](const Result<Object>& answer) {
             if (!failed_with(answer, Code::invalid) && !failed_with(answer, Code::forbidden) &&
                 !(is_resize && failed_with(answer, Code::not_found))) {
               return false;
             }
             // A new pod would be refused as well.
             if (exceeds_quota(answer.error())) return false;
             memory.fixed_pods.insert(uid);
             memory.timers.wake_in(Duration::zero());
             return true;
           });
}

void Steps::run(const Chore& chore) {
  const PodFacts& pod = *chore.pod;
  const Time now = pass_.memory.timers.wall();
  if (chore.kind == Chore::Kind::catch_up) return update(pod, chore.template_id);
  if (chore.kind == Chore::Kind::resize) return try_in_place(pod, writes::resize_pod(pod));
  if (chore.kind == Chore::Kind::details) {
    write_to(pod, {Errand::update, "details"}, writes::set_details(pod, chore.details));
  } else if (chore.kind == Chore::Kind::promote) {
    write_to(pod, Errand::update, writes::promote(core::v1::Pod::resource(), pod));
  } else {
    const Gate gate = chore.kind == Chore::Kind::publish ? Gate::serving : Gate::offline;
    write_to(pod, Errand::gate, writes::set_gate(pod, gate, now));
  }
}

// A name that is taken after all only costs its intent: the survey finds the worker occupied.
void Steps::announce_birth(const Step& step) {
  const ShardSurvey& shard = survey_.shards[step.shard];
  Ledger& ledger = survey_.ledger;
  // Intents that the server keeps refusing must not use up every other shard's turn.
  const auto alike = [&](const Ledger::Creating& intent) {
    return intent.shard == shard.spec->key && intent.template_id == shard.forms[step.form];
  };
  if (ledger.creating.size() >= Ledger::max_intents &&
      (pass_.memory.refusals.empty() || std::ranges::any_of(ledger.creating, alike))) {
    return;
  }

  if (!can_announce(shard)) return;

  Ordinals& ordinals =
      ordinals_.try_emplace(step.shard, survey_.group.shards[step.shard], shard.size).first->second;
  const auto entropy =
      hash64(fmt::format("{}/{}/{}", pass_.root->uid, pass_.root->version, ++born_));
  Ledger::Creating intent{shard.spec->key, worker_name(shard.spec->set_name, entropy),
                          shard.forms[step.form]};
  if (step.verb == Verb::create) {
    intent.ordinal = ordinals.for_new(step.form);
    intent.avoid = node_to_avoid(ledger, intent.shard, intent.ordinal, pass_.memory.timers.wall());
    ledger.creating.push_back(std::move(intent));
    return;
  }

  const Member& original = shard.members[step.replica];
  const PodFacts& pod = *original.pod;
  intent.ordinal = ordinals.for_backup(step.replica);
  intent.backs_up = pod.key.name;
  intent.backs_up_uid = pod.uid;
  intent.avoid = original.ailing_node;
  // It keeps the name of its replica, unless an earlier worker of that name is still about.
  const std::string name = backup_name(without_part(pod.worker, pod.part));
  const auto left_over = [&](const Shared<PodFacts>& other) {
    return without_part(other->worker, other->part) == name;
  };
  if (!find_worker(*shard.holdings, part_name(name, pod.part)) &&
      std::ranges::none_of(shard.holdings->pods, left_over)) {
    intent.worker = name;
  }
  survey_.notices.push_back(
      {"BackingUp",
       fmt::format("pod {} {}, so {} takes its place", pod.key.name,
                   original.ailment.empty() ? "has no ordinal of its own" : original.ailment,
                   intent.worker)});
  ledger.creating.push_back(std::move(intent));
}

bool Steps::need_ledger() const {
  const Ledger& ledger = survey_.ledger;
  return rests_on_ledger_ || ledger.must_replace(pass_.stored) ||
         ledger.has_new_births(pass_.stored);
}

Result<> Steps::take() {
  KEELSON_TRY(changes_.post());
  for (Shared<PodFacts>& pod : closed_) {
    pass_.memory.knowledge.touch(pod->family);
    pass_.memory.closing.emplace(pod->family, std::move(pod));
  }
  KEELSON_TRY(maintain_claims(pass_, survey_, around_.templates));
  return give_birth(pass_, survey_, around_.templates);
}

}  // namespace keelson::rollout
