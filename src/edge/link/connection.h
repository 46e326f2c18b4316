#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "link/channel.h"
#include "link/frames.h"
#include "link/loop.h"
#include "link/tls.h"

namespace keelson::edge {

/// The most that a peer without a certificate may send in one frame.
inline constexpr std::size_t max_message_from_stranger = 4096;
/// The most that may wait to be written to one peer.
inline constexpr std::size_t max_queued_bytes = max_message_to_agent + (std::size_t{16} << 20);
/// When a connection is congested, by what waits for its peer and for all of a loop's. A peer that
/// keeps up never is, whatever the others do.
[[nodiscard]] constexpr bool is_congestion(std::size_t own, std::size_t all) {
  return own > (all > (std::size_t{256} << 20) ? std::size_t{16} << 10 : std::size_t{4} << 20);
}
/// Once a hub has taken either from a node within a second, it reads no more until that is over.
inline constexpr std::size_t max_frames_a_second = 1000;
inline constexpr std::size_t max_bytes_a_second = max_message_to_hub;

/// Frames over TLS, on a Loop. All but the methods of Channel are for the loop's thread. Its owner
/// keeps it until `ended` is called, and ends it before the loop goes.
class Connection final : public Channel, public std::enable_shared_from_this<Connection> {
 public:
  struct Hooks {
    /// On a hub, after the handshake. On a node, when the hub has accepted it.
    std::function<Result<std::shared_ptr<Receiver>>(const std::shared_ptr<Connection>&)> opened;
    /// Exactly once, after the Receiver's `closed`.
    std::function<void(const Error&)> ended;
  };

  Connection(Poller& poller, TlsStream stream, Timing timing, Hooks hooks);

  void start();
  bool send(const Message& message) override;
  [[nodiscard]] bool congested() const override;
  void close(Error why) override;
  /// `close`, before it returns. Not from its own hooks or Receiver.
  void end(const Error& why);

  /// From `opened` on. Nothing for a stranger, who is cut off when the time for a greeting is up.
  [[nodiscard]] const std::optional<Subject>& subject() const { return subject_; }
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  void at(Instant when, void (Connection::*step)());
  bool queue(const std::string& bytes);
  void set_unsent(std::size_t bytes);
  void pump();
  Result<> exchange();
  Result<> read();
  Result<> take_frames();
  Result<> take(const Frame& frame);
  Result<> flush();
  void count_traffic();
  bool rests();
  void check_time();
  [[nodiscard]] bool is_greeting() const { return !receiver_ || (hub_ && !subject_); }

  Poller& poller_;
  std::optional<TlsStream> stream_;  ///< Empty once it has ended.
  const bool hub_;
  const Timing timing_;
  const std::string address_;
  Hooks hooks_;
  std::optional<Subject> subject_;
  std::shared_ptr<Receiver> receiver_;
  bool secured_ = false;

  std::string input_;
  std::string output_;
  std::size_t output_done_ = 0;
  Traffic counted_;
  Instant began_;
  Instant heard_;
  Instant spoke_;

  Instant second_ends_;
  std::size_t frames_this_second_ = 0;
  std::size_t bytes_this_second_ = 0;
  bool resting_ = false;

  mutable std::mutex mutex_;  ///< For the rest.
  std::size_t unsent_ = 0;    ///< What `queued_` and `output_` hold.
  std::string queued_;
  std::optional<Error> closing_;
};

}  // namespace keelson::edge
