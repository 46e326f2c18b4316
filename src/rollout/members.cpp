#include "members.h"

#include <algorithm>
#include <unordered_map>

#include "names.h"

namespace keelson::rollout {
namespace {

std::size_t place_of(const Holdings& holdings, std::string_view name) {
  const auto name_of = [](const auto& worker) -> std::string_view { return worker->key.name; };
  const auto found = std::ranges::lower_bound(holdings.workers, name, {}, name_of);
  if (found == holdings.workers.end() || name_of(*found) != name) return holdings.workers.size();
  return static_cast<std::size_t>(found - holdings.workers.begin());
}

class RosterMaker {
 public:
  RosterMaker(const Holdings& holdings, const Templates& templates)
      : holdings_(holdings),
        templates_(templates),
        pod_of_(holdings.workers.size()),
        taken_(holdings.workers.size()) {
    owners_.reserve(holdings.pods.size());
    for (const Shared<PodFacts>& pod : holdings.pods) {
      const std::size_t place = owner_of(*pod, owners_.empty() ? 0 : owners_.back() + 1);
      owners_.push_back(place);
      if (place < pod_of_.size()) pod_of_[place] = &pod;
    }
    roster_.members.reserve(holdings.pods.size());
  }

  void add_intent(const Ledger::Creating& intent) {
    const auto known = templates_.find(intent.template_id);
    if (!holdings_.set || known == templates_.end()) return;
    std::vector<Part> parts;
    std::vector<std::size_t> places;
    for (const PodTemplate& each : known->second->pods()) {
      Part& part = parts.emplace_back();
      const std::size_t place = place_of(holdings_, part_name(intent.worker, each.part));
      if (place == pod_of_.size()) continue;
      if (!usable(place) || taken_[place]) return;
      places.push_back(place);
      part.worker = holdings_.workers[place];
      if (pod_of_[place] != nullptr) part.pod = *pod_of_[place];
      if (part.pod && !part.alive()) return;
    }
    if (std::ranges::all_of(parts, &Part::alive)) return;
    for (const std::size_t place : places) taken_[place] = true;
    roster_.members.push_back({parts.front(),
                               {parts.begin() + 1, parts.end()},
                               &intent,
                               intent.template_id,
                               intent.ordinal});
  }

  Roster finish() && {
    std::unordered_map<std::string_view, std::size_t> gangs;
    for (std::size_t index = 0; index < owners_.size(); ++index) {
      const Shared<PodFacts>& pod = holdings_.pods[index];
      const std::size_t place = owners_[index];
      if (pod->owner_uid.empty() || (place < taken_.size() && taken_[place])) continue;
      Part part{pod, place < taken_.size() ? holdings_.workers[place] : nullptr};
      if (!pod->gang.empty()) {
        const auto [gang, is_new] = gangs.try_emplace(pod->gang, roster_.members.size());
        if (!is_new) {
          roster_.members[gang->second].others.push_back(std::move(part));
          continue;
        }
      }
      roster_.members.push_back({std::move(part), {}, nullptr, pod->template_id, pod->ordinal});
    }
    for (const auto& [name, index] : gangs) arrange_gang(roster_.members[index]);
    for (std::size_t place = 0; place < taken_.size(); ++place) {
      if (usable(place) && !taken_[place] && pod_of_[place] == nullptr) {
        roster_.vacant.push_back(holdings_.workers[place]);
      }
    }
    return std::move(roster_);
  }

 private:
  // Those of an earlier set of this name, like any that are being deleted, take their pods along.
  [[nodiscard]] bool usable(std::size_t place) const {
    const WorkerFacts& worker = *holdings_.workers[place];
    return holdings_.set && worker.ours && worker.owner_uid == holdings_.set->uid &&
           !worker.terminating;
  }

  [[nodiscard]] std::size_t owner_of(const PodFacts& pod, std::size_t likely) const {
    // Pods sort as their workers do.
    if (likely < pod_of_.size() && holdings_.workers[likely]->uid == pod.owner_uid) {
      return usable(likely) ? likely : pod_of_.size();
    }
    // Until the cache catches up, two workers may have one name.
    for (std::size_t place = place_of(holdings_, pod.worker);
         place < pod_of_.size() && holdings_.workers[place]->key.name == pod.worker; ++place) {
      if (holdings_.workers[place]->uid == pod.owner_uid && usable(place)) return place;
    }
    return pod_of_.size();
  }

  // An update that reached only some parts is taken to be the gang's, and is then finished.
  void arrange_gang(Member& gang) const {
    Time latest;
    gang.for_each_part([&](const Part& part) {
      const auto began = part.pod->restart ? part.pod->restart->began : std::nullopt;
      if (!began || *began <= latest) return;
      latest = *began;
      gang.template_id = part.pod->template_id;
    });
    const auto known = templates_.find(gang.template_id);
    if (known == templates_.end()) return;
    gang.whole = known->second->pods().size() == gang.others.size() + 1;
    for (Part& part : gang.others) {
      if (part.pod->part == known->second->pods().front().part) std::swap<Part>(gang, part);
    }
  }

  const Holdings& holdings_;
  const Templates& templates_;
  std::vector<const Shared<PodFacts>*> pod_of_;
  std::vector<std::size_t> owners_;  // For each pod.
  std::vector<bool> taken_;
  Roster roster_;
};

}  // namespace

Roster roster_of(const Holdings& holdings, std::string_view shard,
                 const std::vector<Ledger::Creating>& intents, const Templates& templates) {
  RosterMaker maker(holdings, templates);
  for (const Ledger::Creating& intent : intents) {
    if (intent.shard == shard) maker.add_intent(intent);
  }
  return std::move(maker).finish();
}

Shared<WorkerFacts> find_worker(const Holdings& holdings, std::string_view name) {
  const std::size_t place = place_of(holdings, name);
  return place < holdings.workers.size() ? holdings.workers[place] : nullptr;
}

}  // namespace keelson::rollout
