#include "vigil.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/text.h>

namespace keelson::badday {

Vigil::Vigil(Day& day)
    : day_(day), watcher_([this](const std::stop_token& stop) {
        while (pause(std::chrono::seconds(1), stop)) {
          for (Member* member : day_.members()) look(*member);
        }
      }) {}

void Vigil::look(Member& member) {
  if (const auto ending = member.revive()) {
    const std::string text =
        fmt::format("{} ended with {}: {}", member.name(), ending->status.text(),
                    split(trim(ending->log), '\n').back());
    // A server that can't be reached at the start may be a wrong address, and is reported at once.
    const bool never_began = ending->status.code == 1 && day_.calm_since("api") >= ending->born &&
                             ending->log.find(member.launch().logs_once_begun) == std::string::npos;
    never_began ? day_.say("  started in an outage, " + text) : day_.breach(text);
  }
  const int pid = member.pid();
  if (const auto sample = footprint_of(pid)) lives_[member.name()][pid].push_back(*sample);
}

void Vigil::finish() {
  watcher_ = {};
  day_.say("process  longest life  memory (KiB)      descriptors  threads");
  for (const Member* member : day_.members()) {
    std::vector<Footprint> longest;
    for (const auto& [pid, samples] : lives_[member->name()]) {
      if (samples.size() > longest.size()) longest = samples;
    }
    const std::chrono::seconds lived(longest.size());
    const bool strict = day_.spares(*member);
    if (strict && lived < day_.settings().length * 3 / 4) {
      day_.breach(member->name() + " didn't live long enough for a leak to show");
    }
    if (longest.size() < 3) continue;
    const auto [early, late] = growth_of(longest);
    day_.say(fmt::format("{:<8} {:>12}  {:>6} -> {:<6}  {:>3} -> {:<3}   {:>3} -> {}",
                         member->name(), format_duration(lived), early.memory, late.memory,
                         early.descriptors, late.descriptors, early.threads, late.threads));
    for (const std::string& leak : leaks_in({early, late}, strict)) {
      day_.breach(member->name() + " " + leak);
    }
  }
}

}  // namespace keelson::badday
