#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

using namespace std::string_literals;

TEST(Text, every_encoding_decodes_to_the_same) {
  for (const std::string& bytes : {"a\n\U0001F600"s, "\uFEFFa\r\n\U0001F600"s, "a\r\U0001F600"s,
                                   "\xFF\xFE\x61\0\n\0\x3D\xD8\0\xDE"s,
                                   "\xFE\xFF\0a\0\n\xD8\x3D\xDE\0"s, "a\0\n\0\x3D\xD8\0\xDE"s}) {
    EXPECT_EQ(decode_text(bytes).value(), "a\n\U0001F600");
  }
}

TEST(Text, other_bytes_are_refused_with_their_line) {
  EXPECT_EQ(decode_text("a\ncaf\xE9\n").error().text(),
            "line 2: the text is not valid UTF-8; save the file as UTF-8");
  for (const std::string& bytes : {"ab\0"s, "\xC0\x80"s, "\xED\xA0\x80"s, "\xFF\xFE\x61"s}) {
    EXPECT_FALSE(decode_text(bytes)) << printable(bytes);
  }
}

TEST(Text, printable_leaves_nothing_that_steers_a_terminal) {
  EXPECT_EQ(printable("\x1b[2J\r\n\u009b\u202E\xff\u00e9"),
            "\\x1b[2J\\x0d\\n\\u009b\\u202e\\xff\u00e9");
  EXPECT_EQ(truncate("a\u00e9", 2), "a");
}

TEST(Base64, round_trips_and_tolerates_wrapping) {
  EXPECT_EQ(base64_encode("\xff\xfe\0a"s), "//4AYQ==");
  EXPECT_EQ(base64_decode(" //4A\r\nYQ==\n").value(), "\xff\xfe\0a"s);
  EXPECT_EQ(base64_decode("aGk").value(), "hi");
  for (const char* text : {"a", "aG=k", "a!Gk"}) EXPECT_FALSE(base64_decode(text)) << text;
}

TEST(File, is_written_privately_and_read_within_a_limit) {
  const std::string path = testing::TempDir() + "keelson-" + random_suffix(10);
  EXPECT_TRUE(failed_with(read_file(path), Code::not_found));
  ASSERT_TRUE(write_file(path, "an older and longer text", 0644));
  ASSERT_TRUE(write_file(path, "a\r\n"));
  struct stat status{};
  ASSERT_EQ(::stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  EXPECT_EQ(read_text_file(path).value(), "a\n");
  EXPECT_TRUE(failed_with(read_file("/dev/zero", 100), Code::limit_exceeded));
  ::unlink(path.c_str());
}

// Hashes are stored in clusters: were they to change, an upgrade would replace pods.
TEST(Hash, never_changes) {
  EXPECT_EQ(hash64(""), 0x2D06800538D394C2U);
  EXPECT_EQ(short_hash("keelson"), "8kdqhckb8q");
}

TEST(Log, a_record_is_one_line_whatever_its_fields_hold) {
  std::vector<std::string> lines;
  log::set_level(log::Level::info);
  log::set_sink([&](log::Record record) {
    record.time = Time();
    lines = {log::render(record), log::render(record, log::Format::json)};
  });
  log::warn("failed", {{"key", "a/b"}, {"n", 2}, {"error", "x\ny z"}});
  log::debug("dropped");
  log::set_sink({});
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_EQ(lines[0], R"(1970-01-01T00:00:00.000000Z warn  failed key=a/b n=2 error="x\ny z")");
  EXPECT_EQ(Json::parse(lines[1]).value().get("error"), "x\ny z");
}

TEST(Log, in_json_form_each_record_is_one_object_on_stderr) {
  log::set_format(log::Format::json);
  testing::internal::CaptureStderr();
  log::error("failed", {{"n", 2}, {"msg", "a field can't pose as the message"}});
  const std::string written = testing::internal::GetCapturedStderr();
  log::set_format(log::Format::text);
  EXPECT_EQ(written.find('\n'), written.size() - 1);
  Json record = Json::parse(written).value();
  EXPECT_TRUE(parse_time(record["ts"].string_or()));
  record.erase("ts");
  EXPECT_EQ(record.dump(), R"({"level":"error","msg":"failed","n":2})");
}

}  // namespace
}  // namespace keelson
