#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/backoff.h>

#include "identity/credentials.h"
#include "link/channel.h"
#include "link/loop.h"

namespace keelson::edge {

/// Trades a token for a certificate, with a key that is made here. With a `folder`, the key is put
/// there first, so that a join whose answer was lost can be repeated, and the credentials after.
[[nodiscard]] Result<Credentials> join(std::string_view token, std::vector<std::string> hubs,
                                       const std::string& folder = {}, std::stop_token stop = {});

struct UplinkOptions {
  Credentials credentials;
  std::string folder;  ///< Where renewed credentials are saved. Empty: nowhere.
  Backoff backoff{.initial = std::chrono::seconds(1), .limit = std::chrono::seconds(20)};
  Timing timing;
};

struct UplinkStatus {
  bool connected = false;
  std::string hub;      ///< The one in use, or last tried.
  Time since;           ///< When it last came up or went down.
  std::string problem;  ///< Why it is down.
  Time certificate_expiry;
};

/// A node's one connection: it dials until a hub answers, dials again whenever the link is lost,
/// and renews the node's certificate. It has no thread of its own. Thread-safe.
class Uplink {
 public:
  [[nodiscard]] static Result<Uplink> start(Loop loop, UplinkOptions options, Connected connected);

  Uplink(Uplink&&) noexcept;
  Uplink& operator=(Uplink&&) noexcept;
  /// The Receiver, if any, has been `closed` when it returns. Not for the loop's own thread.
  ~Uplink();

  [[nodiscard]] UplinkStatus status() const;

 private:
  class State;
  explicit Uplink(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::edge
