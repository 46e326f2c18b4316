#include "diagnosis.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/backoff.h>
#include <keelson/core/text.h>

namespace keelson::rollout {
namespace {

constexpr std::chrono::milliseconds first_recheck{50};

// Go reads null as an empty map, or as an empty string.
bool is_map_of_strings(const Json& value) {
  return (value.is_object() || value.is_null()) &&
         std::ranges::all_of(value.members(), [](const auto& member) {
           return member.second.is_string() || member.second.is_null();
         });
}

Json metas_that_fit(const Json& reply) {
  constexpr std::size_t cost_of_entry = 32;
  Json kept = Json::object();
  std::size_t left = max_kept_metas_bytes;
  const auto keep = [&](std::string_view key) {
    const std::size_t size = cost_of_entry + key.size() + reply[key].string_or().size();
    if (size > left || kept.contains(key)) return;
    left -= size;
    kept[key] = reply[key].string_or();
  };
  if (reply.contains("signature")) keep("signature");
  for (const auto& [key, value] : reply.members()) keep(key);
  return kept;
}

}  // namespace

CheckReply CheckReply::of(const CheckPlan& plan, int status, std::string_view body) {
  if (status != 200) {
    return {.problem = fmt::format("the health check of {} got status {}, not 200",
                                   truncate(plan.checker.path, 80), status)};
  }
  if (plan.checker.kind == Checker::Kind::lv7) return {.kind = Kind::success, .acknowledged = true};

  const Result<Json> reply = Json::parse(body);
  if (!reply || !is_map_of_strings(*reply)) {
    return {.kind = Kind::unreadable,
            .problem = "the reply to the health check is not a JSON object of strings"};
  }
  const std::string_view signature = reply->get("signature").string_or();
  CheckReply result{.kind = Kind::success,
                    .acknowledged = signature == plan.signature,
                    .metas = std::make_shared<const Json>(metas_that_fit(*reply))};
  if (!result.acknowledged) {
    result.problem = fmt::format("signature {} is not acknowledged: the pod reports {}",
                                 quote(plan.signature), quote(signature));
  }
  return result;
}

CheckReply CheckReply::of(const Error& error) {
  return {.problem = "the health check failed: " + printable(truncate(error.text(), 200))};
}

Duration Diagnosis::note(CheckReply reply, const Checker& checker, Instant now, Duration period) {
  if (reply.kind == CheckReply::Kind::success) {
    failures_ = 0;
    health_.state = Health::State::alive;
    health_.acknowledged = reply.acknowledged;
    health_.metas = std::move(reply.metas);
  } else if (reply.kind == CheckReply::Kind::failure) {
    note_failure(checker, now, period);
  }
  health_.problem = health_.passes() ? "" : std::move(reply.problem);

  if (health_.passes()) waits_ = 0;
  const bool awaited = health_.state == Health::State::unknown ||
                       (health_.state == Health::State::alive && !health_.acknowledged);
  if (!awaited) return period;
  waits_ = std::min(waits_ + 1, 30);
  return Backoff{.initial = first_recheck, .limit = period, .jitter = 0}.delay(waits_);
}

void Diagnosis::note_failure(const Checker& checker, Instant now, Duration period) {
  if (failures_ == 0) since_ = now;
  failures_ = std::min(failures_ + 1, checker.lost_count);
  if (health_.state == Health::State::lost) {
    if (now - since_ >= checker.lost_timeout) health_.state = Health::State::dead;
  } else if (health_.state != Health::State::dead && failures_ >= checker.lost_count &&
             // Being asked more often must not make a pod lost sooner.
             now - since_ >= (checker.lost_count - 1) * period) {
    health_.state = Health::State::lost;
    since_ = now;
  }
}

}  // namespace keelson::rollout
