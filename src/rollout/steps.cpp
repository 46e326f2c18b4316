#include "steps.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>

#include "names.h"
#include "writes.h"

namespace keelson::rollout {

Result<> Steps::announce(const Plan& plan) {
  for (std::size_t index = 0; index < survey_.shards.size(); ++index) {
    const ShardSurvey& shard = survey_.shards[index];
    for (std::size_t member = 0; member < shard.members.size(); ++member) {
      const Member& each = shard.members[member];
      if (each.pod && each.worker && each.pod->terminating)
        pass_.memory.departed.insert(each.worker->uid);
      if (each.pod) continue;
      const std::size_t form = survey_.group.shards[index].replicas[member].form;
      births_.push_back({&shard, &template_of(shard.forms[form]), each.unborn_name, each.worker});
    }
    for (const Shared<WorkerFacts>& worker : shard.vacant) KEELSON_TRY(retire(worker));
  }
  for (const Shared<PodFacts>& pod : survey_.in_doubt) {
    changes_.add(Errand::update, writes::fence_pod(*pod), pod.get());
  }
  for (const Step& step : plan.steps) announce(step);
  return {};
}

Result<> Steps::retire(const Shared<WorkerFacts>& worker) {
  if (!changes_.allows(Errand::remove, worker.get())) return {};
  // A pod that vanished without terminating may only have lost its label, to be looked at in peace.
  Propagation propagation = Propagation::background;
  if (pass_.memory.departed.erase(worker->uid) == 0) {
    const auto pod =
        pass_.client.get(core::v1::Pod::resource(),
                         {worker->key.ns, pod_name(worker->key.name, worker->uid)}, {}, pass_.stop);
    if (!pod && pod.error().code != Code::not_found) return fail(pod.error());
    if (pod) propagation = Propagation::orphan;
  }
  // Only a ledger that is still the latest proves that nobody is about to give it a pod.
  deletes_workers_ = true;
  changes_.add(Errand::remove, writes::delete_by_uid(worker_nodes(), *worker, propagation),
               worker.get(), pass_.on_deleted(worker));
  return {};
}

void Steps::announce(const Step& step) {
  const ShardSurvey& shard = survey_.shards[step.shard];
  Ledger& ledger = survey_.ledger;
  if (step.verb == Verb::create) {
    // Intents that the server keeps refusing must not use up every other shard's turn.
    const auto alike = [&](const Ledger::Creating& intent) {
      return intent.shard == shard.spec->key && intent.template_id == shard.forms[step.form];
    };
    if (ledger.creating.size() < Ledger::max_intents ||
        (!pass_.memory.refusals.empty() && std::ranges::none_of(ledger.creating, alike))) {
      announce_birth(shard, step.form);
    }
    return;
  }
  const Member& member = shard.members[step.replica];
  if (!member.pod) {
    std::erase_if(ledger.creating, [&](const auto& of) { return of.worker == member.unborn_name; });
    std::erase_if(births_, [&](const Birth& birth) { return birth.name == member.unborn_name; });
    return;
  }

  const PodFacts& pod = *member.pod;
  const Time now = pass_.memory.timers.wall();
  if (step.verb == Verb::close) {
    // The plan counts the pods in doubt as serving, which they may not be for long.
    if (!survey_.in_doubt.empty() || ledger.closing.size() >= Ledger::max_intents ||
        !changes_.allows(Errand::gate, &pod)) {
      return;
    }
    ledger.closing.push_back({pod.uid, pod.version});
    changes_.add(Errand::gate, writes::set_gate(pod, Gate::draining, now), &pod);
  } else if (step.verb == Verb::open) {
    changes_.add(Errand::gate, writes::set_gate(pod, Gate::serving, now), &pod);
  } else if (step.verb == Verb::remove) {
    changes_.add(Errand::remove, writes::delete_unchanged(core::v1::Pod::resource(), pod), &pod);
  } else {
    const auto replace_if_refused = [this, &pod](const Result<Object>& answer) {
      if (!failed_with(answer, Code::invalid) && !failed_with(answer, Code::forbidden))
        return false;
      pass_.memory.fixed_pods.insert(pod.uid);
      pass_.memory.timers.wake_in(Duration::zero());
      return true;
    };
    changes_.add(Errand::update,
                 writes::update_pod(pod, template_of(pod.template_id),
                                    template_of(shard.forms[step.form]), now),
                 &pod, replace_if_refused);
  }
}

// A name that is taken after all only costs its intent: the survey finds the worker occupied.
void Steps::announce_birth(const ShardSurvey& shard, std::size_t form) {
  Ledger& ledger = survey_.ledger;
  const std::string name = worker_name(
      shard.spec->set_name,
      hash64(fmt::format("{}/{}/{}", pass_.root->uid, pass_.root->version, births_.size())));
  ledger.creating.push_back({shard.spec->key, name, shard.forms[form]});
  births_.push_back({&shard, &template_of(shard.forms[form]), name});
}

const PodTemplate& Steps::template_of(const std::string& id) const {
  return *around_.templates.at(id);
}

Result<> Steps::take() {
  KEELSON_TRY(changes_.send());
  return give_birth();
}

Result<> Steps::give_birth() {
  // What the server refuses for one shard's template must not hold up any other.
  const auto scope_of = [](const Birth& birth) {
    return birth.shard->spec->key + "/" + birth.pod_template->id;
  };
  const auto identity_of = [this](const Birth& birth) {
    const ShardSpec& shard = *birth.shard->spec;
    const Key& root = pass_.target.key;
    return Identity{root.ns, shard.hash.empty() ? "" : root.name, shard.set_name, shard.key,
                    birth.name};
  };
  Batch workers(pass_, {Errand::create_worker});
  for (Birth& birth : births_) {
    if (birth.worker || !workers.allows({Errand::create_worker, scope_of(birth)})) continue;
    workers.add({Errand::create_worker, scope_of(birth)},
                writes::create_worker(*birth.shard->set, identity_of(birth), *birth.pod_template),
                nullptr, [&birth](const Result<Object>& answer) {
                  if (answer)
                    birth.worker = std::make_shared<WorkerFacts>(WorkerFacts::of(*answer));
                  return false;
                });
  }
  KEELSON_TRY(workers.send());

  Batch pods(pass_, {Errand::create_pod});
  for (const Birth& birth : births_) {
    if (!birth.worker || !pods.allows({Errand::create_pod, scope_of(birth)})) continue;
    pods.add({Errand::create_pod, scope_of(birth)},
             writes::create_pod(*birth.worker, new_pod(identity_of(birth), *birth.pod_template,
                                                       birth.worker->uid)));
  }
  KEELSON_TRY(pods.send());
  return {};
}

}  // namespace keelson::rollout
