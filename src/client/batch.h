#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>

#include "operation.h"

namespace keelson::detail {

/// How many requests a batch may have under way. It doubles with each round of successes until
/// the server pushes back; then it halves, and grows by one a round.
class Window {
 public:
  Window(std::size_t limit, bool slow_start);

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(size_); }
  /// To be noted when a request starts, and passed to `throttled`.
  [[nodiscard]] std::size_t round() const { return round_; }

  void succeeded();
  /// The refusals of requests that were under way together count once.
  void throttled(std::size_t started_in_round);

 private:
  double limit_;
  double size_;
  std::size_t round_ = 0;
};

struct BatchItems {
  std::size_t count = 0;
  /// Called once for each index, when its turn comes.
  std::function<Result<Operation>(std::size_t)> make;
  /// Called once for each index.
  std::function<void(std::size_t, Result<net::Response>)> done;
  /// If set, the batch runs until it is stopped. This raises the count to what there is by now, and
  /// gives a token that fires when there is more, or when the batch is stopped.
  std::function<std::stop_token(std::size_t& count)> more;
};

Result<Object> answer_to(const Write& write, Result<net::Response> response);

/// Runs operations at once, from the calling thread. Each has `timeout` for all its attempts.
void run_batch(const Client& client, const BatchItems& items, const BatchOptions& options,
               std::chrono::milliseconds timeout, std::stop_token stop);

}  // namespace keelson::detail
