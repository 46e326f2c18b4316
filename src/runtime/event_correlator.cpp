#include "event_correlator.h"

#include <algorithm>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

constexpr std::size_t messages_to_combine = 10;
constexpr std::chrono::minutes combining_window(10);

std::string new_event_name(std::string_view object) {
  std::string name(truncate(object, 240));
  while (name.ends_with('.') || name.ends_with('-')) name.pop_back();
  return name + '.' + random_suffix(12);
}

}  // namespace

bool EventCorrelator::combines(std::uint64_t reason, std::uint64_t message, Instant now) {
  Similar& similar = similar_[reason];
  if (now - similar.last > combining_window) similar.messages.clear();
  similar.last = now;
  if (similar.messages.size() < messages_to_combine) similar.messages.insert(message);
  return similar.messages.size() == messages_to_combine;
}

bool EventCorrelator::admits(std::uint64_t subject, Instant now) {
  Instant& refilled_at = refilled_at_[subject];
  const Instant after_this = std::max(refilled_at, now) + refill_;
  if (after_this - now > refill_ * burst_) return false;
  refilled_at = after_this;
  return true;
}

std::optional<Json> EventCorrelator::correlate(const Occurrence& occurrence, Instant now,
                                               Time wall) {
  const auto& [about, type, reason, message] = occurrence;
  // By type too, so that routine events can't crowd out warnings.
  const std::uint64_t subject = hash64(type, hash64(about.dump()));
  const std::uint64_t same_reason = hash64(reason, subject);
  const std::uint64_t same_message = hash64(message, same_reason);
  const bool combined = combines(same_reason, same_message, now);

  Series& series = series_[combined ? same_reason : same_message];
  if (++series.count == 1) {
    series.name = new_event_name(about["name"].string_or());
    series.first = wall;
  }
  if (!admits(subject, now)) return std::nullopt;
  return Json::object({
      {"metadata", Json::object({{"name", series.name},
                                 {"namespace", about["namespace"].string_or("default")}})},
      {"involvedObject", about},
      {"type", type},
      {"reason", reason},
      {"message", combined ? "(combined from similar events): " + message : message},
      {"count", series.count},
      {"firstTimestamp", format_time(series.first)},
      {"lastTimestamp", format_time(wall)},
  });
}

}  // namespace keelson::detail
