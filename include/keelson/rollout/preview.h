#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/rollout/kinds.h>

namespace keelson::rollout {

/// What applying a manifest would lead to, if every pod that is started or changed comes up.
struct Forecast {
  enum class Outcome {
    completes,
    canary,   ///< It stops at the share that the spec asks for.
    held,     ///< It is paused, or has no `latestPercent`.
    stuck,    ///< It can't finish.
    invalid,  ///< The server or the controller would refuse it. No pod is touched.
    unknown,  ///< There is no telling, and nothing else here is set.
  };
  /// A pod that is restarted may be resized too, and one that is resized may be updated too.
  enum class Action { left_alone, updated, resized, restarted, replaced, removed };

  struct Pod {
    std::string name;
    Action action = Action::left_alone;
    /// For a change in place, any of `image`, `metadata`, `resources`, `routing` and `signature`.
    std::vector<std::string> changes;
  };
  struct Shard {
    std::string name;
    std::vector<Pod> pods;  ///< Those that exist and aren't terminating, by name.
    int created = 0;        ///< Pods that replace none.
    int temporary = 0;      ///< Pods that come and go again.
  };

  Target target;
  Outcome outcome = Outcome::completes;
  std::string message;  ///< Why, unless it completes.
  std::vector<Shard> shards;
  /// How often it has to wait for pods that it has started or changed, or lets some go.
  int steps = 0;
  /// Nothing for a service that is only coming up.
  std::optional<double> lowest_capacity_percent;
  double floor_percent = 0;
  std::vector<std::string> notes;  ///< What the user may not expect.
};

/// Such as `left alone`.
[[nodiscard]] std::string_view to_text(Forecast::Action action);
[[nodiscard]] std::string_view to_text(Forecast::Outcome outcome);

struct PreviewOptions {
  std::string ns;  ///< For a manifest that names none. Empty: the client's.
  /// Whose server-side apply to assume. Empty: the way that the spec was last applied.
  std::string field_manager;
};

/// Whether it is a ShardGroup or a RollingSet.
[[nodiscard]] bool can_preview(const Json& manifest);

/// Runs the controller's own decisions to their end, on a copy of the cluster's state. It makes dry
/// runs but writes nothing, and needs no controller to be running. It fails only if it can't ask.
[[nodiscard]] Result<Forecast> preview(const Client& client, const Json& manifest,
                                       const PreviewOptions& options = {},
                                       std::stop_token stop = {});

}  // namespace keelson::rollout
