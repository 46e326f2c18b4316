#include "trail.h"

#include <algorithm>

#include <fmt/format.h>

namespace keelson::badday {

void Trail::note(const std::string& name, const std::string& state) {
  if (latest(name) != state) states_[name].push_back(state);
}

void Trail::note_all(const std::string& prefix, const States& present) {
  for (auto at = states_.lower_bound(prefix); at != states_.end() && at->first.starts_with(prefix);
       ++at) {
    if (!at->second.back().empty() && !present.contains(at->first)) at->second.emplace_back();
  }
  for (const auto& [name, state] : present) note(name, state);
}

std::string Trail::latest(const std::string& name) const {
  const auto at = states_.find(name);
  return at == states_.end() ? "" : at->second.back();
}

States Trail::present() const {
  States all;
  for (const auto& [name, states] : states_) {
    if (!states.back().empty()) all.emplace(name, states.back());
  }
  return all;
}

std::size_t Trail::changes() const {
  std::size_t count = 0;
  for (const auto& [name, states] : states_) count += states.size();
  return count;
}

Lines Trail::departures_from(const Trail& truth, const std::string& whose) const {
  const auto told = [](const std::string& state) { return state.empty() ? "nothing" : state; };
  const std::vector<std::string> none;
  Lines found;
  for (const auto& [name, states] : states_) {
    const auto known = truth.states_.find(name);
    const std::vector<std::string>& real = known == truth.states_.end() ? none : known->second;
    auto reached = real.begin();
    std::string before;
    for (const std::string& state : states) {
      reached = std::find(reached, real.end(), state);
      if (reached == real.end()) {
        const bool once = std::ranges::find(real, state) != real.end();
        found.push_back(fmt::format("{}: {} went from {} to {}, {}", whose, name, told(before),
                                    told(state),
                                    once ? "a step back in time" : "which never happened"));
        break;
      }
      before = state;
    }
  }
  return found;
}

Lines differences(const std::string& who, const States& has, const States& should_have) {
  Lines found;
  for (const auto& [name, state] : should_have) {
    const auto at = has.find(name);
    if (at == has.end()) {
      found.push_back(fmt::format("{} lacks {}", who, name));
    } else if (at->second != state) {
      found.push_back(fmt::format("{} has {} at {}, not at {}", who, name, at->second, state));
    }
  }
  for (const auto& [name, state] : has) {
    if (!should_have.contains(name)) found.push_back(fmt::format("{} still has {}", who, name));
  }
  return found;
}

}  // namespace keelson::badday
