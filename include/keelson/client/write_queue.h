#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

namespace keelson {

/// Sends writes without making anyone wait for the answers: a `send_all` that never ends. They are
/// started in the order in which they were added, and may land in any. Thread-safe.
///
///     manager.add_task("writes", [&](std::stop_token stop) { return queue.run(stop); });
///     queue.add(write, [](WriteQueue::Answer answer) { ... });
class WriteQueue {
 public:
  struct Answer {
    Result<Object> result;  ///< As from `Client::send`.
    Instant started;        ///< When it had its turn, on the system's clock.
  };

  /// At most `concurrency` writes are in flight, and fewer for a while after a 429. The caller
  /// bounds how many may wait.
  explicit WriteQueue(Client client, std::size_t concurrency = 256);
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  /// `run` must have returned.
  ~WriteQueue();

  /// Returns at once. `done` is called once, on the thread of `run`, and holds up other answers.
  /// Once `run` has ended, it is called from here, with `reason_not_sent`.
  void add(Write write, std::function<void(Answer)> done);

  /// How many writes have no answer yet.
  [[nodiscard]] std::size_t pending() const;

  /// Sends until `stop` fires, and then fails whatever is left. Call it once.
  Result<> run(const std::stop_token& stop);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson
