#include "pass.h"

#include <keelson/core/backoff.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::rollout {
namespace {

constexpr Backoff refusal_backoff{.initial = std::chrono::milliseconds(500),
                                  .limit = std::chrono::minutes(1)};
constexpr std::size_t writes_in_flight = 64;

bool is_refusal(Code code) {
  return code == Code::invalid || code == Code::forbidden || code == Code::already_exists ||
         code == Code::not_found || code == Code::limit_exceeded;
}

}  // namespace

Result<> Pass::confirm(bool certain) const {
  if (memory.knowledge.covers(stored.sequence) && (fresh || !certain)) return {};
  return fail(Error{.code = Code::conflict,
                    .message = "another process is writing its status",
                    .reason = std::string(reason_unconfirmed)});
}

bool Batch::allows(const Purpose& purpose, const Stamp* subject) {
  const auto refusal = pass_.memory.refusals.find(purpose);
  const bool paused =
      refusal != pass_.memory.refusals.end() && !pass_.memory.timers.reached(refusal->second.until);
  if (paused) still_paused_.insert(purpose);
  const bool outdated = subject != nullptr && pass_.memory.knowledge.is_outdated(*subject);
  if (!paused && !outdated && !probed_.contains(purpose)) return true;
  held_back_ = true;
  return false;
}

void Batch::add(const Purpose& purpose, Write write, const Stamp* subject, Handler handler) {
  if (!allows(purpose, subject)) return;
  // Writes of one scope are all alike, so one of them finds out whether it is still refused.
  if (!purpose.scope.empty() && pass_.memory.refusals.contains(purpose)) probed_.insert(purpose);
  writes_.push_back(std::move(write));
  items_.push_back({purpose, subject, std::move(handler)});
}

Result<bool> Batch::send() {
  Memory& memory = pass_.memory;
  std::vector<Result<Object>> answers;
  if (!writes_.empty()) {
    KEELSON_TRY(pass_.confirm());
    answers = pass_.client.send_all(writes_, {.concurrency = writes_in_flight, .slow_start = false},
                                    pass_.stop);
  }

  bool all_done = !held_back_;
  std::optional<Error> trouble;
  std::map<Purpose, Error> refused;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    const Result<Object>& answer = answers[index];
    const Item& item = items_[index];
    if (answer) memory.last_learned = memory.timers.now();
    if (item.handler && item.handler(answer)) continue;
    if (answer) {
      memory.knowledge.note(*answer);
      continue;
    }

    all_done = false;
    const Error& error = answer.error();

    if (item.subject != nullptr &&
        (error.code == Code::conflict || error.code == Code::not_found)) {
      memory.knowledge.note_outdated(*item.subject);
      continue;
    }
    // What exists already may be ours, from a write whose answer was lost.
    if (!is_refusal(error.code) || error.code == Code::already_exists) memory.knowledge.doubt();
    if (!is_refusal(error.code)) trouble = error;
    // A webhook that is down gives a 500, and the user needs to hear of that too.
    if (is_refusal(error.code) || error.status == 500) {
      refused.try_emplace(item.purpose, error).first->second.message =
          truncate(error.message, 1000);
    }
  }

  const std::size_t lifted = std::erase_if(memory.refusals, [&](const auto& entry) {
    return errands_.contains(entry.first.errand) && !still_paused_.contains(entry.first) &&
           !refused.contains(entry.first);
  });
  if (lifted > 0) memory.timers.wake_in(Duration::zero());
  for (auto& [purpose, error] : refused) {
    Refusal& refusal = memory.refusals[purpose];
    if (refusal.failures == 0) {
      log::warn("write refused", {{"for", pass_.target.text()},
                                  {"namespace", pass_.target.key.ns},
                                  {"error", error.message}});
    }
    refusal.error = std::move(error);
    refusal.until = memory.timers.now() + refusal_backoff.delay(++refusal.failures);
    // At once, so that the status tells of it.
    memory.timers.wake_in(Duration::zero());
  }
  if (trouble) return fail(std::move(*trouble));
  return all_done;
}

}  // namespace keelson::rollout
