#include <gmock/gmock.h>

#include <keelson/net/grpc.h>

#include "identities.h"
#include "support/eventually.h"
#include "tls_peer.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string big_endian(std::uint32_t value, int bytes = 4) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> (8 * bytes));
  return text;
}

/// An HTTP/2 server whose every frame the test writes.
class Script {
 public:
  enum Type { data = 0, headers = 1, reset = 3, settings = 4, ping = 6, goaway = 7, window = 8 };
  static constexpr int end_stream = 1;
  static constexpr int end_headers = 4;

  explicit Script(const Tcp& tcp, std::uint32_t max_streams = 100) : peer_(tcp) {
    peer_.read(24);
    send(settings, 0, 0, big_endian(3, 2) + big_endian(max_streams));
  }

  void send(Type type, int flags, std::uint32_t stream, const std::string& payload) {
    peer_.write(big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) +
                big_endian(stream) + payload);
  }

  /// Skips to the next frame of a type, and gives its stream. Nothing once the client has gone.
  std::optional<std::uint32_t> await(Type type) {
    for (std::string head; (head = peer_.read(9)).size() == 9;) {
      const auto number = [&](int from, int size) {
        std::uint32_t value = 0;
        for (const unsigned char byte : head.substr(from, size)) value = value << 8 | byte;
        return value;
      };
      const std::string payload = peer_.read(number(0, 3));
      if (head[3] == settings && head[4] == 0) send(settings, 1, 0, "");
      if (head[3] == ping && answers_pings) send(ping, 1, 0, payload);
      if (head[3] == type) return number(5, 4);
    }
    return std::nullopt;
  }

  std::uint32_t request() { return await(headers).value_or(0); }
  void begin(std::uint32_t stream) { send(headers, end_headers, stream, "\x88"); }  // Status 200.
  void answer(std::uint32_t stream, const std::string& body) {
    begin(stream);
    send(data, end_stream, stream, body);
  }
  void answer_all(const std::string& body = "") {
    while (const std::uint32_t stream = request()) answer(stream, body);
  }

  bool answers_pings = true;

 private:
  TlsPeer peer_;
};

TEST(Http2Client, what_goaway_leaves_out_is_sent_again_and_the_rest_finishes) {
  const TcpServer server([](const Tcp& tcp, int number) {
    Script script(tcp);
    if (number > 0) return script.answer_all("new");
    const std::uint32_t first = script.request();
    script.request();
    script.request();
    script.send(Script::goaway, 0, 0, big_endian(first) + big_endian(0));
    script.answer(first, "old");
    script.request();
  });
  net::RequestGroup group(http_client());
  group.start(0, {"POST", server.url("https"), {}, "body"});
  group.start(1, {"POST", server.url("https"), {}, "body"});
  group.start(2, {.method = "POST", .url = server.url("https"), .resend = false});
  std::vector<std::string> results(3);
  while (auto done = group.next()) {
    results[done->tag] = done->response ? done->response->body : done->response.error().reason;
  }
  EXPECT_THAT(results, testing::ElementsAre("old", "new", "Unprocessed"));
}

std::string grpc_frame(const std::string& message) {
  return '\0' + big_endian(message.size()) + message;
}

/// The messages of a call that is answered with `body`, a byte a frame, and then how it ended.
std::vector<std::string> grpc_answer(const std::string& body, const net::Headers& trailers) {
  const TcpServer server([&](const Tcp& tcp, int /*number*/) {
    Script script(tcp);
    const std::uint32_t stream = script.request();
    script.begin(stream);
    for (const char byte : body) script.send(Script::data, 0, stream, {byte});
    std::string block;
    for (const auto& [name, value] : trailers) {
      block += big_endian(name.size(), 2) + name;  // A zero byte starts a literal field.
      block += big_endian(value.size(), 1) + value;
    }
    script.send(Script::headers, Script::end_headers | Script::end_stream, stream, block);
    script.request();
  });
  net::GrpcCall call = must(net::GrpcClient::create({.tls = {authority().certificate}}))
                           .start({.url = server.url("https") + "/a.B/C", .max_message = 10});
  std::vector<std::string> all;
  auto next = call.next();
  for (; next && *next; next = call.next()) all.push_back(next->value());
  all.push_back(next ? "end" : next.error().reason + ": " + next.error().message);
  return all;
}

