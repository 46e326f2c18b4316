#include <array>
#include <csignal>
#include <list>
#include <random>

#include <gmock/gmock.h>

#include <keelson/core/clock.h>

#include "edge/link/inbox.h"
#include "identity/authority.h"
#include "link/dialler.h"
#include "link/listener.h"
#include "link/poller.h"
#include "support/eventually.h"
#include "support/fault_proxy.h"
#include "support/must.h"
#include "support/reserved_port.h"

namespace keelson::edge::connection_test {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::must;
using testing::HasSubstr;

constexpr Timing impatient{.greeting = 20s, .ping = 100ms, .silence = 2s};

Authority new_authority() { return must(net::create_authority("test").and_then(Authority::from)); }

net::Identity node_identity(const Authority& authority) {
  const net::KeyPair keys = must(net::generate_key_pair());
  // Long expired: dates are for the hub's own clock to judge.
  return {must(authority.sign({"shop", "1", Time(), Time() + 1h}, keys.public_key)),
          keys.private_key};
}

std::string noise(std::size_t size) {
  std::mt19937 random(1);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// A node that does only what the test tells it to.
class RawPeer {
 public:
  RawPeer(std::uint16_t port, const TlsOptions& options)
      : stream_(
            must(TlsStream::over(must(connect_to({"127.0.0.1", port})), must(node_tls(options))))) {
    std::signal(SIGPIPE, SIG_IGN);
    EXPECT_TRUE(eventually([&] { return must(stream_.shake_hands()); }));
  }

  void write(std::string_view bytes) {
    EXPECT_TRUE(eventually([&] {
      while (const std::size_t size = bytes.empty() ? 0 : must(stream_.write(bytes))) {
        bytes.remove_prefix(size);
      }
      return bytes.empty();
    }));
  }

 private:
  TlsStream stream_;
};

class Link : public testing::Test {
 protected:
  void listen(ListenerOptions options = {}, std::vector<int> versions = protocol_versions) {
    options.address.host = "127.0.0.1";
    if (!options.tls) {
      options.tls = must(hub_tls({.authority = authority.certificate(),
                                  .identity = must(authority.issue_for_hub()),
                                  .versions = std::move(versions)}));
    }
    listener = must(
        Listener::open(hub_loop, options, [this](const auto& peer) { return hub.connect(peer); }));
  }

  void dial(std::vector<Endpoint> hubs, Timing timing = {}) {
    const auto down = [this](const Endpoint& /*hub*/, const Error& why) {
      const std::lock_guard lock(mutex_);
      problems_.push_back(why.text());
    };
    diallers.emplace_back(
        loop, DiallerOptions{std::move(hubs), must(node_tls(node)), {10ms, 50ms}, timing},
        Dialler::Hooks{
            [this](const Endpoint&, const auto& channel) { return agent.connect(channel); }, down});
  }
  void dial(Timing timing = {}) { dial({{"127.0.0.1", listener->port()}}, timing); }

  std::string first_problem() {
    std::string first;
    EXPECT_TRUE(eventually([&] {
      const std::lock_guard lock(mutex_);
      if (!problems_.empty()) first = problems_[0];
      return !first.empty();
    }));
    return first;
  }

  static Error first_ending(const test::Inbox& inbox) {
    EXPECT_TRUE(eventually([&] { return inbox.ended() > 0; }));
    return inbox.log().endings.at(0);
  }

  void TearDown() override { diallers.clear(); }

  Loop hub_loop = must(Loop::start());
  Authority authority = new_authority();
  TlsOptions node{.authority = authority.certificate(), .identity = node_identity(authority)};
  test::Inbox hub;
  test::Inbox agent;
  Loop loop = must(Loop::start());
  std::unique_ptr<Listener> listener;
  std::list<Dialler> diallers;

 private:
  std::mutex mutex_;
  std::vector<std::string> problems_;
};

TEST_F(Link, messages_of_any_size_arrive_whole_and_in_order_both_ways) {
  listen();
  dial();
  ASSERT_TRUE(eventually([&] { return agent.opened() == 1; }));
  const std::string large = noise(3 << 20);
  const auto body = [&](std::uint64_t id) {
    return large.substr(0, id % 20 == 0 ? 3 << 20 : id * 331);
  };
  for (std::uint64_t id = 0; id < 60; ++id) {
    ASSERT_TRUE(agent.send(Response{.id = id, .body = body(id)}));
    ASSERT_TRUE(hub.send(Response{.id = id, .body = body(id)}));
  }
  ASSERT_TRUE(eventually([&] { return hub.received() == 60 && agent.received() == 60; }));
  for (const auto& messages : {hub.log().messages, agent.log().messages}) {
    for (std::uint64_t id = 0; id < 60; ++id) {
      EXPECT_EQ(std::get<Response>(messages[id]).id, id);
      EXPECT_TRUE(std::get<Response>(messages[id]).body == body(id));
    }
  }
  EXPECT_GT(loop.traffic().sent, 9U << 20);
  EXPECT_TRUE(eventually([&] { return loop.poller().bytes_unsent == 0; }));
}

TEST(Congestion, begins_sooner_when_much_waits_for_all_peers_but_spares_one_that_keeps_up) {
  EXPECT_FALSE(is_congestion(1 << 20, 1 << 20));
  EXPECT_TRUE(is_congestion(1 << 20, 1 << 30));
  EXPECT_FALSE(is_congestion(1000, 1 << 30));
}

TEST_F(Link, a_node_passes_over_a_dead_hub_and_comes_back_after_a_restart) {
  const test::ReservedPort reserved;
  const std::uint16_t port = reserved.number();
  listen({.address = {.port = port}});
  const test::TcpServer hangs_up([](const test::Tcp&, int) {});
  dial({{"127.0.0.1", hangs_up.port()}, {"localhost", port}});
  ASSERT_TRUE(eventually([&] { return agent.opened() == 1; }));
  listener.reset();
  EXPECT_EQ(hub.ended(), 1U);
  EXPECT_FALSE(hub.send(Ack{1}));
  EXPECT_EQ(first_ending(agent).message, "the hub is stopping");
  listen({.address = {.port = port}});
  EXPECT_TRUE(eventually([&] { return agent.opened() == 2; }));
}

TEST_F(Link, pings_keep_an_idle_link_and_both_ends_give_up_one_that_stalls) {
  listen({.timing = impatient});
  test::FaultProxy nat("tcp://127.0.0.1:" + std::to_string(listener->port()));
  dial({must(Endpoint::parse(nat.url().substr(6), 0))}, impatient);
  ASSERT_TRUE(eventually([&] { return agent.opened() == 1; }));
  EXPECT_TRUE(test::consistently([&] { return agent.ended() + hub.ended() == 0; }, 3s));
  nat.stall_open();
  EXPECT_THAT(first_ending(hub).message, HasSubstr("silent"));
  EXPECT_THAT(first_ending(agent).message, HasSubstr("silent"));
  EXPECT_TRUE(eventually([&] { return agent.opened() == 2; }));
}

TEST_F(Link, a_node_that_pings_but_never_reads_is_cut_off) {
  listen({.timing = impatient});
  RawPeer deaf(listener->port(), node);
  ASSERT_TRUE(eventually([&] { return hub.opened() == 1; }));
  const Response large{.body = noise(1 << 20)};
  for (int i = 0; i < 24; ++i) {
    hub.send(large);
    deaf.write(write_frame({Frame::ping}));
  }
  EXPECT_TRUE(eventually([&] {
    try {
      deaf.write(write_frame({Frame::ping}));
    } catch (const std::runtime_error&) {
      return true;
    }
    return false;
  }));
  EXPECT_THAT(first_ending(hub).message, HasSubstr("took nothing"));
}

TEST_F(Link, what_waits_for_a_stalled_node_is_bounded_and_holds_up_no_other) {
  listen();
  dial();
  ASSERT_TRUE(eventually([&] { return agent.opened() == 1; }));
  const RawPeer deaf(listener->port(), node);
  ASSERT_TRUE(eventually([&] { return hub.opened() == 2; }));
  const Response large{.body = noise(4 << 20)};
  std::size_t sent = 0;
  for (; sent < max_queued_bytes / 2; sent += large.body.size()) ASSERT_TRUE(hub.send(large));
  EXPECT_TRUE(hub.log().channels[1]->congested());
  EXPECT_FALSE(hub.log().channels[0]->congested());
  hub.log().channels[0]->send(Ack{1});
  EXPECT_TRUE(eventually([&] { return agent.received() == 1; }));
  while (hub.send(large)) ASSERT_LT(sent += large.body.size(), max_queued_bytes * 3 / 2);
  EXPECT_EQ(first_ending(hub).code, Code::limit_exceeded);
  EXPECT_EQ(agent.ended(), 0U);
}

TEST_F(Link, an_oversized_frame_ends_the_connection_on_its_header_alone) {
  listen();
  RawPeer member(listener->port(), node);
  member.write({"\x00\x80\x00\x01\x10", 5});
  RawPeer stranger(listener->port(), {.authority = authority.certificate()});
  stranger.write({"\x00\x00\x10\x01\x17", 5});
  ASSERT_TRUE(eventually([&] { return hub.ended() == 2; }));
  for (const Error& why : hub.log().endings)
    EXPECT_EQ(why.code, Code::limit_exceeded) << why.text();
  dial();
  EXPECT_TRUE(eventually([&] { return agent.opened() == 1; }));
}

TEST_F(Link, a_message_past_the_limit_is_not_sent_and_both_ends_are_told) {
  listen();
  dial();
  ASSERT_TRUE(eventually([&] { return agent.opened() == 1; }));
  EXPECT_FALSE(agent.send(Request{.body = std::string(max_message_to_hub, 'x')}));
  EXPECT_THAT(first_ending(agent).message, HasSubstr("past the limit"));
  EXPECT_THAT(first_ending(hub).message, HasSubstr("past the limit"));
}

TEST_F(Link, a_flood_is_slowed_to_the_limit_and_nothing_of_it_is_lost) {
  listen();
  const Instant start = Clock::system().now();
  RawPeer eager(listener->port(), node);
  std::string flood;
  for (std::size_t i = 0; i <= 2 * max_frames_a_second; ++i) flood += write_frame(frame_of(Ack{i}));
  eager.write(flood);
  ASSERT_TRUE(eventually([&] { return hub.received() > 2 * max_frames_a_second; }));
  EXPECT_GE(Clock::system().now() - start, 2s);
}

TEST_F(Link, peers_that_never_greet_make_way_for_a_node) {
  listen({.max_greetings = 2, .timing = {.greeting = 4s}});
  const std::array idle{test::Tcp::connect(listener->port()), test::Tcp::connect(listener->port())};
  dial();
  EXPECT_TRUE(eventually([&] { return agent.opened() == 1; }));
  for (const test::Tcp& peer : idle) EXPECT_EQ(peer.read_all(), "");
}

TEST_F(Link, a_peer_that_gave_up_in_the_queue_costs_no_handshake) {
  listen();
  // The hub's thread is busy with this, and so accepts nobody.
  hub_loop.poller().run([&] {
    TlsStream gone = must(
        TlsStream::over(must(connect_to({"127.0.0.1", listener->port()})), must(node_tls(node))));
    EXPECT_TRUE(eventually([&] { return !must(gone.shake_hands()) && gone.traffic().sent > 0; }));
  });
  const test::Tcp next = test::Tcp::connect(listener->port());
  next.write("GET /");
  std::ignore = next.read_all();
  hub_loop.poller().run([&] { EXPECT_EQ(hub_loop.traffic().received, 5U); });
}

TEST_F(Link, a_full_hub_says_so) {
  listen({.max_connections = 1});
  dial();
  dial();
  EXPECT_THAT(first_problem(), HasSubstr("limit of 1 nodes"));
  EXPECT_EQ(hub.opened(), 1U);
}

TEST_F(Link, a_newer_hub_serves_an_older_agent) {
  listen({}, {2, 1});
  dial();
  EXPECT_TRUE(eventually([&] { return agent.opened() == 1; }));
}

TEST_F(Link, a_newer_agent_talks_to_an_older_hub) {
  listen();
  node.versions = {2, 1};
  dial();
  EXPECT_TRUE(eventually([&] { return agent.opened() == 1; }));
}

TEST_F(Link, ends_with_no_version_in_common_are_told_to_upgrade) {
  listen({}, {2});
  dial();
  EXPECT_THAT(first_problem(), HasSubstr("upgrade the older one"));
}

TEST_F(Link, a_certificate_from_another_authority_gets_no_node_in) {
  listen();
  node.identity = node_identity(new_authority());
  dial();
  EXPECT_NE(first_problem(), "");
  EXPECT_EQ(hub.opened() + agent.opened(), 0U);
}

TEST_F(Link, a_node_cannot_pose_as_a_hub) {
  listen({.tls = must(hub_tls(node))});
  dial();
  EXPECT_THAT(first_problem(), HasSubstr("one authority"));
  EXPECT_EQ(agent.opened(), 0U);
}

TEST_F(Link, a_joining_node_trusts_only_a_hub_of_its_tokens_authority) {
  // The impostor shows the real authority's certificate, which is public, beside its own.
  listen({.tls = must(hub_tls({.authority = authority.certificate(),
                               .identity = must(new_authority().issue_for_hub())}))});
  node = {.authority_fingerprint = authority.fingerprint()};
  dial();
  EXPECT_THAT(first_problem(), HasSubstr("one authority"));
  EXPECT_EQ(agent.opened(), 0U);
}

}  // namespace
}  // namespace keelson::edge::connection_test
