#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "job.h"

/// The promise of the mirror's history, checked from its statement alone: each change is told once
/// and in order, or else falls in a gap.
namespace keelson::badday::mirroring {

struct Entry {
  std::string uid;
  std::int64_t revision = 0;  ///< As told, that of a deletion means nothing.
  bool deleted = false;
};

struct Happened {
  Entry entry;
  /// The moment is known only to lie between these.
  Time earliest;
  Time latest;
};

struct Gap {
  Time began;
  Time ended;
};

/// Of one kind.
struct History {
  std::int64_t from = 0;           ///< Changes up to this revision are older than the mirror.
  std::vector<Happened> happened;  ///< In order.
  std::vector<Entry> told;         ///< In order.
  std::vector<Gap> gaps;
};

/// Adds to `verdict`, and gives how many changes were lost to a gap.
int judge_history(const std::string& kind, const History& history, Verdict& verdict);

}  // namespace keelson::badday::mirroring
