#include "selection.h"

#include <algorithm>

#include <keelson/core/hash.h>

namespace keelson::rollout::publish {
namespace {

std::chrono::seconds warmup_in(const Json& spec) {
  return std::chrono::seconds(
      std::clamp<std::int64_t>(spec["warmupSeconds"].int_or(), 0, 31'536'000));
}

// A pod's owners, as far as they are in the caches.
struct Ancestry {
  Ancestry(const Feeds& feeds, const Object& pod) {
    const std::string ns(pod.ns());
    const std::optional<Owner> of_pod = controller_of(pod);
    if (of_pod) worker = feeds.workers.cache().get({ns, of_pod->name});
    if (!worker) return;
    const std::optional<Owner> of_worker = controller_of(worker);
    if (!of_worker || !of_worker->is_a(rolling_sets())) {
      whole = pod.label(set_label).value_or("").empty();
      return;
    }
    set = feeds.sets.get({ns, of_worker->name});
    if (!set) return;
    if (set->owner && set->owner->is_a(shard_groups())) {
      group = feeds.groups.get({ns, set->owner->name});
    }
    whole = group || !set->json["metadata"]["labels"].contains(group_label);
  }

  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const {
    if (const auto value = worker.label(key)) return value;
    for (const Document* owner : {set.get(), group.get()}) {
      if (owner == nullptr) continue;
      const Json& value = owner->json["metadata"]["labels"][key];
      if (value.is_string()) return value.string_or();
    }
    return std::nullopt;
  }

  Object worker;
  Shared<Document> set;
  Shared<Document> group;
  bool whole = false;
};

Match match_of(const Selector& selector, const Object& pod, const Ancestry& owners) {
  Match match = selector.empty() ? Match::unclear : Match::yes;
  for (const Selector::Requirement& requirement : selector.requirements()) {
    std::optional<std::string_view> value = pod.label(requirement.key);
    if (!value) value = owners.label(requirement.key);
    if (requirement.matches(value)) continue;
    if (value || owners.whole) return Match::no;
    match = Match::unclear;
  }
  return match;
}

}  // namespace

Publishers::Publishers(std::vector<Shared<Publisher>> list) : all(std::move(list)) {
  for (const Shared<Publisher>& publisher : all) {
    edition = hash64(publisher->uid, edition + static_cast<std::uint64_t>(publisher->generation));
  }
}

Match Selected::match(std::size_t publisher) const {
  const auto found = std::ranges::find(by, publisher, &std::pair<std::size_t, Match>::first);
  return found == by.end() ? Match::no : found->second;
}

Selected Selection::work_out(const Object& pod, const Publishers& publishers) const {
  const Ancestry owners(feeds_, pod);
  Selected selected;
  for (std::size_t index = 0; index < publishers.all.size(); ++index) {
    const Match match = match_of(publishers.all[index]->selector, pod, owners);
    if (match != Match::no) selected.by.emplace_back(index, match);
  }
  if (owners.set) {
    selected.warmup = warmup_in(owners.set->spec());
  } else if (owners.worker && !selected.by.empty()) {
    selected.warmup = warmup_in(owners.worker.json().value_or(Json()).get("spec"));
  }
  return selected;
}

Shared<Selected> Selection::of(const PodFacts& pod, const Publishers& publishers) {
  // Held while the caches are read, so that `forget` can't come between that and the answer.
  const std::scoped_lock lock(mutex_);
  const auto known = answers_.find(pod.uid);
  if (known != answers_.end() && known->second.pod_version >= pod.version &&
      known->second.edition == publishers.edition) {
    return known->second.selected;
  }
  const core::v1::Pod cached = feeds_.pods.cache().get(pod.key);
  if (cached.uid() != pod.uid) return nullptr;
  Answer& answer = answers_[pod.uid];
  answer = {version_number(cached.resource_version()), publishers.edition,
            std::make_shared<const Selected>(work_out(cached, publishers))};
  return answer.selected;
}

void Selection::forget(std::string_view pod_uid) {
  const std::scoped_lock lock(mutex_);
  answers_.erase(std::string(pod_uid));
}

bool changes_selection(const Object& before, const Object& after) {
  if (!before || !after || owner_family(before) != owner_family(after) ||
      !std::ranges::equal(before.metadata().labels(), after.metadata().labels())) {
    return true;
  }
  const auto warmup = [](const Object& object) {
    return warmup_in(object.json().value_or(Json()).get("spec"));
  };
  return before.metadata().generation() != after.metadata().generation() &&
         warmup(before) != warmup(after);
}

}  // namespace keelson::rollout::publish
