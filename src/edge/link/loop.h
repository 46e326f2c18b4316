#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson::edge {

struct Timing {
  /// To connect, shake hands and be accepted. After a hub's restart, thousands queue for that.
  Duration greeting = std::chrono::seconds(30);
  /// An agent pings when it has sent nothing for this long, and a hub after twice as long.
  Duration ping = std::chrono::seconds(15);
  /// A peer that sends nothing, or takes nothing of what waits for it, for this long is cut off.
  Duration silence = std::chrono::seconds(50);
};

/// Bytes through sockets, TLS included.
struct Traffic {
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

class Poller;

/// A thread that carries any number of connections. Copies share it, and the last one joins it.
class Loop {
 public:
  [[nodiscard]] static Result<Loop> start();

  /// Of every connection that it has carried. Thread-safe.
  [[nodiscard]] Traffic traffic() const;
  [[nodiscard]] Poller& poller() const { return *poller_; }

 private:
  explicit Loop(std::shared_ptr<Poller> poller) : poller_(std::move(poller)) {}

  std::shared_ptr<Poller> poller_;
};

}  // namespace keelson::edge
