#pragma once

#include <map>
#include <vector>

#include "pass.h"
#include "plan/model.h"
#include "plan/ordinals.h"
#include "survey.h"

namespace keelson::rollout {

/// Carries out a plan: first `announce`, then the ledger is written, then `take`.
class Steps {
 public:
  Steps(Pass& pass, Survey& survey, const Surroundings& around)
      : pass_(pass),
        survey_(survey),
        around_(around),
        changes_(pass, {Errand::gate, Errand::update, Errand::remove}) {}

  /// Chooses the steps that can be taken now, and enters them in the survey's ledger.
  Result<> announce(const Plan& plan);

  /// Whether the ledger must be written first, even if it is unchanged.
  [[nodiscard]] bool need_ledger() const { return deletes_workers_; }

  Result<> take();

 private:
  void announce(const Step& step);
  void announce_birth(const Step& step);
  void close(const Step& step);
  void remove(const Member& member);
  void update(const PodFacts& pod, const std::string& template_id);
  void run(const Chore& chore);
  Result<> retire(const Shared<WorkerFacts>& worker);
  /// Adds a write to a pod that the server may refuse for good, which gets the pod replaced.
  void try_in_place(const PodFacts& pod, Write write);
  /// False if the pod has one already: two writes that are conditional on one state can't both land.
  bool claim(const PodFacts& pod) { return written_.insert(&pod).second; }

  Pass& pass_;
  Survey& survey_;
  const Surroundings& around_;
  Batch changes_;
  std::map<std::size_t, Ordinals> ordinals_;  ///< By shard.
  std::set<const PodFacts*> written_;
  int born_ = 0;
  bool deletes_workers_ = false;
};

}  // namespace keelson::rollout
