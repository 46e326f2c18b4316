#include "edge_ledger.h"

#include <fmt/format.h>

namespace keelson::badday {
namespace {

States states_in(const EdgeObjects& objects, const std::string& prefix) {
  States states;
  for (const auto& [name, object] : objects) {
    if (name.starts_with(prefix)) states.emplace(name, object.state);
  }
  return states;
}

}  // namespace

void EdgeLedger::look(const EdgeObjects& held) {
  ++looks_;
  for (const auto& [name, before] : held_) {
    if (!name.starts_with("pods/") || doomed_.contains(before.uid)) continue;
    const auto now = held.find(name);
    if (now == held.end() || now->second.uid != before.uid) {
      breaches_.insert(node_ + " got a list without its running " + name);
    }
  }
  for (const auto& [name, object] : held) {
    if (!object.node.empty() && object.node != node_) {
      breaches_.insert(node_ + " got " + name + ", which is another node's");
    }
    for (const std::string& need : object.needs) {
      if (held.contains(need) || doomed_.contains(object.uid)) continue;
      breaches_.insert(fmt::format("{} got {} without {}", node_, name, need));
    }
    seen_.note(name, object.state);
  }
  // The other kinds also leave a node while they exist.
  for (const char* kind : {"pods/", "services/"}) seen_.note_all(kind, states_in(held, kind));
  held_ = held;
}

Lines EdgeLedger::breaches(const Trail& truth) const {
  Lines all = seen_.departures_from(truth, node_);
  all.insert(all.end(), breaches_.begin(), breaches_.end());
  return all;
}

Lines EdgeLedger::pending(const EdgeObjects& cluster) const {
  States wanted = states_in(cluster, "services/");
  for (const auto& [name, object] : cluster) {
    if (!name.starts_with("pods/") || object.node != node_) continue;
    wanted.emplace(name, object.state);
    for (const std::string& need : object.needs) {
      if (const auto at = cluster.find(need); at != cluster.end()) wanted[need] = at->second.state;
    }
  }
  return differences(node_, states_in(held_, ""), wanted);
}

}  // namespace keelson::badday
