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

std::vector<Key> pods_concerned(const Book& before, const Book& after) {
  // Since the publisher changed, the old book has spoken for no pod, and each was taken to lag.
  const bool all = before.publisher_uid != after.publisher_uid ||
                   before.generation != after.generation || before.adds != after.adds;
  std::vector<Key> pods;
  for (const auto& [uid, entry] : after.entries) {
    const Book::Entry* old = before.find(*entry.pod);
    if (all || old == nullptr || old->standing != entry.standing ||
        has_withdrawn(*old, *entry.pod) != has_withdrawn(entry, *entry.pod)) {
      pods.push_back(entry.pod->key);
    }
  }
  for (const auto& [uid, entry] : before.entries) {
    if (!after.entries.contains(uid)) pods.push_back(entry.pod->key);
  }
  return pods;
}

}  // namespace keelson::rollout::publish
