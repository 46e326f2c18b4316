#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson {

using Duration = std::chrono::nanoseconds;
/// A point on the monotonic clock, for deadlines and intervals.
using Instant = std::chrono::steady_clock::time_point;
/// A point on the calendar, for what is stored in objects.
using Time = std::chrono::system_clock::time_point;

/// `2024-05-06T07:08:09Z`, the form of a `metav1.Time`.
[[nodiscard]] std::string format_time(Time time);
/// `2024-05-06T07:08:09.123456Z`, the form of a `metav1.MicroTime`.
[[nodiscard]] std::string format_micro_time(Time time);
/// Reads RFC 3339, with any fraction and offset. Years that `Time` can't hold (before 1678, after
/// 2261) saturate.
[[nodiscard]] Result<Time> parse_time(std::string_view text);

/// Reads Go's form, which flags and manifests use: `300ms`, `1.5s`, `1h30m`, `0`.
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);
/// The same form, rounded for a person: `250ms`, `4.2s`, `3m5s`, `2h10m`.
[[nodiscard]] std::string format_duration(Duration duration);

}  // namespace keelson
