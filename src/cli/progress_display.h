#pragma once

#include <keelson/client/client.h>
#include <keelson/rollout/kinds.h>
#include <keelson/rollout/progress.h>

#include "command.h"

namespace keelson::cli {

struct FollowOptions {
  Duration timeout{0};  ///< Zero: none.
  bool once = false;    ///< Show the state as it is, and don't wait.
  bool erase = false;   ///< On success, take a live display off the screen.
};

/// Shows a rollout until it has reached what its spec asks: live on a terminal, and otherwise as a
/// line for each change. It is an error if it fails, is deleted or takes too long.
[[nodiscard]] Result<> follow_rollout(const Context& context, const Client& client,
                                      const rollout::Target& target, FollowOptions options = {});

}  // namespace keelson::cli