TEST(GrpcClient, only_a_status_of_ok_after_whole_messages_is_a_success) {
  using testing::ElementsAre;
  const net::Headers ok{{"grpc-status", "0"}};
  EXPECT_THAT(grpc_answer(grpc_frame("a") + grpc_frame(""), ok), ElementsAre("a", "", "end"));
  EXPECT_THAT(grpc_answer(grpc_frame("a"), {{"grpc-status", "9"}, {"grpc-message", "not%20now"}}),
              ElementsAre("a", "FailedPrecondition: not now"));
  EXPECT_THAT(grpc_answer("", {{"grpc-status", "-1"}}), ElementsAre("Unknown: Unknown"));
  EXPECT_THAT(grpc_answer("", {{"other", "0"}}), ElementsAre(HasSubstr("no gRPC status")));
  EXPECT_THAT(grpc_answer(grpc_frame("abc").substr(0, 6), ok), ElementsAre(HasSubstr("inside")));
  EXPECT_THAT(grpc_answer('\0' + big_endian(~0U), ok), ElementsAre(HasSubstr("longer than 10")));
  EXPECT_THAT(grpc_answer("<html>", ok), ElementsAre(HasSubstr("not uncompressed gRPC")));
}

TEST(Http2Client, endless_refusal_ends_in_an_error) {
  const TcpServer server([](const Tcp& tcp, int) {
    Script script(tcp);
    while (const auto stream = script.request())
      script.send(Script::reset, 0, stream, big_endian(7));
  });
  EXPECT_THAT(error_of(http_client().send({.url = server.url("https")})), HasSubstr("unprocessed"));
}

TEST(Http2Client, a_reset_stream_gives_what_came_and_then_an_error) {
  const TcpServer server([](const Tcp& tcp, int) {
    Script script(tcp);
    const std::uint32_t stream = script.request();
    script.begin(stream);
    script.send(Script::data, 0, stream, "half");
    script.send(Script::reset, 0, stream, big_endian(0));
    script.request();
  });
  auto stream = must(http_client().open({.url = server.url("https")}));
  EXPECT_EQ(must(stream.read()), "half");
  EXPECT_THAT(error_of(stream.read()), HasSubstr("reset"));
}

TEST(Http2Client, a_quiet_stream_lasts_as_long_as_pings_are_answered) {
  std::atomic<int> answered = 0;
  const TcpServer server([&](const Tcp& tcp, int) {
    Script script(tcp);
    script.begin(script.request());
    while (answered < 2 && script.await(Script::ping)) ++answered;
    script.answers_pings = false;
    script.request();
  });
  const auto client = http_client({.ping_after = 50ms, .ping_timeout = 2s});
  auto stream = must(client.open({.url = server.url("https")}));
  EXPECT_THAT(error_of(stream.read()), HasSubstr("did not answer a ping"));
  EXPECT_EQ(answered, 2);
}

TEST(Http2Client, a_connection_that_was_silent_for_a_whole_timeout_is_replaced) {
  const TcpServer server([](const Tcp& tcp, int number) {
    Script script(tcp);
    if (number > 0) return script.answer_all("new");
    script.answer(script.request(), "old");
    script.await(Script::goaway);
  });
  const auto client = http_client();
  const std::string url = server.url("https");
  EXPECT_EQ(must(client.send({.url = url})).body, "old");
  EXPECT_FALSE(client.send({.url = url, .deadline = net::Deadline::clock::now() + 500ms}));
  EXPECT_EQ(must(client.send({.url = url})).body, "new");
}

TEST(Http2Client, a_connection_that_fell_silent_early_in_a_timeout_is_replaced) {
  const TcpServer server([](const Tcp& tcp, int number) {
    Script script(tcp);
    if (number > 0) return script.answer_all("new");
    script.answer(script.request(), "old");
    script.request();
    script.send(Script::settings, 0, 0, "");
    script.answer_all("old");
  });
  const auto client = http_client();
  const std::string url = server.url("https");
  EXPECT_EQ(must(client.send({.url = url})).body, "old");
  EXPECT_FALSE(client.send({.url = url, .deadline = net::Deadline::clock::now() + 4s}));
  EXPECT_EQ(must(client.send({.url = url})).body, "new");
}

TEST(Http2Client, a_timeout_in_silence_has_every_lane_pinged_at_once) {
  const TcpServer server([](const Tcp& tcp, int number) {
    Script script(tcp);
    script.answers_pings = false;
    const auto stream = script.request();
    number == 0 ? script.begin(stream) : script.answer(stream, "last");
    script.await(Script::goaway);
  });
  const auto client = http_client({.ping_after = 1h, .ping_timeout = 50ms});
  const std::string url = server.url("https");
  auto watch = must(client.open({.url = url, .deadline = net::Deadline::clock::now() + 1min}));
  must(client.send({.url = url, .lane = net::Lane::lease}));
  EXPECT_FALSE(client.send(
      {.url = url, .lane = net::Lane::lease, .deadline = net::Deadline::clock::now() + 1s}));
  EXPECT_THAT(error_of(watch.read()), HasSubstr("did not answer a ping"));
}

