#pragma once

#include <cstdint>
#include <unordered_set>

#include "facts.h"
#include "ledger.h"

namespace keelson::rollout {

struct Survey;

/// The gates that this process has announced ahead of need, so that it can close one the moment
/// the budget allows. To any other process they are in doubt, like those that are closing.
class Reserve {
 public:
  /// Of all shards together. A successor has to touch as many pods before it can go on.
  static constexpr std::size_t most = 2000;

  /// Whether this process announced that `Ledger::mark`, and has sent nothing to close its gate.
  [[nodiscard]] bool is_untouched(std::uint64_t mark) const;
  /// Whether the pod's gate may be closed without another write of the ledger.
  [[nodiscard]] bool covers(const PodFacts& pod, const Ledger& stored) const;
  /// For every gate that is closed, covered or not.
  void spend(const PodFacts& pod);

  /// Enters the gates that are next in the survey's ledger. True if too few of them are covered, so
  /// that it should be written soon.
  bool restock(Survey& survey, const Ledger& stored);
  /// Around each write of the ledger.
  void begin_recording(const Ledger& ledger);
  void end_recording(bool landed);

 private:
  std::unordered_set<std::uint64_t> on_record_;
  std::unordered_set<std::uint64_t> pending_;
  bool in_use_ = false;  ///< This process has closed a gate, and more are to follow.
  bool drawn_on_ = false;
};

}  // namespace keelson::rollout
