#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>

#include "hub/hub.h"
#include "identity/entrance.h"

namespace keelson::edge::hub {

struct ServerOptions {
  HubOptions hub;
  EntranceOptions entrance;
  /// For pods and nodes without the annotation. `Duration::max()`: for ever. Zero: none.
  Duration autonomy = std::chrono::hours(24);
};

/// A Hub behind its Entrance: all that `keelson edge hub` runs. Thread-safe.
class Server {
 public:
  /// Listens at once, and returns when it has read the cluster and delivers.
  [[nodiscard]] static Result<std::unique_ptr<Server>> start(const Client& client,
                                                             const ServerOptions& options,
                                                             const std::stop_token& stop = {});

  explicit Server(Hub hub) : hub_(std::move(hub)) {}

  [[nodiscard]] std::uint16_t port() const { return entrance_->port(); }
  [[nodiscard]] Result<> check() const { return hub_.check(); }

 private:
  Hub hub_;
  std::unique_ptr<Entrance> entrance_;
  std::shared_ptr<void> autonomy_;
  std::shared_ptr<void> metrics_;
};

}  // namespace keelson::edge::hub
