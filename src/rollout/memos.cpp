#include "memos.h"

#include <utility>

namespace keelson::rollout {

void Memos::begin(const Spec& spec, std::uint64_t grounds, const Timers& timers) {
  now_ = timers.now();
  if (std::exchange(grounds_, grounds) == grounds) return;
  auto before = std::exchange(entries_, {});
  current_.clear();
  for (const ShardSpec& shard : spec.shards) {
    // Its timers go on.
    entries_.insert(before.extract(shard.key));
    current_.push_back(&entries_[shard.key]);
    current_.back()->holdings.reset();
  }
}

std::optional<Holdings> Memos::recall(std::size_t index, std::uint64_t touches,
                                      const Shared<Document>& set) {
  Entry& entry = *current_[index];
  ShardMemo& memo = entry.memo;
  std::optional<Holdings> holdings = std::exchange(entry.holdings, std::nullopt);
  const bool untouched = std::exchange(entry.touches, touches) == touches;
  if (!holdings || !untouched || !memo.lasts || (memo.due && *memo.due <= now_) || !set ||
      !holdings->set || set->uid != holdings->set->uid ||
      set->generation != holdings->set->generation) {
    entry.report.reset();
    return std::nullopt;
  }
  holdings->set = set;
  holdings->recalled = true;
  return holdings;
}

std::vector<ShardMemo*> Memos::shards() const {
  std::vector<ShardMemo*> memos;
  memos.reserve(current_.size());
  for (Entry* entry : current_) memos.push_back(&entry->memo);
  return memos;
}

ShardReport Memos::report(const Survey& survey, const Plan& plan, std::size_t index) {
  if (index == 0 && lineage_ != survey.ledger.lineage) {
    lineage_ = survey.ledger.lineage;
    for (Entry* entry : current_) entry->report.reset();
  }
  auto& known = current_[index]->report;
  if (!known || known->first != plan.shards[index] || !survey.shards[index].recalled) {
    known = {plan.shards[index], ShardReport::of(survey, plan, index)};
  }
  return known->second;
}

void Memos::keep(std::vector<Holdings> holdings, Survey survey) {
  for (std::size_t index = 0; index < current_.size(); ++index) {
    Entry& entry = *current_[index];
    entry.holdings = std::move(holdings[index]);
    entry.memo.found = std::move(survey.shards[index]);
    entry.memo.shard = std::move(survey.group.shards[index]);
  }
}

}  // namespace keelson::rollout
