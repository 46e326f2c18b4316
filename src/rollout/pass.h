#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>

#include "data/check_plans.h"
#include "data/prober.h"
#include "knowledge.h"
#include "ledger.h"
#include "memos.h"
#include "outbox.h"
#include "reactions.h"
#include "reserve.h"
#include "spec.h"
#include "timers.h"

namespace keelson::rollout {

struct Refusal {
  Error error;
  int failures = 0;
  Instant until;
};

/// A write of the ledger that has no answer yet. Passes go on as if it had landed, but do nothing
/// that needs it, or that needs another.
struct Recording {
  Shared<Document> root;  ///< What it is conditional on.
  Ledger ledger;
  std::set<std::string> new_workers;  ///< Those of `ledger.creating` that it announces.
  bool blocks = false;                ///< Every step rests on it, so no pass runs until the answer.
};

/// When a status was last written, and digests of what it was last worked out from.
struct Reported {
  std::optional<Instant> at;
  std::uint64_t substance = 0;
  std::uint64_t settled = 0;  ///< Of all, when the status was found to be right.
};

/// What a thorough pass has prepared. Until the next is due, others build on it, read only pods and
/// workers, and report only if their steps need the ledger. To them it is a cache that lags.
struct Groundwork {
  Instant until;
  std::vector<Shared<Document>> sets;  ///< One for each shard, or null.
  std::vector<Shared<RevisionFacts>> revisions;
  Surroundings around;
  std::uint64_t grounds = 0;  ///< For `Memos`.
};

/// What is kept of one root between passes. Losing it costs time and reads, never safety.
struct Memory {
  std::string uid;
  Knowledge knowledge;
  std::optional<Instant> last_learned;

  std::int64_t generation = 0;  ///< That of `spec`.
  Spec spec;

  Shared<Document> ledger_source;  ///< The root that `ledger` was read from.
  Ledger ledger;
  std::optional<Groundwork> groundwork;

  Timers timers;
  Memos memos;
  Checkups checkups;
  CheckPlans check_plans;
  std::set<std::string> fixed_pods;
  std::set<std::string> claims_found;  ///< The names of claims that someone else has made.
  std::set<std::string> departed;      ///< The UIDs of workers whose pod was seen terminating.
  std::map<Purpose, Refusal> refusals;
  std::map<std::string, Reported> reported;  ///< By UID.

  Outbox outbox;
  std::optional<Recording> recording;
  Reserve reserve;
  /// Pods as they will be once the writes that close their gates have landed, by family.
  std::multimap<std::string, Shared<PodFacts>> closing;
  Reactions reactions;
  Instant rested;  ///< No pass begins before this.

  [[nodiscard]] bool is_on_record(const Ledger::Creating& intent) const {
    return !recording || !recording->new_workers.contains(intent.worker);
  }
};

/// One reconcile of a root.
struct Pass {
  const Client& client;
  const Feeds& feeds;
  std::stop_token stop;
  Target target;
  Memory& memory;
  Shared<Document> root;
  Ledger& stored;
  bool fresh = false;  ///< Whether everything was just read from the server.

  /// Fails with `reason_unconfirmed` unless what we know is new enough to write on. With `certain`,
  /// only what was just read is.
  [[nodiscard]] Result<> confirm(bool certain = false) const;

  /// A handler for a `Batch`, for a delete that leaves nothing behind.
  template <class Facts>
  auto on_deleted(Shared<Facts> facts) {
    return [&knowledge = memory.knowledge, facts = std::move(facts)](const Result<Object>& answer) {
      if (answer) knowledge.note_gone(facts);
      return answer.has_value();
    };
  }
};

inline constexpr std::string_view reason_unconfirmed = "Unconfirmed";

/// Writes that go out together. Their answers go into the root's knowledge.
class Batch {
 public:
  using Handler = Dispatch::Handler;

  /// Whatever an errand in `errands` was refused before is forgotten unless it is refused again.
  Batch(Pass& pass, std::set<Errand> errands) : pass_(pass), errands_(std::move(errands)) {}

  /// Whether such a write would be sent now. `subject` is the object that it is conditional on.
  bool allows(const Purpose& purpose, const Stamp* subject = nullptr);
  /// Does nothing and gives null unless `allows`. The pointer lasts until the next call.
  Dispatch* add(const Purpose& purpose, Write write, const Stamp* subject = nullptr,
                Handler handler = {});

  /// Fails if the server couldn't be asked. True if every write succeeded.
  Result<bool> send();
  /// Sends without waiting. The handlers run in a later `collect_answers`, so they must not refer
  /// to this pass.
  Result<> post();

 private:
  void lift_refusals(const std::set<Purpose>& spared);

  Pass& pass_;
  std::set<Errand> errands_;
  std::vector<Write> writes_;
  std::vector<Dispatch> items_;
  std::set<Purpose> still_paused_;
  std::set<Purpose> added_;
  bool held_back_ = false;
};

/// Takes in the answers to what was posted. Fails if the server couldn't be asked.
Result<> collect_answers(Memory& memory, const Target& target);

}  // namespace keelson::rollout
