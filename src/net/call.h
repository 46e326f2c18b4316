#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <keelson/core/wakeup.h>
#include <keelson/net/http_client.h>

namespace keelson::net::detail {

class Connection;
using CallPtr = std::shared_ptr<Call>;

/// Where the calls of a RequestGroup arrive when they end.
struct Mailbox {
  std::mutex mutex;
  std::condition_variable_any arrived;
  std::deque<CallPtr> ended;

  /// All whose results have not been taken, soonest deadline first. Only the group uses it.
  std::map<std::pair<Deadline, const Call*>, CallPtr> pending;
};

/// One request and its response: the only state that a caller shares with the I/O thread.
class Call : public std::enable_shared_from_this<Call> {
 public:
  // Fixed before the call is submitted.
  Request request;
  Url url;
  bool streamed = false;
  bool needs_http2 = false;  ///< Even without TLS. All calls of one transport must agree.
  std::size_t tag = 0;
  std::weak_ptr<Mailbox> mailbox;

  /// The caller has given up, so the request must not be sent any more.
  std::atomic<bool> abandoned = false;

  // For the I/O thread.
  Connection* connection = nullptr;
  std::int32_t stream_id = 0;
  int resends = 0;
  /// The header block that ended an HTTP/2 stream. The caller may read it after a proper end.
  Headers trailers;

  void deliver_head(int status, Headers headers);
  /// Wakes nobody. False if the body has grown past its limit, which ends the call.
  bool deliver_body(std::string_view bytes);
  void wake() { changed_.notify(); }
  /// Only the first outcome counts. Either side may call it.
  void end(Result<> outcome);

  // For the caller. Waits fail with `Code::cancelled` or `Code::timeout` and leave the call alone.
  Result<> wait_for_head(const std::stop_token& stop);
  Result<> wait_for_end(const std::stop_token& stop);
  /// The status and headers of a streamed response.
  Result<Response> take_head();
  Result<Response> take_response();
  /// Swaps `chunk` for the bytes that have arrived. Leaves it empty at the proper end.
  Result<> take_chunk(std::string& chunk, const std::stop_token& stop, Deadline until);
  [[nodiscard]] bool ended();

  [[nodiscard]] Failure timed_out() const;

 private:
  [[nodiscard]] Failure interrupted(const std::stop_token& stop) const;

  std::mutex mutex_;
  keelson::detail::Wakeup changed_;
  Response response_;
  std::optional<Result<>> outcome_;
};

}  // namespace keelson::net::detail
