#pragma once

#include <vector>

#include "pass.h"
#include "plan/model.h"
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
  struct Birth {
    const ShardSurvey* shard;
    const PodTemplate* pod_template;
    std::string name;
    Shared<WorkerFacts> worker;
  };

  void announce(const Step& step);
  Result<> retire(const Shared<WorkerFacts>& worker);
  void announce_birth(const ShardSurvey& shard, std::size_t form);
  [[nodiscard]] const PodTemplate& template_of(const std::string& id) const;
  Result<> give_birth();

  Pass& pass_;
  Survey& survey_;
  const Surroundings& around_;
  Batch changes_;
  std::vector<Birth> births_;
  bool deletes_workers_ = false;
};

}  // namespace keelson::rollout
