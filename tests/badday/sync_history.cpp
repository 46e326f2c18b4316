#include "sync_history.h"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>

namespace keelson::badday::mirroring {
namespace {

constexpr std::int64_t end_of_life = std::numeric_limits<std::int64_t>::max();

std::pair<std::string, std::int64_t> identity_of(const Entry& entry) {
  return {entry.uid, entry.deleted ? end_of_life : entry.revision};
}

std::string described(const std::string& kind, const Entry& entry) {
  return fmt::format("the {} of {} {} at revision {}", entry.deleted ? "deletion" : "change", kind,
                     entry.uid, entry.revision);
}

}  // namespace

int judge_history(const std::string& kind, const History& history, Verdict& verdict) {
  std::set<std::pair<std::string, std::int64_t>> real;
  for (const Happened& change : history.happened) real.insert(identity_of(change.entry));

  std::set<std::pair<std::string, std::int64_t>> told;
  std::map<std::string, std::int64_t> last_of;
  std::int64_t newest = 0;
  for (const Entry& entry : history.told) {
    const auto identity = identity_of(entry);
    told.insert(identity);
    if (identity.second <= std::exchange(last_of[entry.uid], identity.second)) {
      verdict.breaches.push_back("history repeats, or has out of order, " + described(kind, entry));
    }
    if (entry.revision <= history.from) continue;
    if (!real.contains(identity)) {
      verdict.breaches.push_back("history invents " + described(kind, entry));
    }
    newest = std::max(newest, entry.revision);
  }

  int in_gaps = 0;
  for (const Happened& change : history.happened) {
    if (change.entry.revision <= history.from || told.contains(identity_of(change.entry))) continue;
    const auto covers = [&](const Gap& gap) {
      return gap.began <= change.latest && change.earliest <= gap.ended;
    };
    if (std::ranges::any_of(history.gaps, covers)) {
      ++in_gaps;
      continue;
    }
    (change.entry.revision < newest ? verdict.breaches : verdict.pending)
        .push_back(fmt::format("history lacks {}, and has no gap at {}",
                               described(kind, change.entry), format_micro_time(change.latest)));
  }
  return in_gaps;
}

}  // namespace keelson::badday::mirroring
