#include "scheduler_ledger.h"

namespace keelson::badday {

void SchedulerLedger::applied(const std::string& name, const std::string& state) {
  acknowledged_.note(name, state);
}

void SchedulerLedger::doom(const std::string& name) { doomed_.insert(name); }

void SchedulerLedger::watched(std::string_view type, const std::string& name,
                              const std::string& state) {
  const std::string before = watch_.latest(name);
  if (before.empty() != (type == "ADDED") || (type == "MODIFIED" && before == state)) {
    breaches_.push_back(backend_ + "'s watch told " + std::string(type) + " of " + name +
                        " when it had told " + (before.empty() ? "nothing" : before));
  }
  watch_.note(name, type == "DELETED" ? "" : state);
}

Lines SchedulerLedger::breaches(const Trail& past, const States& now) const {
  Lines all = breaches_;
  append(all, watch_.departures_from(past, backend_ + "'s watch"));
  Trail kept = acknowledged_;
  for (const auto& [name, state] : now) kept.note(name, state);
  append(all, kept.departures_from(past, backend_ + "'s acknowledged applies"));
  for (const auto& [name, state] : acknowledged_.present()) {
    if (doomed_.contains(name) || now.contains(name)) continue;
    all.push_back(backend_ + " has lost " + name + ", whose apply it acknowledged");
  }
  return all;
}

Lines SchedulerLedger::pending(const States& now) const {
  return differences(backend_ + "'s watch", watch_.present(), now);
}

}  // namespace keelson::badday
