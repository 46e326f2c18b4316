#include "connection.h"

#include <algorithm>
#include <array>
#include <utility>

namespace keelson::net::detail {
namespace {

// After this much, readers are woken and other connections get their turn.
constexpr std::size_t max_burst = std::size_t{256} << 10;

// Waking two threads costs more than decrypting a record. So while a stream is busy, its bytes
// gather in the kernel for this long between reads. A quiet stream is read at once.
constexpr auto gathering_time = std::chrono::milliseconds(5);
// For one so fast that it would meanwhile fill its window.
constexpr auto short_gathering_time = std::chrono::milliseconds(2);

}  // namespace

Connection::Connection(ConnectionContext context, Socket socket)
    : context_(std::move(context)),
      last_input_(now()),
      socket_(std::move(socket)),
      readiness_(std::in_place, context_.loop, socket_.descriptor()),
      read_timer_(context_.loop),
      idle_timer_(context_.loop),
      last_call_(now()) {
  read_soon();
  watch_idleness();
}

void Connection::read_soon() {
  read_timer_.set(Deadline(), [this] { read(); });
}

void Connection::read() {
  std::array<char, std::size_t{32} << 10> buffer;
  std::size_t burst = 0;
  Io io;
  while (!closed() && wants_input() && burst < max_burst) {
    io = socket_.read(buffer);
    if (io.state != Io::State::done) break;
    burst += io.bytes;
    on_input({buffer.data(), io.bytes});
  }

  const Deadline time = now();
  if (burst > 0) last_input_ = time;
  const bool busy = !to_wake_.empty() && time - last_wake_ < gathering_time * 3 / 2;
  const bool fast = std::exchange(burst_was_cut_, burst >= max_burst);
  if (!to_wake_.empty()) last_wake_ = time;
  for (const CallPtr& call : to_wake_) call->wake();
  to_wake_.clear();

  if (io.state == Io::State::closed) on_end_of_input();
  if (io.state == Io::State::closed || io.state == Io::State::failed) close(lost(io.error));
  flush();
  if (closed() || !wants_input()) return;
  if (io.state == Io::State::done) {
    read_soon();
  } else if (io.state == Io::State::want_write) {
    readiness_->when_writable([this] { read(); });
  } else if (busy) {
    readiness_->rest();
    read_timer_.set(time + (fast ? short_gathering_time : gathering_time), [this] { read(); });
  } else {
    readiness_->when_readable([this] { read(); });
  }
}

void Connection::flush() {
  while (!closed() && !write_failed_) {
    if (output_.empty()) produce(output_);
    if (closed() || output_.empty()) break;
    const Io io = socket_.write(std::string_view(output_).substr(output_sent_));
    if (io.state == Io::State::want_write) {
      // Through `read`, which flushes too: TLS may have both waiting for the same thing.
      return readiness_->when_writable([this] { read(); });
    }
    if (io.state == Io::State::want_read) return;
    if (io.state != Io::State::done) {
      // An answer or a GOAWAY may have come first. Reading finds it, and then the failure.
      write_failed_ = retired_ = true;
      return read_soon();
    }
    output_sent_ += io.bytes;
    if (output_sent_ == output_.size()) {
      output_sent_ = 0;
      output_.clear();
      if (output_.capacity() > max_burst) output_.shrink_to_fit();
    }
  }
  if (retired_ && idle()) close(lost("it was retired"));
}

void Connection::retire() {
  retired_ = true;
  context_.changed();
}

bool Connection::deliver_body(const CallPtr& call, std::string_view bytes) {
  if (call->streamed && std::ranges::find(to_wake_, call) == to_wake_.end()) {
    to_wake_.push_back(call);
  }
  return call->deliver_body(bytes);
}

void Connection::call_left(Call& call) {
  call.connection = nullptr;
  last_call_ = now();
  std::erase_if(to_wake_, [&](const CallPtr& other) { return other.get() == &call; });
  context_.changed();
}

void Connection::watch_idleness() {
  const auto limit = context_.options.idle_timeout;
  const Deadline due = last_call_ + limit;
  idle_timer_.set(due > now() ? due : now() + limit, [this, limit] {
    if (idle() && now() >= last_call_ + limit) return close(lost("it was idle"));
    watch_idleness();
  });
}

void Connection::close(const Error& error) {
  if (closed()) return;
  readiness_.reset();
  read_timer_.cancel();
  idle_timer_.cancel();
  on_close(error);
  context_.changed();
}

Error Connection::lost(const std::string& why) const {
  return {.code = Code::unavailable,
          .message = "lost the connection to " + context_.route.origin.authority() + ": " + why,
          .reason = std::string(reason_connection_lost)};
}

}  // namespace keelson::net::detail
