#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/health.h"
#include "facts.h"
#include "feed.h"
#include "ledger.h"
#include "members.h"
#include "plan/model.h"
#include "publish/routing.h"
#include "reserve.h"
#include "spec.h"
#include "timers.h"

namespace keelson::rollout {

struct Surroundings {
  Templates templates;
  std::set<std::string, std::less<>> unreachable_nodes;
  std::set<std::string, std::less<>> cordoned_nodes;
  std::set<std::string> fixed_pods;  ///< The UIDs of those that can't be updated in place.
  Routes routes;
  const Reserve* reserve = nullptr;  ///< Without one, every reserved gate is in doubt.
  /// A pod's verdict, or nothing if it has no HTTP checker. Empty: none has.
  std::function<std::optional<Health>(const ShardSpec&, const PodFacts&, bool applied)> health;
};

/// A write to a pod that needs no decision from the planner.
struct Chore {
  enum class Kind {
    resize,     ///< The second half of an update.
    catch_up,   ///< To `template_id`, which the rest of its gang has.
    details,    ///< To `details`.
    promote,    ///< It is no longer a backup.
    publish,    ///< `online` has become true,
    unpublish,  ///< or false.
  };

  Kind kind = Kind::resize;
  Shared<PodFacts> pod;
  std::string template_id;
  Json details;
};

struct ShardSurvey {
  const ShardSpec* spec = nullptr;
  const Holdings* holdings = nullptr;
  Shared<Document> set;
  int size = 0;                    ///< N by the spec, which a pause keeps from the planner.
  std::vector<std::string> forms;  ///< The ID of each of the planner's forms.
  std::vector<Member> members;     ///< One for each of its replicas.
  std::vector<Shared<WorkerFacts>> vacant;  ///< Workers whose pod is gone.
  std::vector<Chore> chores;
  std::set<std::string, std::less<>> offline;  ///< The templates whose pods are not published.
  bool withdrawing = false;                    ///< A slice still lists a pod that is offline.
  bool checked = false;                        ///< Some pod has an HTTP checker.
  bool recalled = false;                       ///< It is what the last pass found.
};

/// What is kept of one shard between passes.
struct ShardMemo {
  Timers timers;
  ShardSurvey found;
  Shard shard;
  std::vector<Ledger::Closing> closing;  ///< Its gates that we are closing.
  bool lasts = false;          ///< The three stay true for as long as its objects don't change,
  std::optional<Instant> due;  ///< and until then.
};

/// Something that a person would want to know, once the ledger that goes with it is written.
struct Notice {
  std::string reason;
  std::string message;
  bool warning = false;
};

/// A group as the planner sees it, and the way back to its objects.
struct Survey {
  Group group;
  std::vector<ShardSurvey> shards;
  Ledger ledger;  ///< Up to date, with only the intents that are still open.
  /// Pods whose gate may yet be closed by a write that was announced earlier.
  std::vector<Shared<PodFacts>> in_doubt;
  std::vector<Notice> notices;
};

/// A shard's N: its set's, unless the group has changed its own number since it wrote that set.
int size_of(const ShardSpec& shard, const Document* set);

/// `holdings` has an entry for each shard of `spec`. The result refers to these two and to
/// `stored`. With `memos`, one for each shard, those whose holdings are recalled may be taken from
/// there.
Survey survey(const Spec& spec, const Ledger& stored, const std::vector<Holdings>& holdings,
              const Surroundings& around, Timers& timers,
              const std::vector<ShardMemo*>& memos = {});

}  // namespace keelson::rollout
