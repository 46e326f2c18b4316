#include "compose/steps.h"

#include <algorithm>
#include <set>
#include <utility>

namespace keelson::scheduler::compose {

Step next_step(std::vector<Replica> replicas, const Pace& pace) {
  // Those that are missed least go first.
  std::ranges::sort(replicas, {},
                    [](const Replica& each) { return std::pair(each.ready, -each.number); });
  const auto beyond = [&](const Replica& each) {
    return pace.dense && each.number > pace.replicas;
  };
  int ready = 0;
  int current = 0;
  std::set<int> taken;
  Step step;
  for (const Replica& each : replicas) {
    taken.insert(each.number);
    if (beyond(each)) step.remove.push_back(each.number);
    ready += each.ready ? 1 : 0;
    current += each.current ? 1 : 0;
  }
  if (!step.remove.empty()) return step;

  for (const Replica& each : replicas) {
    const bool can_be_spared = !each.ready || ready > pace.replicas - pace.unavailable;
    if (each.current ? current <= pace.replicas : !can_be_spared) continue;
    step.remove.push_back(each.number);
    ready -= each.ready ? 1 : 0;
    current -= each.current ? 1 : 0;
  }
  if (!step.remove.empty()) return step;

  const int room = pace.replicas + pace.surge - static_cast<int>(replicas.size());
  for (int number = 1; std::ssize(step.create) < std::min(pace.replicas - current, room);
       ++number) {
    if (!taken.contains(number)) step.create.push_back(number);
  }
  return step;
}

}  // namespace keelson::scheduler::compose
