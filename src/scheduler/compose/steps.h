#pragma once

#include <vector>

namespace keelson::scheduler::compose {

struct Replica {
  int number = 0;
  bool current = false;
  bool ready = false;
};

struct Pace {
  int replicas = 1;
  int surge = 0;        ///< How many more than `replicas` may exist.
  int unavailable = 1;  ///< How many fewer may be ready. Not 0 if `surge` is.
  bool dense = false;   ///< Whether the numbers must be 1 to `replicas`.
};

/// The numbers of replicas. One of the lists is empty. If both are, either all replicas are current
/// or more must become ready first.
struct Step {
  std::vector<int> remove;
  std::vector<int> create;
};

[[nodiscard]] Step next_step(std::vector<Replica> replicas, const Pace& pace);

}  // namespace keelson::scheduler::compose
