#include "pair.h"

#include <algorithm>

#include <fmt/format.h>

namespace keelson::badday {

using namespace std::chrono_literals;

Pair::Pair(Day& day, PairOptions options) : day_(day), options_(std::move(options)) {
  members_[1] = &day.launch({.name = options_.name + "-b", .arguments = options_.arguments});
  await(members_[1]->name() + " to lead", [&] { return options_.leads(*members_[1]); });
  members_[0] =
      &day.launch({.name = options_.name + "-a", .arguments = options_.arguments, .elder = true});
  leader();
}

std::vector<Fault> Pair::faults() {
  const auto killing = [this](const Blow& blow) {
    Member* victim = &leader();
    std::string before;
    while (day_.spares(*victim)) {
      before += depose(*victim, false, {}) + "; then ";
      victim = &leader();
    }
    return before + depose(*victim, true, blow.length);
  };
  const auto freezing = [this](const Blow& blow) { return depose(leader(), false, blow.length); };
  const std::string& name = options_.name;
  return {{name + " leader killed", {name}, options_.avoids, 15s, 30s, killing},
          {name + " leader frozen", {name}, {}, 15s, 45s, freezing}};
}

Member& Pair::leader() {
  Member* found = nullptr;
  await("a leader and a standby of " + options_.name, [&] {
    for (Member* member : members_) {
      if (stands_by(other(*member)) && options_.leads(*member)) found = member;
    }
    return found != nullptr;
  });
  return *found;
}

Member& Pair::other(const Member& member) const {
  return *members_[members_[0] == &member ? 1 : 0];
}

std::string Pair::depose(Member& victim, bool kill, Duration length) {
  Clock& clock = Clock::system();
  const Instant struck = clock.now();
  kill ? victim.kill() : victim.freeze();
  const Member& heir = other(victim);
  // The longest that it has gone without a leader while nothing kept the heir from leading.
  Duration took{};
  await(heir.name() + " to take over", [&] {
    const bool leads = options_.leads(heir);
    took = std::max(took, clock.now() - std::max(struck, day_.calm_since(options_.needs)));
    return leads;
  });
  const bool met_outage = day_.calm_since(options_.needs) > struck;
  const std::string outcome = fmt::format(
      "{} was {}, and {} took over after {}{}", victim.name(), kill ? "killed" : "frozen",
      heir.name(), format_duration(took), met_outage ? ", not counting an outage" : "");
  // A short day shares its machine with other tests.
  if (took > (day_.settings().is_long() ? 20s : 90s)) day_.breach(outcome);
  {
    const std::lock_guard lock(mutex_);
    takeovers_.push_back(took);
    if (met_outage) ++in_outages_;
  }

  clock.sleep_until(struck + length);

  kill ? victim.start() : victim.thaw();
  leader();
  return outcome;
}

bool Pair::stands_by(const Member& member) const {
  const std::string log = member.log();
  const std::size_t since = log.rfind(options_.logs_standing_by);
  return since != std::string::npos && log.find(options_.logs_leading, since) == std::string::npos;
}

std::string Pair::summary() const {
  const std::lock_guard lock(mutex_);
  if (takeovers_.empty()) return "no takeovers";
  return fmt::format("{} takeovers, of which {} met an outage, the slowest in {}",
                     takeovers_.size(), in_outages_, format_duration(std::ranges::max(takeovers_)));
}

}  // namespace keelson::badday
