#include "reserve.h"

#include <algorithm>
#include <set>

#include "plan/planner.h"
#include "survey.h"

namespace keelson::rollout {
namespace {

std::uint64_t mark_of(const PodFacts& pod) { return Ledger::mark(pod.uid, pod.version); }

}  // namespace

bool Reserve::is_untouched(std::uint64_t mark) const {
  return on_record_.contains(mark) || pending_.contains(mark);
}

bool Reserve::covers(const PodFacts& pod, const Ledger& stored) const {
  const std::uint64_t mark = mark_of(pod);
  return on_record_.contains(mark) && stored.reserves(mark);
}

void Reserve::spend(const PodFacts& pod) {
  on_record_.erase(mark_of(pod));
  pending_.erase(mark_of(pod));
  in_use_ = drawn_on_ = true;
}

bool Reserve::restock(Survey& survey, const Ledger& stored) {
  // Another process may still close the gates in doubt, and knows nothing of ours.
  if (!in_use_ || !survey.in_doubt.empty()) return false;
  Ledger& ledger = survey.ledger;
  std::set<std::string_view> closing;
  for (const Ledger::Closing& intent : ledger.closing) closing.insert(intent.uid);

  const std::size_t each = std::max<std::size_t>(1, most / std::max(1UL, survey.shards.size()));
  const auto next = next_to_close(survey.group, each);
  bool low = false;
  for (std::size_t shard = 0; shard < next.size(); ++shard) {
    const std::size_t before = ledger.reserved.size();
    std::size_t covered = 0;
    for (const std::size_t replica : next[shard]) {
      survey.shards[shard].members[replica].for_each_part([&](const Part& part) {
        if (!part.pod || part.pod->stage != Stage::open || closing.contains(part.pod->uid) ||
            ledger.reserved.size() == most) {
          return;
        }
        ledger.reserved.push_back(mark_of(*part.pod));
        covered += covers(*part.pod, stored) ? 1 : 0;
      });
    }
    low = low || 4 * covered < 3 * (ledger.reserved.size() - before);
  }
  std::ranges::sort(ledger.reserved);
  in_use_ = !ledger.reserved.empty();
  // Pods that change by themselves wear a reserve down too, but a stalled rollout needs none.
  drawn_on_ = drawn_on_ && low;
  return drawn_on_;
}

// Until the answer comes, either ledger may be the one on record.
void Reserve::begin_recording(const Ledger& ledger) {
  pending_ = {ledger.reserved.begin(), ledger.reserved.end()};
  std::erase_if(on_record_, [this](std::uint64_t mark) { return !pending_.contains(mark); });
}

void Reserve::end_recording(bool landed) {
  if (landed) on_record_.swap(pending_);
  pending_.clear();
}

}  // namespace keelson::rollout
