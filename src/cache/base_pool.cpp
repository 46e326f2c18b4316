#include "base_pool.h"

#include <algorithm>

namespace keelson::detail {

Base BasePool::pack(std::string_view bytes, std::uint64_t family_id, const Previous& previous,
                    std::string& out) {
  const std::size_t close = bytes.size() / 4;  // Good enough to look no further.
  const std::size_t far = bytes.size() / 2;    // Too far to be worth keeping.
  // Where strangers all differ by more than `close`, trying every base each time gains little.
  const std::size_t no_worse_than_usual = std::max(close, bytes.size() * usual_ / 256 * 5 / 4);

  Family& kin = family(family_id);
  const std::array<Base, 5> candidates = {kin.base.lock(), previous.base, recent_[0].lock(),
                                          recent_[1].lock(), recent_[2].lock()};
  Base chosen;
  for (auto base = candidates.begin(); base != candidates.end(); ++base) {
    if (!*base || std::find(candidates.begin(), base, *base) != base) continue;
    trial_.clear();
    if (!append_delta(**base, index_of(*base), bytes, chosen ? best_.size() - 1 : far, trial_))
      continue;
    best_.swap(trial_);
    chosen = *base;
    if (best_.size() <= (chosen == candidates[0] ? close : no_worse_than_usual)) break;
  }
  if (chosen && chosen != candidates[0])
    usual_ = (7 * usual_ + 256 * best_.size() / std::max<std::size_t>(bytes.size(), 1)) / 8;

  if (chosen) {
    // A family that has drifted from its base shouldn't wait long for the next.
    if (chosen != candidates[0] || best_.size() > close) kin.patience = 1;
    kin.spent += best_.size();
    kin.spent -= std::min(kin.spent, previous.delta_size);
  }
  if (chosen && kin.spent < kin.patience * bytes.size()) {
    out += best_;
    if (chosen != candidates[0]) mark_recent(chosen);
    return chosen;
  }

  Base made = std::make_shared<const std::string>(bytes);
  append_delta(*made, index_of(made), bytes, SIZE_MAX, out);
  constexpr std::size_t most_patience = 1024;
  kin = {.base = made, .patience = std::min(kin.patience * 8, most_patience)};
  // Only what resembles nothing else is worth offering to strangers.
  if (!chosen) mark_recent(made);
  return made;
}

BaseIndex& BasePool::index_of(const Base& base) {
  const auto is_it = [&](const Indexed& each) {
    return !each.base.owner_before(base) && !base.owner_before(each.base);
  };
  const auto slot = std::find_if(indexes_.begin(), indexes_.end() - 1, is_it);
  if (!is_it(*slot)) {
    slot->base = base;
    slot->index.clear();
  }
  std::rotate(indexes_.begin(), slot, slot + 1);
  return indexes_.front().index;
}

BasePool::Family& BasePool::family(std::uint64_t id) {
  // Forgetting is harmless: objects keep the bases that they have.
  constexpr std::size_t most_families = 2048;
  if (families_.size() >= most_families && !families_.contains(id)) {
    std::erase_if(families_, [](const auto& entry) { return entry.second.base.expired(); });
    if (families_.size() > most_families * 3 / 4) families_.clear();
  }
  return families_[id];
}

void BasePool::mark_recent(const Base& base) {
  const auto slot = std::find_if(recent_.begin(), recent_.end() - 1,
                                 [&](const auto& recent) { return recent.lock() == base; });
  *slot = base;
  std::rotate(recent_.begin(), slot, slot + 1);
}

}  // namespace keelson::detail
