#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "check_plan.h"
#include "facts.h"
#include "feed.h"
#include "payloads.h"
#include "spec.h"

namespace keelson::rollout {

/// The check plans of one root, built from its records when they are first asked for.
class CheckPlans {
 public:
  /// Call it in each pass, after `record_payloads`. It costs little unless the root's generation or
  /// its records have changed.
  void update(const Document& root, const Spec& spec,
              const std::vector<Shared<RevisionFacts>>& revisions);

  /// For the pods of a shard on one template, which for a gang is the whole gang's. Null if they
  /// have no HTTP checker. The reference lasts until `update`.
  const Shared<CheckPlan>& find(const ShardSpec& shard, std::string_view template_id,
                                std::string_view part = {});

  /// The records, as of the last `update`.
  [[nodiscard]] const PayloadBook& book() const { return book_; }
  /// Whether they have all that the spec of that `update` says.
  [[nodiscard]] bool recorded() const { return recorded_; }

 private:
  [[nodiscard]] Json plan_of(const ShardSpec& shard, std::string_view template_id,
                             std::string_view part) const;

  std::int64_t generation_ = 0;
  std::string ns_;
  std::string cluster_;
  std::vector<Shared<RevisionFacts>> revisions_;
  PayloadBook book_;
  bool recorded_ = true;
  std::map<std::tuple<std::string, std::string, std::string>, Shared<CheckPlan>, std::less<>>
      plans_;
};

}  // namespace keelson::rollout
