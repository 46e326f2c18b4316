#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace keelson::rollout {

/// One version of a group: for each shard key, the ID of its template.
using Version = std::map<std::string, std::string, std::less<>>;

/// For each shard key, how many pods each template has.
using Census = std::map<std::string, std::map<std::string, int, std::less<>>, std::less<>>;

/// The versions that a group has in service, by first appearance.
struct Lineage {
  std::vector<Version> versions;
  std::size_t latest = 0;

  bool operator==(const Lineage&) const = default;
};

/// Makes `wanted` the latest version, and forgets those that no pod needs. Every version in the
/// result has exactly the shards of `wanted`. With `holding`, the stable version stays even
/// without pods, since lost replicas must come back on it.
Lineage advance(const Lineage& known, const Version& wanted, const Census& census, bool holding);

}  // namespace keelson::rollout
