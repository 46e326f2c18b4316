#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson::etcd::backup {

/// A schedule as a CronJob takes it, in UTC.
class Cron {
 public:
  /// Five fields, a name such as `@daily`, or `@every DURATION`. One that never comes is refused.
  [[nodiscard]] static Result<Cron> parse(std::string_view text);

  /// The first time that is later than `after`.
  [[nodiscard]] Time next(Time after) const;
  /// The last time that is later than `after` and no later than `now`.
  [[nodiscard]] std::optional<Time> due(Time after, Time now) const;

 private:
  Cron() = default;
  [[nodiscard]] bool on(std::chrono::sys_days day) const;

  std::chrono::seconds every_{};
  // One bit for each value.
  std::uint64_t minutes_ = 0;
  std::uint64_t hours_ = 0;
  std::uint64_t days_ = 0;
  std::uint64_t months_ = 0;
  std::uint64_t weekdays_ = 0;
  bool either_day_ = false;  ///< Both the day and the weekday are given, and either will do.
};

}  // namespace keelson::etcd::backup
