#include <random>

#include <gmock/gmock.h>

#include "client/event_decoder.h"
#include "client/list_decoder.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

using namespace std::string_literals;

std::string field(int number, const std::string& bytes) {
  std::string out(1, static_cast<char>(number << 3 | 2));
  std::size_t size = bytes.size();
  for (; size >= 0x80; size >>= 7) out += static_cast<char>(size | 0x80);
  return out + static_cast<char>(size) + bytes;
}

std::string item(const std::string& name) {
  return field(1, field(1, name)) + field(2, field(1, "key") + field(2, std::string(130, 'v')));
}

std::string enveloped(const std::string& kind, const std::string& message) {
  return "k8s\0"s + field(1, field(1, "v1") + field(2, kind)) + field(2, message);
}

std::string frame(const std::string& type, const std::string& object) {
  const std::string event = field(1, type) + field(2, field(1, object));
  return "\0\0"s + static_cast<char>(event.size() >> 8) + static_cast<char>(event.size()) + event;
}

// Both have a field from a newer server between their parts.
const std::string protobuf_list =
    enveloped("ConfigMapList", field(1, field(2, "7") + field(3, "more")) + field(2, item("a")) +
                                   "\x18\x81\1" + field(2, item("b")));
const std::string json_list = R"({ "n": -1.5, "items" : [{"metadata":{"name":"a"},
  "data":{"items":"}]\\\"{","\\":""}} , {"metadata":{"name":"b"}}], "x":[null,"]"], "y":null,
  "metadata":{"resourceVersion":"7","continue":"more"}})";

const std::string protobuf_events = frame("ADDED", enveloped("ConfigMap", item("a"))) +
                                    frame("DELETED", enveloped("ConfigMap", item("b")));
const std::string json_events = R"({"type":"ADDED","object":{"metadata":{"name":"a"}}}
{"object":{"metadata":{"name":"b"}},"type":"DELETED"})";

// Each chunk is overwritten once it is used up, as the transport does.
template <class Decoder, class Show>
Result<std::string> feed_all(Decoder& decoder, std::string_view body, std::size_t step, Show show) {
  std::string seen;
  for (std::size_t at = 0; at < body.size(); at += step) {
    std::string chunk(body.substr(at, step));
    decoder.feed(chunk);
    while (const auto next = KEELSON_TRY(decoder.next())) seen += show(*next) + " ";
    chunk.assign(chunk.size(), '?');
  }
  return seen;
}

Result<std::string> read_list(Encoding encoding, std::string_view body, std::size_t step = 1000) {
  detail::ListDecoder decoder(encoding, {"v1", "ConfigMap"});
  const std::string seen = KEELSON_TRY(feed_all(decoder, body, step, [](const Object& object) {
    return std::string(object.kind()) + "/" + object.key().name;
  }));
  const detail::PageEnd end = KEELSON_TRY(decoder.finish());
  return seen + end.resource_version + " " + end.continue_token;
}

Result<std::string> read_events(Encoding encoding, std::string_view body, std::size_t step = 1000) {
  detail::EventDecoder decoder(encoding, {"v1", "ConfigMap"});
  std::string seen = KEELSON_TRY(feed_all(decoder, body, step, [](const WatchEvent<>& event) {
    return (event.type == EventType::added ? "+" : "-") + event.object.key().name;
  }));
  KEELSON_TRY(decoder.finish());
  return seen;
}

TEST(Decoders, the_size_of_chunks_makes_no_difference) {
  const std::string list = "ConfigMap/a ConfigMap/b 7 more";
  for (std::size_t step = 1; step < 400; ++step) {
    ASSERT_EQ(must(read_list(Encoding::protobuf, protobuf_list + field(3, ""), step)), list)
        << step;
    ASSERT_EQ(must(read_list(Encoding::json, json_list + "\n", step)), list) << step;
    ASSERT_EQ(must(read_events(Encoding::protobuf, protobuf_events, step)), "+a -b ") << step;
    ASSERT_EQ(must(read_events(Encoding::json, json_events, step)), "+a -b ") << step;
  }
}

TEST(Decoders, no_part_of_a_list_passes_for_the_whole) {
  for (const auto& [encoding, body] :
       {std::pair(Encoding::protobuf, protobuf_list), std::pair(Encoding::json, json_list)}) {
    ASSERT_TRUE(read_list(encoding, body));
    for (std::size_t size = 0; size < body.size(); ++size) {
      ASSERT_TRUE(failed_with(read_list(encoding, body.substr(0, size)), Code::malformed)) << size;
    }
  }
}

TEST(Decoders, nothing_else_passes_for_an_empty_list) {
  for (const char* body : {"{}", "[]", "null", R"({"kind":"Status","metadata":{}})",
                           R"({"kind":"Pod","metadata":{}})", R"({"items":{},"metadata":{}})"}) {
    EXPECT_TRUE(failed_with(read_list(Encoding::json, body), Code::malformed)) << body;
  }
  EXPECT_FALSE(read_list(Encoding::protobuf, enveloped("Status", field(1, ""))));
  EXPECT_TRUE(read_list(Encoding::json, R"({"kind":"PodList","metadata":{},"items":null})"));
}

TEST(Decoders, a_watch_that_ends_within_an_event_is_an_error) {
  for (const auto& [encoding, body] :
       {std::pair(Encoding::protobuf, protobuf_events), std::pair(Encoding::json, json_events)}) {
    for (std::size_t size = 1; size < body.size(); ++size) {
      const auto seen = read_events(encoding, body.substr(0, size));
      const bool between = encoding == Encoding::json ? body[size] == '\n' || body[size - 1] == '\n'
                                                      : size == body.find("DELETED") - 6;
      ASSERT_EQ(seen.has_value(), between) << size;
    }
  }
}

TEST(Decoders, an_object_past_the_limit_is_refused) {
  EXPECT_TRUE(failed_with(read_events(Encoding::protobuf, "\4\0\0\1"s), Code::limit_exceeded));
  EXPECT_TRUE(
      failed_with(read_list(Encoding::protobuf, "k8s\0\x12\xff\xff\xff\x7f\x12\xff\xff\xff\x3f"s),
                  Code::limit_exceeded));
  const std::string endless = "{\"items\":[\"" + std::string(detail::max_item_bytes, 'x');
  EXPECT_TRUE(failed_with(read_list(Encoding::json, endless, 1 << 20), Code::limit_exceeded));
}

TEST(Decoders, damage_reads_the_same_in_any_chunks) {
  std::mt19937 random(1);
  const auto check = [&](auto read, Encoding encoding, std::string body) {
    for (int i = 0; i < 2; ++i) body[random() % body.size()] = static_cast<char>(random());
    EXPECT_EQ(read(encoding, body, 1 + random() % 9).value_or("error"),
              read(encoding, body, body.size()).value_or("error"));
  };
  for (int round = 0; round < 2000; ++round) {
    check(read_list, Encoding::protobuf, protobuf_list);
    check(read_list, Encoding::json, json_list);
    check(read_events, Encoding::protobuf, protobuf_events);
    check(read_events, Encoding::json, json_events);
  }
}

}  // namespace
}  // namespace keelson::test
