#include "refusals.h"

#include <algorithm>

#include "steps.h"

namespace keelson::etcd {

bool Refusals::excuses(const plan::Step& step, const Result<>& taken, Instant now) {
  if (taken) {
    forget(step);
    return false;
  }
  const Instant since = since_.try_emplace({step.kind, step.ordinal}, now).first->second;
  return is_passing(taken.error()) && now - since <= patience;
}

void Refusals::keep_only(std::span<const plan::Step> wanted) {
  std::erase_if(since_, [&](const auto& entry) {
    return std::ranges::none_of(wanted, [&](const plan::Step& step) {
      return entry.first == std::pair(step.kind, step.ordinal);
    });
  });
}

}  // namespace keelson::etcd
