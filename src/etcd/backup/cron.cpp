#include "cron.h"

#include <algorithm>
#include <vector>

#include <keelson/core/text.h>

namespace keelson::etcd::backup {
namespace {
namespace crontab {

struct Field {
  const char* name;
  int low;
  int high;
  std::string_view words;  ///< Names for the values from `low`.
};

constexpr std::pair<std::string_view, std::string_view> shorthands[] = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"}};

/// The 29th of February can be eight years away.
constexpr std::chrono::days horizon{9 * 366};

bool has(std::uint64_t bits, std::int64_t value) { return ((bits >> value) & 1U) != 0; }

std::int64_t value_of(std::string_view text, const Field& field) {
  const auto words = split(field.words, ' ');
  const auto word = std::ranges::find(words, text);
  if (!text.empty() && word != words.end()) return field.low + (word - words.begin());
  return parse_int(text).value_or(-1);
}

Result<std::uint64_t> parse_field(std::string_view text, const Field& field) {
  std::uint64_t bits = 0;
  for (const std::string_view item : split(text, ',')) {
    const auto stepped = split(item, '/');
    const auto range = split(stepped[0], '-');
    const bool all = stepped[0] == "*" || stepped[0] == "?";
    const std::int64_t step = stepped.size() > 1 ? parse_int(stepped[1]).value_or(0) : 1;
    const std::int64_t from = all ? field.low : value_of(range[0], field);
    const bool open_ended = all || (range.size() == 1 && stepped.size() > 1);
    const std::int64_t to = open_ended ? field.high : value_of(range.back(), field);
    if (stepped.size() > 2 || range.size() > 2 || step < 1 || step > field.high + 1 ||
        from < field.low || from > to || to > field.high) {
      return fail(Code::invalid, quote(item) + " is no " + field.name + ". Write values from " +
                                     std::to_string(field.low) + " to " +
                                     std::to_string(field.high) + ", as in *, 3, 1-5, 2,4 or */2");
    }
    for (std::int64_t value = from; value <= to; value += step) bits |= std::uint64_t{1} << value;
  }
  return bits;
}

}  // namespace crontab
}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  std::string line = to_lower(trim(text));
  std::ranges::replace(line, '\t', ' ');
  for (const auto& [name, meaning] : crontab::shorthands) {
    if (line == name) line = meaning;
  }
  std::vector<std::string_view> fields = split(line, ' ');
  std::erase(fields, "");

  Cron cron;
  if (fields.size() == 2 && fields[0] == "@every") {
    cron.every_ = std::chrono::floor<std::chrono::seconds>(KEELSON_TRY(parse_duration(fields[1])));
    if (cron.every_.count() < 1 || cron.every_ > std::chrono::days(366)) {
      return fail(Code::invalid, "@every takes from 1s to a year");
    }
    return cron;
  }
  if (fields.size() != 5) {
    return fail(Code::invalid, quote(text) +
                                   " is no schedule. Write minute, hour, day, month and weekday in "
                                   "UTC, as in \"30 2 * * *\", or @daily, or \"@every 15m\"");
  }
  using crontab::parse_field;
  cron.minutes_ = KEELSON_TRY(parse_field(fields[0], {"minute", 0, 59}));
  cron.hours_ = KEELSON_TRY(parse_field(fields[1], {"hour", 0, 23}));
  cron.days_ = KEELSON_TRY(parse_field(fields[2], {"day", 1, 31}));
  cron.months_ = KEELSON_TRY(
      parse_field(fields[3], {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}));
  cron.weekdays_ =
      KEELSON_TRY(parse_field(fields[4], {"weekday", 0, 7, "sun mon tue wed thu fri sat"}));
  cron.weekdays_ |= cron.weekdays_ >> 7U;  // Sunday is 0 or 7.
  const auto any = [](std::string_view field) { return field == "*" || field == "?"; };
  cron.either_day_ = !any(fields[2]) && !any(fields[4]);
  if (cron.next(Time()) == Time::max()) return fail(Code::invalid, quote(text) + " never comes");
  return cron;
}

bool Cron::on(std::chrono::sys_days day) const {
  const std::chrono::year_month_day date(day);
  const bool by_date = crontab::has(days_, static_cast<unsigned>(date.day()));
  const bool by_weekday = crontab::has(weekdays_, std::chrono::weekday(day).c_encoding());
  return crontab::has(months_, static_cast<unsigned>(date.month())) &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

Time Cron::next(Time after) const {
  if (every_.count() > 0) return Time((after.time_since_epoch() / every_ + 1) * every_);
  const auto first = std::chrono::floor<std::chrono::days>(after);
  for (auto day = first; day < first + crontab::horizon; ++day) {
    if (!on(day)) continue;
    for (int minute = 0; minute < 24 * 60; ++minute) {
      const Time time = day + std::chrono::minutes(minute);
      if (time > after && crontab::has(hours_, minute / 60) &&
          crontab::has(minutes_, minute % 60)) {
        return time;
      }
    }
  }
  return Time::max();
}

std::optional<Time> Cron::due(Time after, Time now) const {
  if (next(after) > now) return std::nullopt;
  // By halves, since a schedule that was suspended for long has missed very many times.
  for (Time late = now; late - after > std::chrono::seconds(1);) {
    const Time middle = after + (late - after) / 2;
    (next(middle) <= now ? after : late) = middle;
  }
  return next(after);
}

}  // namespace keelson::etcd::backup
