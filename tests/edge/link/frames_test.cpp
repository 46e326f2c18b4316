#include "link/frames.h"

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "link/codec.h"
#include "support/must.h"

namespace keelson::edge::frames_test {
namespace {

using test::must;

constexpr std::string_view sample_pod =
    R"({"kind":"Pod","apiVersion":"v1","metadata":{"name":"web","namespace":"default"},)"
    R"("spec":{"containers":[{"name":"web","image":"web:1","terminationMessagePath":)"
    R"("/dev/termination-log","imagePullPolicy":"IfNotPresent"}],"newerThanUs":true}})";

/// Each message of version 1, with every field set.
std::vector<Message> conversation() {
  const ObjectId web{"pods", "default", "web"};
  return {
      Hello{{{web, ~std::uint64_t{0}}}, true},
      Delivery{7, {{web, 2, must(Object::from_json_text(sample_pod))}}, {{"nodes", "", "a"}}, true},
      Ack{7},
      Request{1, "PATCH", "/api/v1/nodes/a/status", "timeout=10s", "application/json", "*/*",
              std::string("{\0}", 3), true},
      Response{1, 409, "application/json", "{}"},
      Heartbeat{40},
      Backlog{1, 2, 3},
      CertificateWanted{"key", "a", "secret"},
      CertificateIssued{"leaf", "root"},
      RenewalDue{}};
}

std::vector<Message> read_all(std::string_view bytes) {
  std::vector<Message> messages;
  while (const auto frame = must(read_frame(bytes, max_message_to_hub))) {
    if (auto message = must(message_in(*frame))) messages.push_back(*std::move(message));
  }
  return messages;
}

TEST(Frames, what_version_1_wrote_reads_the_same_in_this_build) {
  const auto read = read_all(must(read_file("tests/fuzz/seeds/frames/version-1")));
  const auto expected = conversation();
  ASSERT_EQ(read.size(), expected.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].index(), expected[i].index());
    EXPECT_EQ(encode_message(read[i]), encode_message(expected[i])) << "message " << i;
  }
  EXPECT_EQ(std::get<Hello>(read[0]).held, std::get<Hello>(expected[0]).held);
  EXPECT_EQ(std::get<Delivery>(read[1]).puts.at(0).object.bytes(), sample_pod);
}

TEST(Frames, fields_and_messages_of_a_newer_peer_are_skipped) {
  Frame ack = frame_of(Ack{7});
  ack.payload += "\x7a\x03new";  // Field 15.
  const auto read = read_all(write_frame({100, "?"}) + write_frame({9, "?"}) + write_frame(ack));
  ASSERT_EQ(read.size(), 1U);
  EXPECT_EQ(std::get<Ack>(read[0]).sequence, 7U);
}

TEST(Frames, a_frame_is_taken_only_when_it_is_whole) {
  const std::string bytes = write_frame(frame_of(conversation()[1]));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    std::string_view part(bytes.data(), size);
    EXPECT_FALSE(must(read_frame(part, max_message_to_hub)));
    EXPECT_EQ(part.size(), size);
  }
}

TEST(Frames, even_a_small_pod_is_compressed) {
  const Frame frame = frame_of(conversation()[1]);
  EXPECT_LT(write_frame(frame).size(), frame.payload.size() * 2 / 3);
}

TEST(Frames, a_small_frame_that_expands_past_the_limit_is_refused) {
  const std::string bytes = write_frame({Frame::first_message, std::string(100001, 'x')});
  ASSERT_LT(bytes.size(), 1000U);
  std::string_view input = bytes;
  EXPECT_TRUE(failed_with(read_frame(input, 100000), Code::limit_exceeded));
}

TEST(Frames, a_list_past_the_limit_is_refused) {
  std::string empty_holdings;
  for (std::size_t i = 0; i <= max_message_entries; ++i) empty_holdings += {'\x0a', '\0'};
  EXPECT_TRUE(failed_with(decode_message(0, empty_holdings), Code::limit_exceeded));
}

TEST(Frames, a_peers_reason_for_leaving_cannot_take_over_a_terminal) {
  const Error why = reason_in(goodbye_for({Code::forbidden, "no\x1b[2J" + std::string(9999, '!')}));
  EXPECT_EQ(why.code, Code::forbidden);
  EXPECT_THAT(why.message, testing::Not(testing::HasSubstr("\x1b")));
  EXPECT_LT(why.message.size(), 600U);
}

}  // namespace
}  // namespace keelson::edge::frames_test
