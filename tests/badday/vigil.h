#pragma once

#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "day.h"
#include "footprint.h"

namespace keelson::badday {

/// Looks at every process once a second, from a thread of its own: at what it uses, and at whether
/// it has ended unasked, which is a breach.
class Vigil {
 public:
  explicit Vigil(Day& day);

  /// Stops, and judges the longest life of each process.
  void finish();

 private:
  void look(Member& member);
  /// The most that it, or a process with the same arguments, used early in any life.
  [[nodiscard]] Footprint usual_for(const Member& member);

  Day& day_;
  /// By name, and then by process id.
  std::map<std::string, std::map<int, std::vector<Footprint>>> lives_;
  std::ofstream table_;
  std::jthread watcher_;
};

}  // namespace keelson::badday
