#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "link/channel.h"

namespace keelson::test::hub {

/// `pods shop/web`
inline std::string text_of(const edge::ObjectId& id) {
  return id.resource + " " + Key{id.ns, id.name}.text();
}

/// `+configmaps shop/a +pods shop/web -secrets shop/b`
inline std::string text_of(const edge::Delivery& delivery) {
  std::string text;
  for (const auto& put : delivery.puts) text += " +" + text_of(put.id);
  for (const auto& id : delivery.removals) text += " -" + text_of(id);
  return text.empty() ? text : text.substr(1);
}

using Holdings = std::map<edge::ObjectId, edge::Put>;

inline void commit(Holdings& held, const edge::Delivery& delivery) {
  for (const auto& put : delivery.puts) held[put.id] = put;
  for (const auto& id : delivery.removals) held.erase(id);
}

inline std::vector<edge::Holding> inventory_of(const Holdings& held) {
  std::vector<edge::Holding> all;
  for (const auto& [id, put] : held) all.push_back({id, put.digest});
  return all;
}

/// A node's end of a link, which keeps all that a hub sends. Thread-safe.
class RecordingNode final : public edge::Channel {
 public:
  struct Seen {
    Holdings held;
    std::vector<edge::Delivery> deliveries;
    std::map<std::uint64_t, edge::Response> responses;
    std::optional<Error> closed;
  };

  explicit RecordingNode(Holdings held = {}) : seen_{.held = std::move(held)} {}

  bool send(const edge::Message& message) override {
    const std::lock_guard lock(mutex_);
    if (const auto* delivery = std::get_if<edge::Delivery>(&message)) {
      commit(seen_.held, *delivery);
      seen_.deliveries.push_back(*delivery);
    } else if (const auto* response = std::get_if<edge::Response>(&message)) {
      seen_.responses[response->id] = *response;
    }
    return true;
  }

  [[nodiscard]] bool congested() const override { return clogged; }
  std::atomic<bool> clogged = false;

  void close(Error why) override {
    const std::lock_guard lock(mutex_);
    seen_.closed = std::move(why);
  }

  [[nodiscard]] Seen seen() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

 private:
  mutable std::mutex mutex_;
  Seen seen_;
};

}  // namespace keelson::test::hub
