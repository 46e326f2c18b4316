#include "lineage.h"

#include <algorithm>

#include "model.h"

namespace keelson::rollout {
namespace {

int pods_on(const Census& census, const std::string& key, const std::string& id) {
  const auto shard = census.find(key);
  if (shard == census.end()) return 0;
  const auto pods = shard->second.find(id);
  return pods == shard->second.end() ? 0 : pods->second;
}

// A shard that an old version never had serves it with the template that it came with.
Version with_shards_of(const Version& wanted, const Version& old) {
  Version version = wanted;
  for (auto& [key, id] : version) {
    if (const auto had = old.find(key); had != old.end()) id = had->second;
  }
  return version;
}

// After a restore without status, the pods are the only record of what came before.
Version guess_stable(const Version& wanted, const Census& census) {
  Version version = wanted;
  for (auto& [key, id] : version) {
    const auto shard = census.find(key);
    if (shard == census.end()) continue;
    int most = 0;
    for (const auto& [other, pods] : shard->second) {
      if (other == wanted.at(key) || pods <= most) continue;
      most = pods;
      id = other;
    }
  }
  return version;
}

// A version is needed while it could serve, or while it alone accounts for some pod.
bool is_needed(const std::vector<Version>& versions, std::size_t index, const Version& wanted,
               const Census& census) {
  bool could_serve = true;
  bool has_old_pods = false;
  for (const auto& entry : versions[index]) {
    const std::string& key = entry.first;
    const std::string& id = entry.second;
    if (pods_on(census, key, id) == 0) {
      const auto shard = census.find(key);
      could_serve = could_serve && (shard == census.end() || shard->second.empty());
      continue;
    }
    if (id == wanted.at(key)) continue;
    has_old_pods = true;
    const auto same = [&](const Version& other) { return other.at(key) == id; };
    if (std::ranges::count_if(versions, same) == 1) return true;
  }
  return could_serve && has_old_pods;
}

}  // namespace

Lineage advance(const Lineage& known, const Version& wanted, const Census& census, bool holding) {
  std::vector<Version> versions;
  const auto add = [&](Version version) {
    if (std::ranges::find(versions, version) == versions.end()) {
      versions.push_back(std::move(version));
    }
  };
  for (const Version& old : known.versions) add(with_shards_of(wanted, old));
  if (versions.empty()) add(guess_stable(wanted, census));
  add(wanted);

  for (std::size_t index = versions.size(); index-- > (holding ? 1 : 0);) {
    if (versions[index] == wanted) continue;
    if (versions.size() > max_versions || !is_needed(versions, index, wanted, census)) {
      versions.erase(versions.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }
  // Once another old version has taken all its places, that one is what a canary falls back on.
  while (versions.size() > 2 && versions[0] != wanted && versions[1] != wanted &&
         !is_needed(versions, 0, wanted, census)) {
    versions.erase(versions.begin());
  }
  const auto latest = std::ranges::find(versions, wanted) - versions.begin();
  return {std::move(versions), static_cast<std::size_t>(latest)};
}

}  // namespace keelson::rollout
