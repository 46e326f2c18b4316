#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "link/channel.h"

namespace keelson::test {

/// Stands in for a hub or an agent, and keeps what happens on each of its connections.
class Inbox {
 public:
  struct Log {
    std::vector<std::shared_ptr<edge::Channel>> channels;
    std::vector<edge::Message> messages;
    std::vector<Error> endings;
  };

  std::shared_ptr<edge::Receiver> connect(std::shared_ptr<edge::Channel> channel) {
    const std::lock_guard lock(mutex_);
    log_.channels.push_back(std::move(channel));
    return std::make_shared<Slot>(*this);
  }

  [[nodiscard]] Log log() const {
    const std::lock_guard lock(mutex_);
    return log_;
  }
  [[nodiscard]] std::size_t opened() const { return count(&Log::channels); }
  [[nodiscard]] std::size_t received() const { return count(&Log::messages); }
  [[nodiscard]] std::size_t ended() const { return count(&Log::endings); }

  /// On the latest connection.
  bool send(const edge::Message& message) const {
    const std::lock_guard lock(mutex_);
    return log_.channels.back()->send(message);
  }

 private:
  struct Slot final : edge::Receiver {
    explicit Slot(Inbox& owner) : inbox(owner) {}

    void receive(edge::Message message) override {
      const std::lock_guard lock(inbox.mutex_);
      inbox.log_.messages.push_back(std::move(message));
    }
    void closed(const Error& why) override {
      const std::lock_guard lock(inbox.mutex_);
      inbox.log_.endings.push_back(why);
    }

    Inbox& inbox;
  };

  template <class List>
  [[nodiscard]] std::size_t count(List Log::* list) const {
    const std::lock_guard lock(mutex_);
    return (log_.*list).size();
  }

  mutable std::mutex mutex_;
  Log log_;
};

}  // namespace keelson::test
