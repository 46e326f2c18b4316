#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/runtime/controller.h>
#include <keelson/runtime/metrics.h>
#include <keelson/runtime/part.h>
#include <keelson/runtime/work_queue.h>

namespace keelson::detail {

/// What a ControllerBuilder was told.
struct ControllerSpec {
  struct Source {
    Informer* cache = nullptr;
    Predicate<> when;
    KeysOf<> keys;  ///< Empty: the controlling owner.
  };

  std::string name;
  std::shared_ptr<WorkQueue> queue;
  const Part* part = nullptr;
  std::vector<Informer*> reconciled;
  std::vector<Source> sources;
  int workers = 1;
  Duration resync{};
  std::function<Result<Next>(const Key&, std::stop_token)> reconcile;
  std::function<Result<Next>(const Key&, std::stop_token)> elsewhere;
};

/// Fails if the controller couldn't do what it was told.
[[nodiscard]] Result<> check_controller(const ControllerSpec& spec);

/// Feeds the queue from the sources, and reconciles until `stop` fires. When it returns, none of
/// the spec's functions is running.
void run_controller(const ControllerSpec& spec, const Metrics& metrics, const Clock& clock,
                    const std::stop_token& stop);

}  // namespace keelson::detail