TEST(Http2Client, lanes_and_full_connections_get_new_connections) {
  const TcpServer server([](const Tcp& tcp, int) {
    Script script(tcp, 2);
    while (const auto stream = script.request()) script.begin(stream);
  });
  const auto client = http_client();
  std::vector<net::ResponseStream> streams;
  const auto open = [&](net::Lane lane) {
    streams.push_back(must(client.open({.url = server.url("https"), .lane = lane})));
    return server.connections();
  };
  EXPECT_EQ(open(net::Lane::watch), 1);
  EXPECT_EQ(open(net::Lane::ordinary), 2);
  EXPECT_EQ(open(net::Lane::lease), 3);
  EXPECT_EQ(open(net::Lane::watch), 3);
  EXPECT_EQ(open(net::Lane::watch), 4);
  streams.clear();
  EXPECT_EQ(open(net::Lane::watch), 4);
}

TEST(Http2Client, an_unread_stream_gets_no_more_window_and_holds_up_no_other) {
  std::atomic<bool> widened = false;
  const TcpServer server([&](const Tcp& tcp, int) {
    Script script(tcp);
    const std::uint32_t slow = script.request();
    script.begin(slow);
    for (int i = 0; i < 4; ++i) script.send(Script::data, 0, slow, std::string(16384, 'x'));
    script.answer(script.request(), "other");
    widened = script.await(Script::window) == slow;
    script.send(Script::data, Script::end_stream, slow, "y");
    script.request();
  });
  const auto client = http_client({.stream_window = 65536});
  auto slow = must(client.open({.url = server.url("https")}));
  EXPECT_EQ(must(client.send({.url = server.url("https")})).body, "other");
  EXPECT_TRUE(consistently([&] { return !widened; }, 100ms));
  EXPECT_EQ(must(slow.read_all(70000)).size(), 65537);
  EXPECT_TRUE(widened);
}

TEST(Http2Client, a_server_that_overruns_the_window_is_cut_off) {
  const TcpServer server([](const Tcp& tcp, int) {
    Script script(tcp);
    const std::uint32_t stream = script.request();
    script.begin(stream);
    for (int i = 0; i < 64; ++i) script.send(Script::data, 0, stream, std::string(16384, 'x'));
    script.request();
  });
  const auto client = http_client({.stream_window = 65536});
  auto stream = must(client.open({.url = server.url("https")}));
  // Nothing answers this, so it ends only with the connection, or with its deadline.
  EXPECT_FALSE(
      client.send({.url = server.url("https"), .deadline = net::Deadline::clock::now() + 500ms}));
  EXPECT_TRUE(failed_with(stream.read_all(2 * 65536), Code::unavailable));
}

TEST(Http2Client, dropping_a_stream_resets_it_and_an_idle_connection_closes) {
  std::atomic<bool> reset = false;
  std::atomic<bool> closed = false;
  const TcpServer server([&](const Tcp& tcp, int) {
    Script script(tcp);
    script.begin(script.request());
    reset = script.await(Script::reset).has_value();
    closed = script.request() == 0;
  });
  const auto client = http_client({.idle_timeout = 200ms});
  must(client.open({.url = server.url("https")}));
  EXPECT_TRUE(eventually([&] { return reset && closed; }));
}

TEST(Http2Client, an_answer_may_come_before_the_request_has_left) {
  const TcpServer server([](const Tcp& tcp, int) { Script(tcp).answer_all("early"); });
  const auto client = http_client();
  for (int i = 0; i < 2; ++i) {
    const std::string body(1'000'000, 'x');
    EXPECT_EQ(must(client.send({"PUT", server.url("https"), {}, body})).body, "early");
  }
}

TEST(Http2Client, headers_that_expand_past_the_limit_are_refused) {
  const TcpServer server([](const Tcp& tcp, int) {
    Script script(tcp);
    // One header of 100 bytes goes into the table, and is then named 2,000 times.
    script.send(Script::headers, Script::end_headers, script.request(),
                "\x88\x40\1a\x64" + std::string(100, 'x') + std::string(2000, '\xbe'));
    script.answer_all("fine");
  });
  const auto client = http_client();
  EXPECT_TRUE(failed_with(client.send({.url = server.url("https")}), Code::limit_exceeded));
  EXPECT_EQ(must(client.send({.url = server.url("https")})).body, "fine");
}

}  // namespace
}  // namespace keelson::test
