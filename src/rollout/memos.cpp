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

std::vector<ShardReport> Memos::reports(const Survey& survey, const Plan& plan) {
  const bool same_versions =
      std::exchange(lineage_, survey.ledger.lineage) == survey.ledger.lineage;
  std::vector<ShardReport> reports;
  reports.reserve(current_.size());
  for (std::size_t index = 0; index < current_.size(); ++index) {
    auto& known = current_[index]->report;
    if (!known || !same_versions || known->first != plan.shards[index] ||
        !survey.shards[index].recalled) {
      known = {plan.shards[index], ShardReport::of(survey, plan, index)};
    }
    reports.push_back(known->second);
  }
  return reports;
}

void Memos::keep(std::vector<Holdings> holdings, Survey survey) {
  for (std::size_t index = 0; index < current_.size(); ++index) {
    Entry& entry = *current_[index];
    if (!survey.shards[index].recalled) entry.report.reset();
    entry.holdings = std::move(holdings[index]);
    entry.memo.found = std::move(survey.shards[index]);
    entry.memo.shard = std::move(survey.group.shards[index]);
  }
}

}  // namespace keelson::rollout
