#include "book.h"

#include <algorithm>

namespace keelson::rollout::publish {

const Book::Entry* Book::find(const PodFacts& pod) const {
  const auto found = entries.find(pod.uid);
  return found == entries.end() ? nullptr : &found->second;
}

Decision decide(const std::vector<Candidate>& candidates, const Contents& contents, Time now) {
  Decision decision;
  decision.entries.reserve(candidates.size());
  for (const Candidate& candidate : candidates) {
    const PodFacts& pod = *candidate.pod;
    const auto entry = contents.entries.find(pod.uid);
    const bool listed = entry != contents.entries.end();
    const bool wanted = pod.routable() && (candidate.claim == Candidate::Claim::add ||
                                           (candidate.claim == Candidate::Claim::keep && listed));
    Standing standing = listed ? Standing::changing : Standing::absent;
    if (wanted && candidate.listable) {
      // What takes traffic already is warm, whatever the clock or the spec says now.
      const bool was_ready = listed && entry->second.ready;
      const Time warm_at = pod.available_at(candidate.warmup);
      const bool ready = was_ready || warm_at <= now;
      if (!ready) decision.next_warm = std::min(warm_at, decision.next_warm.value_or(warm_at));
      decision.listings.push_back({candidate.pod, ready});
      standing = Standing::changing;
      if (listed && ready == was_ready) standing = ready ? Standing::ready : Standing::warming;
    } else if (wanted && !listed) {
      standing = Standing::unlistable;
    }
    decision.entries.try_emplace(pod.uid, Book::Entry{candidate.pod, standing});
  }
  return decision;
}

bool has_withdrawn(const Book::Entry& entry, const PodFacts& pod) {
  const PodFacts& seen = *entry.pod;
  if (entry.standing != Standing::absent) return false;
  return seen.version >= pod.version || (!seen.routable() && seen.since == pod.since &&
                                         seen.gate == pod.gate && seen.run == pod.run);
}

}  // namespace keelson::rollout::publish
