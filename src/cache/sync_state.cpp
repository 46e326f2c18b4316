#include "sync_state.h"

namespace keelson::detail {
namespace {

bool is_refusal(Code code) {
  return code == Code::invalid || code == Code::unauthorized || code == Code::forbidden ||
         code == Code::not_found;
}

}  // namespace

void SyncState::listed() {
  const std::lock_guard lock(mutex_);
  ++lists_;
  error_.reset();
  changed_.notify_all();
}

void SyncState::failed(const Error& error) {
  const std::lock_guard lock(mutex_);
  ++failures_;
  error_ = error;
  changed_.notify_all();
}

void SyncState::recovered() {
  const std::lock_guard lock(mutex_);
  error_.reset();
}

Result<> SyncState::wait(Clock& clock, Duration timeout, Instant deadline,
                         const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::uint64_t old_news = reported_;
  const auto refused = [&] { return error_ && is_refusal(error_->code) && failures_ > old_news; };
  clock.wait_until(changed_, lock, deadline, stop, [&] { return lists_ > 0 || refused(); });
  if (lists_ > 0) return {};
  if (refused()) {
    reported_ = failures_;
    return fail(*error_);
  }
  if (stop.stop_requested()) return fail(Code::cancelled, "stopped");
  return fail(Code::timeout, "not synced after " + format_duration(timeout) +
                                 (error_ ? "; the last error was: " + error_->text() : ""));
}

std::optional<Error> SyncState::last_error() const {
  const std::lock_guard lock(mutex_);
  return error_;
}

}  // namespace keelson::detail
