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

// Takes answers into a root's memory.
class Answers {
 public:
  Answers(Memory& memory, const Target& target) : memory_(memory), target_(target) {}

  // False if the write failed, and nobody has dealt with that.
  bool take(const Dispatch& sent, const Result<Object>& answer) {
    if (answer) memory_.last_learned = memory_.timers.now();
    if (sent.handler && sent.handler(answer)) return true;
    if (answer) {
      memory_.knowledge.note(*answer);
      return true;
    }
    const Error& error = answer.error();
    if (sent.version && (error.code == Code::conflict || error.code == Code::not_found)) {
      memory_.knowledge.note_outdated({.uid = sent.subject, .version = *sent.version});
      return false;
    }
    // What exists already may be ours, from a write whose answer was lost.
    if (!is_refusal(error.code) || error.code == Code::already_exists) memory_.knowledge.doubt();
    if (!is_refusal(error.code)) trouble_ = error;
    // A webhook that is down gives a 500, and the user needs to hear of that too.
    if (is_refusal(error.code) || error.status == 500) refuse(sent.purpose, error);
    return false;
  }

  [[nodiscard]] const std::set<Purpose>& refused() const { return refused_; }
  [[nodiscard]] Result<> outcome() const {
    return trouble_ ? Result<>(fail(*trouble_)) : Result<>();
  }

 private:
  void refuse(const Purpose& purpose, const Error& error) {
    refused_.insert(purpose);
    Refusal& refusal = memory_.refusals[purpose];
    // Writes that were under way together count once.
    if (refusal.failures > 0 && refusal.until > memory_.timers.now()) return;
    refusal.error = error;
    refusal.error.message = truncate(error.message, 1000);
    if (refusal.failures == 0) {
      log::warn("write refused", {{"for", target_.text()},
                                  {"namespace", target_.key.ns},
                                  {"error", refusal.error.message}});
    }
    refusal.until = memory_.timers.now() + refusal_backoff.delay(++refusal.failures);
    // At once, so that the status tells of it.
    memory_.timers.wake_in(Duration::zero());
  }

  Memory& memory_;
  const Target& target_;
  std::set<Purpose> refused_;
  std::optional<Error> trouble_;
};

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
  const Outbox& outbox = pass_.memory.outbox;
  const bool outdated = subject != nullptr && (pass_.memory.knowledge.is_outdated(*subject) ||
                                               outbox.may_change(*subject));
  // Writes of one scope are all alike, so one of them finds out whether it is still refused.
  const bool probed = refusal != pass_.memory.refusals.end() && !purpose.scope.empty() &&
                      (added_.contains(purpose) || outbox.has_purpose(purpose));
  if (!paused && !outdated && !probed) return true;
  held_back_ = true;
  return false;
}

Dispatch* Batch::add(const Purpose& purpose, Write write, const Stamp* subject, Handler handler) {
  if (!allows(purpose, subject)) return nullptr;
  added_.insert(purpose);
  items_.push_back({purpose, subject != nullptr ? subject->uid : write.key.name,
                    subject != nullptr ? std::optional(subject->version) : std::nullopt,
                    std::move(handler)});
  writes_.push_back(std::move(write));
  return &items_.back();
}

Result<bool> Batch::send() {
  std::vector<Result<Object>> results;
  if (!writes_.empty()) {
    KEELSON_TRY(pass_.confirm());
    results = pass_.client.send_all(writes_, {.concurrency = writes_in_flight, .slow_start = false},
                                    pass_.stop);
  }
  bool all_done = !held_back_;
  Answers answers(pass_.memory, pass_.target);
  for (std::size_t index = 0; index < results.size(); ++index) {
    all_done = answers.take(items_[index], results[index]) && all_done;
  }
  lift_refusals(answers.refused());
  KEELSON_TRY(answers.outcome());
  return all_done;
}

Result<> Batch::post() {
  if (!writes_.empty()) KEELSON_TRY(pass_.confirm());
  Memory& memory = pass_.memory;
  for (std::size_t index = 0; index < writes_.size(); ++index) {
    if (memory.recording && (items_[index].after_ledger || memory.recording->blocks)) {
      memory.outbox.hold(std::move(writes_[index]), std::move(items_[index]));
    } else {
      memory.outbox.post(std::move(writes_[index]), std::move(items_[index]));
    }
  }
  lift_refusals({});
  return {};
}

void Batch::lift_refusals(const std::set<Purpose>& spared) {
  Memory& memory = pass_.memory;
  const std::size_t lifted = std::erase_if(memory.refusals, [&](const auto& entry) {
    const Purpose& purpose = entry.first;
    return errands_.contains(purpose.errand) && !still_paused_.contains(purpose) &&
           !spared.contains(purpose) && !memory.outbox.has_purpose(purpose);
  });
  if (lifted > 0) memory.timers.wake_in(Duration::zero());
}

Result<> collect_answers(Memory& memory, const Target& target) {
  Answers answers(memory, target);
  std::set<Purpose> accepted;
  for (const auto& [sent, answer] : memory.outbox.collect()) {
    if (answers.take(sent, answer)) accepted.insert(sent.purpose);
  }
  for (const Purpose& purpose : accepted) {
    const auto refusal = memory.refusals.find(purpose);
    if (refusal != memory.refusals.end() && refusal->second.until <= memory.timers.now()) {
      memory.refusals.erase(refusal);
    }
  }
  std::erase_if(memory.closing, [&](const auto& of) {
    if (memory.outbox.has(of.second->uid)) return false;
    // If the write has failed, nothing else says that the gate is open after all.
    memory.knowledge.touch(of.first);
    return true;
  });
  return answers.outcome();
}

}  // namespace keelson::rollout
