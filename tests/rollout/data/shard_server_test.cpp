#include <filesystem>

#include <gmock/gmock.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/core/json.h>
#include <keelson/core/text.h>
#include <keelson/net/http_client.h>

#include "support/cluster.h"

namespace keelson::rollout {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::must;

class ShardServer : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(log); }

  void start(const std::string& load_ms) {
    server = must(Process::start(
        {test::built_program("shard-server"),
         {"--address", "127.0.0.1", "--port", "0", "--version", "7", "--load-ms", load_ms},
         {{"KEELSON_SHARD", "a"}}},
        log));
    std::string said;
    ASSERT_TRUE(eventually([&] { return (said = read_file(log).value_or("")).ends_with('\n'); }));
    url = trim(said.substr(said.find("http://")));
  }

  net::Response get(const std::string& path) { return must(client.send({.url = url + path})); }
  net::Response post(std::string body) {
    return must(client.send({.method = "POST", .url = url + "/target", .body = std::move(body)}));
  }
  bool acknowledges(std::string_view signature, std::string_view info) {
    const Json target = Json::object({{"signature", signature}, {"customInfo", info}});
    return must(Json::parse(post(target.dump()).body)).get("signature") == signature;
  }

  std::string log = testing::TempDir() + "shard-server-" + std::to_string(getpid());
  std::optional<Process> server;
  std::string url;
  net::HttpClient client = must(net::HttpClient::create());
};

TEST_F(ShardServer, serves_what_it_has_acknowledged_and_takes_a_broadcast_at_once) {
  start("20");
  ASSERT_TRUE(eventually([&] { return acknowledges("model-41", "x"); }));
  ASSERT_TRUE(eventually([&] { return acknowledges("model-42", "y"); }));
  EXPECT_TRUE(acknowledges("model-42", "z"));
  EXPECT_EQ(
      must(Json::parse(get("/query").body)),
      Json::object(
          {{"shard", "a"}, {"version", "7"}, {"signature", "model-42"}, {"customInfo", "z"}}));
  EXPECT_EQ(post("[").status, 400);
}

TEST_F(ShardServer, acknowledges_nothing_while_it_loads_and_ends_cleanly_even_then) {
  start("3600000");
  EXPECT_FALSE(acknowledges("", ""));
  EXPECT_FALSE(acknowledges("model-41", ""));
  EXPECT_EQ(get("/ready").status, 200);
  EXPECT_EQ(get("/query").status, 503);
  EXPECT_TRUE(server->stop(60s).ok());
}

}  // namespace
}  // namespace keelson::rollout
