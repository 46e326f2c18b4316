#pragma once

#include <keelson/core/hash.h>

#include "edge/link/inbox.h"
#include "identity/entrance.h"
#include "identity/uplink.h"
#include "support/cluster.h"

namespace keelson::test {

/// A hub's port with nothing behind it.
struct BareHub {
  BareHub(const std::string& ns, Clock& clock)
      : entrance(must(edge::Entrance::open(
            client(), {.ns = ns, .address = "127.0.0.1", .port = 0, .clock = &clock},
            [this](const std::string& /*node*/, const auto& channel) {
              return inbox.connect(channel);
            }))) {}

  [[nodiscard]] std::string address() const {
    return "127.0.0.1:" + std::to_string(entrance.port());
  }

  Inbox inbox;
  edge::Entrance entrance;
};

/// A node's link with nothing behind it.
struct BareNode {
  explicit BareNode(edge::Credentials credentials, std::string folder = {})
      : uplink(must(edge::Uplink::start(
            must(edge::Loop::start()),
            {.credentials = std::move(credentials),
             .folder = std::move(folder),
             .backoff = {std::chrono::milliseconds(20), std::chrono::milliseconds(200)}},
            [this](const auto& channel) { return inbox.connect(channel); }))) {}

  [[nodiscard]] testing::AssertionResult connects() const {
    return eventually([&] { return uplink.status().connected && inbox.opened() > 0; })
           << uplink.status().problem;
  }

  [[nodiscard]] testing::AssertionResult is_turned_away(std::string_view reason) const {
    return eventually([&] { return uplink.status().problem.find(reason) != std::string::npos; })
           << uplink.status().problem;
  }

  Inbox inbox;
  edge::Uplink uplink;
};

/// Each test has a namespace, and so an authority, of its own.
class EnrolmentTest : public testing::Test {
 protected:
  std::string ns = "edge-" + random_suffix();
  std::string folder = cluster().directory() + "/" + ns;
  ManualClock clock{Clock::system().wall()};
  BareHub hub{ns, clock};
};

}  // namespace keelson::test
