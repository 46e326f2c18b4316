#pragma once

// The writes of one root whose answers no pass waits for.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include <keelson/client/write_queue.h>
#include <keelson/runtime/metrics.h>

#include "errands.h"
#include "facts.h"

namespace keelson::rollout {

/// One thread uses it at a time. Answers that come after its end are dropped.
class Outbox {
 public:
  struct Answered {
    Dispatch dispatch;
    Result<Object> answer;
  };

  Outbox() = default;
  /// `wake` is called on the queue's thread after each answer. `reactions` gets the time from each
  /// write's causes until it was sent.
  Outbox(WriteQueue& queue, std::function<void()> wake, Histogram reactions);

  void post(Write write, Dispatch dispatch);
  /// Keeps a write back until the ledger that announces it is on record, or has failed.
  void hold(Write write, Dispatch dispatch);
  void release_held();
  void discard_held();

  /// The answers that have come, in order. Until it is collected, a write counts as under way.
  std::vector<Answered> collect();

  [[nodiscard]] bool idle() const { return purposes_.empty(); }
  /// Whether a write with that `Dispatch::subject` or purpose is held or under way.
  [[nodiscard]] bool has(const std::string& subject) const { return subjects_.contains(subject); }
  /// Whether such a write could still land on the object in this state. One that was conditional on
  /// an earlier state has had its effect, though its answer may take a while.
  [[nodiscard]] bool may_change(const Stamp& object) const;
  [[nodiscard]] bool has_purpose(const Purpose& purpose) const {
    return purposes_.contains(purpose);
  }

 private:
  struct Inbox {
    std::function<void()> wake;
    Histogram reactions;
    std::mutex mutex;
    std::vector<Answered> answers;
  };

  void enter(const Dispatch& dispatch);
  void leave(const Dispatch& dispatch);
  void send(Write write, Dispatch dispatch);

  WriteQueue* queue_ = nullptr;
  std::shared_ptr<Inbox> inbox_;
  std::vector<std::pair<Write, Dispatch>> held_;
  std::unordered_multimap<std::string, std::optional<std::uint64_t>> subjects_;
  std::map<Purpose, int> purposes_;
};

}  // namespace keelson::rollout
