#include "link/connection.h"

#include <algorithm>
#include <array>

#include "link/poller.h"

namespace keelson::edge {

Connection::Connection(Poller& poller, TlsStream stream, Timing timing, Hooks hooks)
    : poller_(poller),
      stream_(std::move(stream)),
      hub_(stream_->is_hub()),
      timing_(timing),
      address_(remote_end(stream_->socket()).text()),
      hooks_(std::move(hooks)),
      began_(Instant::clock::now()),
      heard_(began_),
      spoke_(began_) {}

void Connection::start() {
  const int socket = stream_->socket().get();
  const Result<> watched = poller_.watch(socket, [this] { pump(); });
  if (!watched) return end(watched.error());
  poller_.want(socket, true, !hub_);
  check_time();
}

void Connection::at(Instant when, void (Connection::*step)()) {
  poller_.at(when, [weak = weak_from_this(), step] {
    if (const auto self = weak.lock(); self && self->stream_) (*self.*step)();
  });
}

bool Connection::send(const Message& message) {
  const Frame frame = frame_of(message);
  const std::size_t limit = hub_ ? max_message_to_agent : max_message_to_hub;
  if (frame.payload.size() <= limit) return queue(write_frame(frame));
  close({Code::limit_exceeded, "a message of " + std::to_string(frame.payload.size()) +
                                   " bytes is past the limit of " + std::to_string(limit)});
  return false;
}

bool Connection::queue(const std::string& bytes) {
  std::unique_lock lock(mutex_);
  if (closing_) return false;
  if (unsent_ + bytes.size() > max_queued_bytes) {
    lock.unlock();
    close({Code::limit_exceeded, "the peer doesn't keep up with what is sent to it"});
    return false;
  }
  // Under the lock, since the loop may go once the connection has ended.
  if (queued_.empty()) poller_.post([self = shared_from_this()] { self->pump(); });
  queued_ += bytes;
  set_unsent(unsent_ + bytes.size());
  return true;
}

// Under the lock.
void Connection::set_unsent(std::size_t bytes) {
  poller_.bytes_unsent += bytes - std::exchange(unsent_, bytes);
}

bool Connection::congested() const {
  const std::lock_guard lock(mutex_);
  return !closing_ && is_congestion(unsent_, poller_.bytes_unsent);
}

void Connection::close(Error why) {
  const std::lock_guard lock(mutex_);
  if (closing_) return;
  closing_ = std::move(why);
  poller_.post([self = shared_from_this()] { self->end(*self->closing_); });
}

void Connection::end(const Error& why) {
  if (!stream_) return;
  const auto keep = shared_from_this();
  {
    const std::lock_guard lock(mutex_);
    if (!closing_) closing_ = why;
    queued_ += write_frame(goodbye_for(why));
  }
  if (secured_) {
    [[maybe_unused]] const Result<> if_there_is_room = flush();
  }
  count_traffic();
  poller_.forget(stream_->socket().get());
  stream_.reset();
  {
    // The channel may be kept for long.
    const std::lock_guard lock(mutex_);
    for (std::string* buffer : {&input_, &output_, &queued_}) std::string().swap(*buffer);
    set_unsent(0);
  }
  if (const auto receiver = std::exchange(receiver_, nullptr)) receiver->closed(why);
  std::exchange(hooks_, {}).ended(why);
}

void Connection::pump() {
  if (!stream_) return;
  const auto keep = shared_from_this();
  if (const Result<> outcome = exchange(); !outcome) return end(outcome.error());
  count_traffic();
  poller_.want(stream_->socket().get(), !resting_, !output_.empty() || stream_->wants_to_write());
}

Result<> Connection::exchange() {
  if (!secured_) {
    secured_ = KEELSON_TRY(stream_->shake_hands());
    if (!secured_) return {};
    if (hub_) {
      subject_ = stream_->subject();
      receiver_ = KEELSON_TRY(hooks_.opened(shared_from_this()));
      output_ = write_frame({Frame::welcome});  // Ahead of whatever the hook has queued.
    }
  }
  // Reading comes first, so that a failed write doesn't hide the peer's reason for leaving.
  KEELSON_TRY(read());
  return flush();
}

Result<> Connection::read() {
  // A whole record, so that OpenSSL never holds bytes that the poller can't see.
  std::array<char, 16384> buffer;
  KEELSON_TRY(take_frames());
  // Then other connections have their turn.
  for (int records = 0; records < 16 && !rests(); ++records) {
    const std::size_t size = KEELSON_TRY(stream_->read(buffer));
    if (size == 0) break;
    input_.append(buffer.data(), size);
    KEELSON_TRY(take_frames());
  }
  return {};
}

Result<> Connection::take_frames() {
  const std::size_t limit = !hub_      ? max_message_to_agent
                            : subject_ ? max_message_to_hub
                                       : max_message_from_stranger;
  std::string_view rest = input_;
  while (!rests()) {
    const std::optional<Frame> frame = KEELSON_TRY(read_frame(rest, limit));
    if (!frame) break;
    ++frames_this_second_;
    bytes_this_second_ += frame->payload.size();
    KEELSON_TRY(take(*frame));
  }
  if (rest.size() != input_.size()) std::string(rest).swap(input_);
  return {};
}

Result<> Connection::take(const Frame& frame) {
  if (const std::lock_guard lock(mutex_); closing_) return fail(*closing_);
  if (frame.type == Frame::goodbye) return fail(reason_in(frame));
  if (frame.type == Frame::welcome && !receiver_) {
    receiver_ = KEELSON_TRY(hooks_.opened(shared_from_this()));
    return {};
  }
  // Decoding one means parsing its objects, which no node should be able to ask of a hub.
  if (hub_ && frame.type == frame_of(Delivery{}).type) {
    return fail(Code::malformed, "only a hub sends deliveries");
  }
  std::optional<Message> message = KEELSON_TRY(message_in(frame));
  if (!message) return {};
  if (!receiver_) return fail(Code::malformed, "the hub sent a message before its welcome");
  receiver_->receive(*std::move(message));
  return {};
}

bool Connection::rests() {
  if (!hub_) return false;
  if (const Instant now = Instant::clock::now(); now >= second_ends_) {
    second_ends_ = now + std::chrono::seconds(1);
    frames_this_second_ = bytes_this_second_ = 0;
  }
  const bool spent =
      frames_this_second_ >= max_frames_a_second || bytes_this_second_ >= max_bytes_a_second;
  if (spent && !resting_) at(second_ends_, &Connection::pump);
  return resting_ = spent;
}

Result<> Connection::flush() {
  while (true) {
    if (output_done_ == output_.size()) {
      std::string().swap(output_);
      output_done_ = 0;
      const std::lock_guard lock(mutex_);
      set_unsent(queued_.size());
      if (queued_.empty()) return {};
      output_.swap(queued_);
    }
    const std::size_t size =
        KEELSON_TRY(stream_->write(std::string_view(output_).substr(output_done_)));
    if (size == 0) return {};
    output_done_ += size;
  }
}

void Connection::count_traffic() {
  const Traffic total = stream_->traffic();
  const Instant now = Instant::clock::now();
  if (total.sent != counted_.sent) spoke_ = now;
  if (total.received != counted_.received) heard_ = now;
  poller_.bytes_sent += total.sent - counted_.sent;
  poller_.bytes_received += total.received - counted_.received;
  counted_ = total;
}

void Connection::check_time() {
  const Instant now = Instant::clock::now();
  if (is_greeting()) {
    if (now < began_ + timing_.greeting) {
      return at(std::min(began_ + timing_.greeting, now + timing_.ping), &Connection::check_time);
    }
    return end({Code::timeout, "no greeting within " + format_duration(timing_.greeting)});
  }
  pump();  // The silence may be our own, if this thread was held up.
  if (!stream_) return;
  if (now >= heard_ + timing_.silence) {
    return end({Code::timeout, "the peer was silent for " + format_duration(timing_.silence)});
  }
  if (!output_.empty() && now >= spoke_ + timing_.silence) {
    return end({Code::timeout, "the peer took nothing for " + format_duration(timing_.silence)});
  }
  const Duration quiet = hub_ ? 2 * timing_.ping : timing_.ping;
  const bool due = now >= spoke_ + quiet;
  if (due && output_.empty()) queue(write_frame({Frame::ping}));
  at(std::min(heard_ + timing_.silence, due ? now + timing_.ping : spoke_ + quiet),
     &Connection::check_time);
}

}  // namespace keelson::edge
