#pragma once

#include <map>
#include <vector>

#include "pass.h"
#include "plan/model.h"
#include "plan/ordinals.h"
#include "survey.h"

namespace keelson::rollout {

/// Carries out a plan: first `announce`, then the ledger is written if need be, then `take`.
class Steps {
 public:
  Steps(Pass& pass, Survey& survey, const Surroundings& around)
      : pass_(pass),
        survey_(survey),
        around_(around),
        changes_(pass, {Errand::gate, Errand::update, Errand::remove}) {}

  /// Chooses the steps that can be taken now, and enters them in the survey's ledger.
  Result<> announce(const Plan& plan);

  /// Whether the ledger must be written first.
  [[nodiscard]] bool need_ledger() const;

  /// When the pod events arrived that the ledger's new intents result from.
  [[nodiscard]] const std::vector<Instant>& causes() const { return causes_; }

  Result<> take();

 private:
  void announce(const Step& step);
  void announce_birth(const Step& step);
  void close(const Step& step);
  void remove(const Member& member);
  void update(const PodFacts& pod, const std::string& template_id);
  void run(const Chore& chore);
  Result<> retire(const Shared<WorkerFacts>& worker, bool has_disk);
  /// Adds a write to a pod that the server may refuse for good, which gets the pod replaced.
  void try_in_place(const PodFacts& pod, Write write);
  /// Null if it isn't sent now. A pod gets one write at a time: of two that are conditional on one
  /// state of it, only one could land.
  Dispatch* write_to(const PodFacts& pod, const Purpose& purpose, Write write,
                     Batch::Handler handler = {});
  /// Whether a write to it, as it now is, has no answer yet.
  bool is_busy(const PodFacts& pod);
  [[nodiscard]] std::vector<Instant> causes_in(const ShardSurvey& shard) const;
  /// For a step that needs the ledger. False if that is being written already.
  bool can_announce(const ShardSurvey& shard);

  Pass& pass_;
  Survey& survey_;
  const Surroundings& around_;
  Batch changes_;
  std::map<std::size_t, Ordinals> ordinals_;  ///< By shard.
  std::set<const PodFacts*> written_;
  std::set<const ShardSurvey*> announcing_;
  std::vector<Instant> causes_;
  std::vector<Shared<PodFacts>> closed_;
  int born_ = 0;
  bool rests_on_ledger_ = false;
};

}  // namespace keelson::rollout
