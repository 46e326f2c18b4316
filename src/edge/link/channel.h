#pragma once

#include <functional>
#include <memory>
#include <string>

#include <keelson/core/result.h>

#include "link/messages.h"

namespace keelson::edge {

/// One end of a connection. Thread-safe. No call blocks or calls the Receiver, so each may be made
/// under a lock. It may outlive the connection, and then does nothing.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Encodes and compresses on the calling thread, and queues. Messages arrive in order. False if
  /// the connection has ended, as it does when a message or the queue is past its limit: a sender
  /// keeps to a window of unanswered deliveries or requests.
  virtual bool send(const Message& message) = 0;

  /// Whether so much waits to be written, to this peer or to all, that a sender should add nothing
  /// large that can wait.
  [[nodiscard]] virtual bool congested() const { return false; }

  /// Ends the connection, and tells the peer why.
  virtual void close(Error why) = 0;
};

/// Takes what arrives on one connection. Calls come one at a time on the link's thread, which all
/// connections share: they must not wait for the network. Nothing more is read while one runs.
class Receiver {
 public:
  virtual ~Receiver() = default;

  virtual void receive(Message message) = 0;
  /// The last call, made exactly once. The link then lets go of the receiver.
  virtual void closed(const Error& why) = 0;
};

/// A hub's side: `node` has proved its name and is enrolled. An error turns it away, and it tries
/// again later. Its older connection to this listener, if any, has been `closed` before.
using Accept = std::function<Result<std::shared_ptr<Receiver>>(const std::string& node,
                                                               std::shared_ptr<Channel> channel)>;

/// An agent's side: a hub has accepted the node. The agent now sends Hello.
using Connected = std::function<std::shared_ptr<Receiver>(std::shared_ptr<Channel> channel)>;

}  // namespace keelson::edge
