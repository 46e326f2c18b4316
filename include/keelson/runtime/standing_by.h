#pragma once

#include <functional>
#include <stop_token>

#include <keelson/runtime/manager.h>

namespace keelson {

/// Runs a manager that `set_up` has filled, as `Manager::run` does. When that loses its lease, it
/// is destroyed and a new one stands by, so the process outlasts an outage of the API server.
///
/// `set_up` is called for each manager, on this thread, and must carry no state from one to the
/// next. The later ones wait for their caches without a limit, and their metrics start from zero.
[[nodiscard]] Result<> run_standing_by_again(const Client& client, ManagerOptions options,
                                             const std::function<void(Manager&)>& set_up,
                                             const std::stop_token& stop);

}  // namespace keelson
