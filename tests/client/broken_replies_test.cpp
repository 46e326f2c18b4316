#include <gtest/gtest.h>

#include "scripted_server.h"

namespace keelson::test {
namespace {

const std::string as_protobuf = "application/vnd.kubernetes.protobuf";

// These came from a real API server.
std::string recorded(const std::string& name) {
  return must(read_file("tests/fuzz/seeds/" + name));
}

std::vector<net::ServerResponse> broken_replies() {
  const auto first_half = [](const std::string& text) { return text.substr(0, text.size() / 2); };
  return {reply(""),
          reply("null"),
          reply("<html>It works</html>"),
          reply(first_half(recorded("object/pod"))),
          reply(first_half(recorded("list/json"))),
          reply(R"({"items":[{"metadata":{"name":7}}],"metadata":{"name":7}})"),
          reply(R"({"items":[)" + std::string(10'000, '[') + std::string(10'000, ']') + "]}"),
          {200, as_protobuf, ""},
          {200, as_protobuf, std::string(100, '\xff')},
          {200, as_protobuf, first_half(recorded("protobuf/pod"))},
          {200, as_protobuf, first_half(recorded("list/protobuf"))}};
}

template <class T>
testing::AssertionResult is_refused(const Result<T>& result) {
  if (failed_with(result, Code::malformed) || failed_with(result, Code::limit_exceeded)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << error_of(result);
}

TEST(BrokenReplies, are_errors_for_every_verb_though_the_status_is_200) {
  for (const net::ServerResponse& answer : broken_replies()) {
    SCOPED_TRACE(testing::PrintToString(answer.body.substr(0, 40)));
    const ScriptedServer server({answer});
    const auto maps = server.client().api(config_maps, "a");
    EXPECT_TRUE(is_refused(maps.get("b")));
    EXPECT_TRUE(is_refused(maps.list()));
    EXPECT_TRUE(is_refused(maps.create(named("b"))));
    EXPECT_TRUE(is_refused(maps.apply(named("b"))));
    // For a watch, no bytes are an orderly end.
    if (!answer.body.empty()) {
      EXPECT_TRUE(is_refused(must(maps.watch()).next()));
    }
  }
}

}  // namespace
}  // namespace keelson::test
