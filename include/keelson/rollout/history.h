#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/core/time.h>
#include <keelson/rollout/kinds.h>

/// What a person does to a rollout. A shard's RollingSet is refused, in favour of its group.
namespace keelson::rollout {

struct Revision {
  std::int64_t number = 0;
  std::string version;
  Time created;
  std::vector<std::string> images;  ///< Sorted, each once.
  std::string cause;                ///< The annotation `kubernetes.io/change-cause` at the time.
  bool current = false;
  std::vector<std::string> signatures;  ///< Sorted, each once.
};

/// The last ten versions, oldest first.
[[nodiscard]] Result<std::vector<Revision>> history(const Client& client, const Target& target,
                                                    std::stop_token stop = {});

struct Undone {
  std::int64_t revision = 0;
  bool changed = false;
  std::vector<std::string> notes;  ///< What the user may not expect.
};

/// Puts the templates of a revision back into the spec, with their signatures, `customInfo` and
/// health checkers. 0 means the newest that differs from it. Sizes, budgets and the list of shards
/// stay as they are.
[[nodiscard]] Result<Undone> undo(const Client& client, const Target& target,
                                  std::int64_t revision = 0, std::stop_token stop = {});

/// False if it was so already.
[[nodiscard]] Result<bool> set_paused(const Client& client, const Target& target, bool paused,
                                      std::stop_token stop = {});

}  // namespace keelson::rollout
