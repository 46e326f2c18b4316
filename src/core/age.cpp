#include <algorithm>
#include <cstdint>

#include <keelson/core/age.h>

namespace keelson {

std::string format_age(Duration age) {
  constexpr std::int64_t minute = 60;
  constexpr std::int64_t hour = 60 * minute;
  constexpr std::int64_t day = 24 * hour;
  constexpr std::int64_t year = 365 * day;
  const std::int64_t seconds =
      std::max<std::int64_t>(std::chrono::duration_cast<std::chrono::seconds>(age).count(), 0);
  const auto one = [&](std::int64_t unit, char letter) {
    return std::to_string(seconds / unit) + letter;
  };
  const auto two = [&](std::int64_t unit, char letter, std::int64_t lesser, char lesser_letter) {
    const std::int64_t rest = seconds % unit / lesser;
    return one(unit, letter) + (rest == 0 ? "" : std::to_string(rest) + lesser_letter);
  };
  if (seconds < 2 * minute) return one(1, 's');
  if (seconds < 10 * minute) return two(minute, 'm', 1, 's');
  if (seconds < 3 * hour) return one(minute, 'm');
  if (seconds < 8 * hour) return two(hour, 'h', minute, 'm');
  if (seconds < 2 * day) return one(hour, 'h');
  if (seconds < 8 * day) return two(day, 'd', hour, 'h');
  if (seconds < 2 * year) return one(day, 'd');
  return seconds < 8 * year ? two(year, 'y', day, 'd') : one(year, 'y');
}

}  // namespace keelson
