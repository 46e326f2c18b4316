#include "call.h"

#include "event_loop.h"

namespace keelson::net::detail {

void Call::deliver_head(int status, Headers headers) {
  {
    const std::lock_guard lock(mutex_);
    response_.status = status;
    response_.headers = std::move(headers);
  }
  if (streamed) wake();
}

bool Call::deliver_body(std::string_view bytes) {
  {
    const std::lock_guard lock(mutex_);
    if (outcome_) return false;
    if (streamed || response_.body.size() + bytes.size() <= request.max_body) {
      // Growing by doubling would copy each page of a list once more.
      constexpr std::size_t large = std::size_t{64} << 10;
      const std::size_t needed = response_.body.size() + bytes.size();
      if (streamed && needed > std::max(large, response_.body.capacity())) {
        response_.body.reserve(std::max(needed, HttpClientOptions().stream_window));
      }
      response_.body.append(bytes);
      return true;
    }
  }
  end(fail(Code::limit_exceeded,
           "the response is longer than " + std::to_string(request.max_body) + " bytes"));
  return false;
}

void Call::end(Result<> outcome) {
  {
    const std::lock_guard lock(mutex_);
    if (outcome_) return;
    outcome_ = std::move(outcome);
  }
  wake();
  if (const auto box = mailbox.lock()) {
    {
      const std::lock_guard lock(box->mutex);
      box->ended.push_back(shared_from_this());
    }
    box->arrived.notify_one();
  }
}

Result<> Call::wait_for_head(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto ready = [this] { return outcome_ || response_.status != 0; };
  if (!changed_.wait_until(lock, stop, request.deadline, ready)) return interrupted(stop);
  return {};
}

Result<> Call::wait_for_end(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const auto ready = [this] { return outcome_.has_value(); };
  if (!changed_.wait_until(lock, stop, request.deadline, ready)) return interrupted(stop);
  return {};
}

Result<Response> Call::take_head() {
  const std::lock_guard lock(mutex_);
  if (response_.status == 0) return fail(outcome_->error());
  return Response{.status = response_.status, .headers = std::move(response_.headers)};
}

Result<Response> Call::take_response() {
  const std::lock_guard lock(mutex_);
  KEELSON_TRY(*outcome_);
  return std::move(response_);
}

Result<> Call::take_chunk(std::string& chunk, const std::stop_token& stop, Deadline until) {
  constexpr std::size_t kept_when_quiet = std::size_t{16} << 10;
  chunk.clear();
  if (stop.stop_requested()) return interrupted(stop);
  until = std::min(until, request.deadline);
  std::unique_lock lock(mutex_);
  const auto ready = [this] { return outcome_ || !response_.body.empty(); };

  // The two buffers grow in a burst. A watch that has gone quiet gives them back.
  if (chunk.capacity() + response_.body.capacity() > kept_when_quiet &&
      !changed_.wait_until(lock, stop, std::min(until, now() + std::chrono::seconds(1)), ready)) {
    chunk.shrink_to_fit();
    response_.body.shrink_to_fit();
  }
  if (!changed_.wait_until(lock, stop, until, ready)) return interrupted(stop);
  // A server that never pauses must not outlast the deadline either.
  if (!outcome_ && now() >= request.deadline) return timed_out();
  if (response_.body.empty()) return *outcome_;
  chunk.swap(response_.body);
  return {};
}

bool Call::ended() {
  const std::lock_guard lock(mutex_);
  return outcome_.has_value();
}

Failure Call::timed_out() const {
  return fail(Code::timeout, "timed out waiting for " + url.authority());
}

Failure Call::interrupted(const std::stop_token& stop) const {
  return stop.stop_requested() ? fail(Code::cancelled, "cancelled") : timed_out();
}

}  // namespace keelson::net::detail
