#include <algorithm>

#include <keelson/core/backoff.h>

#include "random.h"

namespace keelson {
namespace {

Duration random_part(Duration duration, double fraction) {
  const double unit = static_cast<double>(detail::random_bits() >> 11) * 0x1p-53;
  return std::chrono::duration_cast<Duration>(duration * (fraction * unit));
}

}  // namespace

Duration jittered(Duration duration, double fraction) {
  return duration + random_part(duration, fraction);
}

Duration Backoff::delay(int failures) const {
  Duration full = std::min(initial, limit);
  for (int i = 1; i < std::min(failures, 64); ++i) full = full > limit / 2 ? limit : full * 2;
  return full - random_part(full, std::clamp(jitter, 0.0, 1.0));
}

}  // namespace keelson
