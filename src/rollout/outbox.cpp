#include "outbox.h"

#include <algorithm>
#include <utility>

namespace keelson::rollout {

Outbox::Outbox(WriteQueue& queue, std::function<void()> wake, Histogram reactions)
    : queue_(&queue), inbox_(std::make_shared<Inbox>()) {
  inbox_->wake = std::move(wake);
  inbox_->reactions = std::move(reactions);
}

void Outbox::post(Write write, Dispatch dispatch) {
  enter(dispatch);
  send(std::move(write), std::move(dispatch));
}

void Outbox::hold(Write write, Dispatch dispatch) {
  enter(dispatch);
  held_.emplace_back(std::move(write), std::move(dispatch));
}

void Outbox::release_held() {
  for (auto& [write, dispatch] : std::exchange(held_, {})) {
    send(std::move(write), std::move(dispatch));
  }
}

void Outbox::discard_held() {
  for (const auto& [write, dispatch] : std::exchange(held_, {})) leave(dispatch);
}

std::vector<Outbox::Answered> Outbox::collect() {
  if (!inbox_) return {};
  std::unique_lock lock(inbox_->mutex);
  std::vector<Answered> answers = std::exchange(inbox_->answers, {});
  lock.unlock();
  for (const Answered& each : answers) leave(each.dispatch);
  return answers;
}

bool Outbox::may_change(const Stamp& object) const {
  const auto [first, last] = subjects_.equal_range(object.uid);
  return std::any_of(first, last, [&](const auto& write) {
    return write.second.value_or(object.version) >= object.version;
  });
}

void Outbox::enter(const Dispatch& dispatch) {
  subjects_.emplace(dispatch.subject, dispatch.version);
  ++purposes_[dispatch.purpose];
}

void Outbox::leave(const Dispatch& dispatch) {
  const auto [first, last] = subjects_.equal_range(dispatch.subject);
  subjects_.erase(std::find_if(
      first, last, [&](const auto& write) { return write.second == dispatch.version; }));
  if (--purposes_[dispatch.purpose] == 0) purposes_.erase(dispatch.purpose);
}

void Outbox::send(Write write, Dispatch dispatch) {
  queue_->add(std::move(write), [inbox = inbox_,
                                 sent = std::move(dispatch)](WriteQueue::Answer answer) mutable {
    for (const Instant cause : sent.causes) {
      inbox->reactions.observe(std::chrono::duration<double>(answer.started - cause).count());
    }
    std::unique_lock lock(inbox->mutex);
    inbox->answers.push_back({std::move(sent), std::move(answer.result)});
    const bool first = inbox->answers.size() == 1;
    lock.unlock();
    if (first) inbox->wake();
  });
}

}  // namespace keelson::rollout
