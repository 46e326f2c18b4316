#include <algorithm>
#include <array>
#include <optional>

#include <keelson/core/text.h>
#include <keelson/core/time.h>

namespace keelson {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

std::string zero_padded(std::int64_t value, std::size_t width) {
  const std::string digits = std::to_string(value);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string date_and_time(Time time) {
  const auto second = chrono::floor<chrono::seconds>(time);
  const auto day = chrono::floor<chrono::days>(second);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(second - day);
  return zero_padded(static_cast<int>(date.year()), 4) + '-' +
         zero_padded(static_cast<unsigned>(date.month()), 2) + '-' +
         zero_padded(static_cast<unsigned>(date.day()), 2) + 'T' +
         zero_padded(clock.hours().count(), 2) + ':' + zero_padded(clock.minutes().count(), 2) +
         ':' + zero_padded(clock.seconds().count(), 2);
}

// In `shape`, 9 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) {
    return wanted == '9' ? c >= '0' && c <= '9' : c == wanted || (wanted == 'T' && c == 't');
  });
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

// `0.digits` of `unit`, rounded down.
Duration fraction_of(Duration unit, std::string_view digits) {
  Duration part{};
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    part = (part + unit * (*digit - '0')) / 10;
  }
  return part;
}

std::optional<Time> read_time(std::string_view text) {
  if (!has_shape(text.substr(0, 19), "9999-99-99T99:99:99")) return std::nullopt;
  const auto number = [&](std::size_t at, std::size_t size = 2) {
    return static_cast<int>(*parse_int(text.substr(at, size)));
  };
  const chrono::year_month_day date = chrono::year(number(0, 4)) / number(5) / number(8);
  if (!date.ok() || number(11) > 23 || number(14) > 59 || number(17) > 59) return std::nullopt;
  chrono::sys_seconds time =
      chrono::sys_days(date) + 1h * number(11) + 1min * number(14) + 1s * number(17);
  text.remove_prefix(19);

  Duration fraction{};
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    fraction = fraction_of(1s, digits);
  }
  if (has_shape(text, "+99:99") || has_shape(text, "-99:99")) {
    if (number(1) > 23 || number(4) > 59) return std::nullopt;
    time -= (1h * number(1) + 1min * number(4)) * (text[0] == '-' ? -1 : 1);
  } else if (text != "Z" && text != "z") {
    return std::nullopt;
  }
  const chrono::year year = chrono::year_month_day(chrono::floor<chrono::days>(time)).year();
  if (year < chrono::year(1678)) return Time::min();
  if (year > chrono::year(2261)) return Time::max();
  return time + fraction;
}

std::optional<Duration> duration_unit(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Duration>, 8> units{{{"ns", 1ns},
                                                                        {"us", 1us},
                                                                        {"\u00B5s", 1us},
                                                                        {"\u03BCs", 1us},
                                                                        {"ms", 1ms},
                                                                        {"s", 1s},
                                                                        {"m", 1min},
                                                                        {"h", 1h}}};
  for (const auto& [known, unit] : units) {
    if (known == name) return unit;
  }
  return std::nullopt;
}

std::optional<Duration> read_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return 0s;
  if (text.empty()) return std::nullopt;

  __int128_t total = 0;
  while (!text.empty()) {
    const std::string_view whole = take_digits(text);
    if (text.starts_with('.')) text.remove_prefix(1);
    const std::string_view fraction = take_digits(text);
    const std::string_view name = text.substr(0, text.find_first_of(".0123456789"));
    text.remove_prefix(name.size());

    const auto unit = duration_unit(name);
    const auto count = parse_int(whole.empty() && !fraction.empty() ? "0" : whole);
    if (!unit || !count) return std::nullopt;
    total += __int128_t{*count} * unit->count() + fraction_of(*unit, fraction).count();
    if (total > Duration::max().count()) return std::nullopt;
  }
  return Duration(static_cast<std::int64_t>(negative ? -total : total));
}

std::string two_units(std::int64_t count, int per_major, const char* major, const char* minor) {
  std::string text = std::to_string(count / per_major) + major;
  if (count % per_major != 0) text += std::to_string(count % per_major) + minor;
  return text;
}

}  // namespace

std::string format_time(Time time) { return date_and_time(time) + 'Z'; }

std::string format_micro_time(Time time) {
  const auto micros = chrono::floor<chrono::microseconds>(time);
  const auto fraction = micros - chrono::floor<chrono::seconds>(micros);
  return date_and_time(time) + '.' + zero_padded(fraction.count(), 6) + 'Z';
}

Result<Time> parse_time(std::string_view text) {
  if (const auto time = read_time(text)) return *time;
  return fail(Code::invalid, quote(text) + " is not a time such as 2024-05-06T07:08:09Z");
}

Result<Duration> parse_duration(std::string_view text) {
  if (const auto duration = read_duration(text)) return *duration;
  return fail(Code::invalid, quote(text) + " is not a duration such as 500ms, 30s or 1h30m");
}

std::string format_duration(Duration duration) {
  if (duration < 0s) return '-' + format_duration(-std::max(duration, -Duration::max()));
  if (duration < 1us) return "0s";
  if (duration < 1ms) return std::to_string(duration / 1us) + "us";
  if (duration < 1s) return std::to_string(duration / 1ms) + "ms";
  if (duration < 1min) {
    const auto tenths = duration / 100ms;
    return std::to_string(tenths / 10) +
           (tenths % 10 != 0 ? '.' + std::to_string(tenths % 10) : "") + 's';
  }
  if (duration < 1h) return two_units(duration / 1s, 60, "m", "s");
  return two_units(duration / 1min, 60, "h", "m");
}

}  // namespace keelson
