#include "vigil.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/text.h>

namespace keelson::badday {

Vigil::Vigil(Day& day)
    : day_(day),
      table_(day.settings().folder + "/footprints.csv"),
      watcher_([this](const std::stop_token& stop) {
        table_ << "time,process,pid,memory_kib,descriptors,threads\n";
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
  const auto sample = footprint_of(pid);
  if (!sample) return;
  lives_[member.name()][pid].push_back(*sample);
  table_ << fmt::format("{},{},{},{},{},{}\n", format_time(Clock::system().wall()), member.name(),
                        pid, sample->memory, sample->descriptors, sample->threads)
         << std::flush;
}

// A short life may begin as a standby and end as a leader, which needs a hundred threads more.
Footprint Vigil::usual_for(const Member& member) {
  Footprint most;
  for (const Member* twin : day_.members()) {
    if (twin->launch().arguments != member.launch().arguments) continue;
    for (const auto& [pid, samples] : lives_[twin->name()]) {
      if (samples.size() < 3) continue;
      const Footprint early = growth_of(samples).early;
      most = {std::max(most.memory, early.memory), std::max(most.descriptors, early.descriptors),
              std::max(most.threads, early.threads)};
    }
  }
  return most;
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
    for (const std::string& leak : leaks_in({strict ? early : usual_for(*member), late}, strict)) {
      day_.breach(member->name() + " " + leak);
    }
  }
}

}  // namespace keelson::badday
