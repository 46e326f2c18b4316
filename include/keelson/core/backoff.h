#pragma once

#include <keelson/core/time.h>

namespace keelson {

/// `duration` plus a random part of up to `fraction` of it, so that clients don't act in step.
[[nodiscard]] Duration jittered(Duration duration, double fraction);

/// Delays that double with each failure.
struct Backoff {
  Duration initial = std::chrono::milliseconds(800);
  Duration limit = std::chrono::seconds(30);
  /// Up to this fraction of each delay is taken off at random, so `limit` is never passed.
  double jitter = 0.5;

  /// The wait after the given number of failures in a row, counting from 1.
  [[nodiscard]] Duration delay(int failures) const;
};

}  // namespace keelson
