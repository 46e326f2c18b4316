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
#include "spec.h"
#include "timers.h"

namespace keelson::rollout {

/// Kinds of write. One that the server refuses is paused for a while, without holding up the rest.
enum class Errand {
  try_template,
  records,
  sets,
  adopt,
  create_worker,
  create_pod,
  claims,
  gate,
  update,
  remove,
  report,
  report_shards,
  remove_sets,
  remove_claims,
  prune,
};

/// An errand, or the part of it that is refused and paused by itself.
struct Purpose {
  Purpose(Errand of, std::string part = {}) : errand(of), scope(std::move(part)) {}

  Errand errand;
  std::string scope;

  auto operator<=>(const Purpose&) const = default;
};

struct Refusal {
  Error error;
  int failures = 0;
  Instant until;
};

/// What is kept of one root between passes. Losing it costs time and reads, never safety.
struct Memory {
  std::string uid;
  Knowledge knowledge;
  std::optional<Instant> last_learned;

  std::int64_t generation = 0;  ///< That of `spec`.
  Spec spec;

  Timers timers;
  Checkups checkups;
  CheckPlans check_plans;
  std::set<std::string> fixed_pods;
  std::set<std::string> claims_found;  ///< The names of claims that someone else has made.
  std::set<std::string> departed;  ///< The UIDs of workers whose pod was seen terminating.
  std::map<Purpose, Refusal> refusals;
  std::map<std::string, Instant> reported;  ///< When each status was last written, by UID.
};

/// One reconcile of a root.
struct Pass {
  const Client& client;
  const Feeds& feeds;
  std::stop_token stop;
  Target target;
  Memory& memory;
  Shared<Document> root;
  Ledger stored;
  bool fresh = false;  ///< Whether everything was just read from the server.

  /// Fails with `reason_unconfirmed` unless what we know is new enough to write on. With `certain`,
  /// only what was just read is.
  [[nodiscard]] Result<> confirm(bool certain = false) const;

  /// A handler for a `Batch`, for a delete that leaves nothing behind.
  template <class Facts>
  auto on_deleted(Shared<Facts> facts) {
    return [this, facts = std::move(facts)](const Result<Object>& answer) {
      if (answer) memory.knowledge.note_gone(facts);
      return answer.has_value();
    };
  }
};

inline constexpr std::string_view reason_unconfirmed = "Unconfirmed";

/// Writes that go out together. Their answers go into the root's knowledge.
class Batch {
 public:
  /// Says whether it has dealt with the answer.
  using Handler = std::function<bool(const Result<Object>&)>;

  /// Whatever an errand in `errands` was refused before is forgotten unless it is refused again.
  Batch(Pass& pass, std::set<Errand> errands) : pass_(pass), errands_(std::move(errands)) {}

  /// Whether such a write would be sent now. `subject` is the object that it is conditional on.
  bool allows(const Purpose& purpose, const Stamp* subject = nullptr);
  /// Does nothing unless `allows`. `subject` must last until `send`.
  void add(const Purpose& purpose, Write write, const Stamp* subject = nullptr,
           Handler handler = {});

  /// Fails if the server couldn't be asked. True if every write succeeded.
  Result<bool> send();

 private:
  struct Item {
    Purpose purpose;
    const Stamp* subject;
    Handler handler;
  };

  Pass& pass_;
  std::set<Errand> errands_;
  std::vector<Write> writes_;
  std::vector<Item> items_;
  std::set<Purpose> still_paused_;
  std::set<Purpose> probed_;
  bool held_back_ = false;
};

}  // namespace keelson::rollout
