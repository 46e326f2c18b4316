#include <mutex>

#include <keelson/core/text.h>
#include <keelson/net/http_server.h>
#include <keelson/scheduler/scheduler.h>

#include "compose/images.h"
#include "compose/output.h"
#include "docker_home.h"

// What a real engine can't be made to do on request.
namespace keelson::scheduler::compose {
namespace {

using test::error_text;
using test::must;
using testing::HasSubstr;
using testing::Not;

std::string log_frame(char stream, const std::string& payload) {
  std::string header(8, '\0');
  header[0] = stream;
  header[6] = static_cast<char>(payload.size() >> 8);
  header[7] = static_cast<char>(payload.size());
  return header + payload;
}

net::ServerResponse byte_by_byte(const std::string& bytes) {
  return {.stream = [bytes](const net::ServerResponse::Send& send) {
    for (const char byte : bytes) send({&byte, 1});
  }};
}

/// An engine whose oldest API is 1.44, and which holds the sample of the first stored format.
class ScriptedEngine : public test::DockerHome {
 protected:
  ScriptedEngine() {
    const Json sample = must(Json::parse(must(read_file("tests/scheduler/compose/format-1.json"))));
    for (const auto& [path, body] : sample.members()) answer(path, {.body = body.dump()});
    answer("/info", {.body = R"({"Name": "laptop", "NCPU": 2})"});
  }

  void answer(const std::string& ending, net::ServerResponse response) {
    const std::lock_guard lock(mutex_);
    answers_[ending] = std::move(response);
  }
  std::vector<net::ServerRequest> requests() {
    const std::lock_guard lock(mutex_);
    return std::exchange(requests_, {});
  }
  [[nodiscard]] Scheduler open(const std::string& token = "right") const {
    return must(
        Scheduler::open("docker_compose", {.server = server_.url(), .token = token, .ns = "shop"}));
  }
  [[nodiscard]] Result<std::string> read_log() const {
    std::string text;
    KEELSON_TRY(open().logs({"shop", "web-1"}, {}, [&](std::string_view piece) {
      text += piece;
      return Result<>();
    }));
    return text;
  }

 private:
  net::ServerResponse serve(const net::ServerRequest& request) {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
    if (net::find_header(request.headers, "authorization") != "Bearer right") {
      return {.status = 401, .body = "who are you?"};
    }
    if (request.path == "/_ping") return {.body = "OK", .headers = {{"Api-Version", "1.52"}}};
    if (!request.path.starts_with("/v1.") || request.path.substr(4, 2) < "44") {
      return {.status = 400, .body = R"({"message": "client version is too old"})"};
    }
    // The first is the most specific, as `/containers/json` sorts before `/json`.
    for (const auto& [ending, response] : answers_) {
      if (request.path.ends_with(ending)) return response;
    }
    return {.status = 404, .body = R"({"message": "no such thing"})"};
  }

  std::mutex mutex_;
  std::map<std::string, net::ServerResponse> answers_;
  std::vector<net::ServerRequest> requests_;
  net::HttpServer server_ =
      must(net::HttpServer::start({}, [this](const auto& request) { return serve(request); }));
};

TEST_F(ScriptedEngine, the_first_stored_format_reads_from_an_engine_whose_oldest_api_is_1_44) {
  const Scheduler docker = open();
  const Workload web = must(docker.deployments().get("web"));
  EXPECT_EQ(web.status.updated, 1);
  EXPECT_EQ(web.status.ready, 1);
  EXPECT_EQ(must(docker.configs().get("page")).data.at("index.html"), "hello");
  EXPECT_EQ(must(docker.services().get("front")).ports.at(0).port, 80);
  const Pod pod = must(docker.pods().list()).items.at(0);
  EXPECT_EQ(pod.metadata.owners.at(0).uid, web.metadata.uid);
  EXPECT_EQ(pod.spec.volumes.at(0).config->name, "page");

  ::setenv("DOCKER_API_VERSION", "1.41", 1);
  EXPECT_THAT(error_text(open().pods().list()), HasSubstr("client version is too old"));
}

TEST_F(ScriptedEngine, containers_of_the_first_format_are_not_replaced_by_an_upgrade) {
  answer("/json", {.body = R"({"Image": "app"})"});
  const Scheduler docker = open();
  const auto written = must(docker.apply({must(docker.deployments().get("web")).metadata.raw}));
  EXPECT_EQ(written.at(0).outcome, Outcome::unchanged);
  for (const auto& request : requests()) EXPECT_EQ(request.method, "GET") << request.path;
}

TEST_F(ScriptedEngine, a_later_format_is_refused) {
  answer("/containers/json", {.body = R"([{"Labels": {"compose.keelson.dev/format": "2"}}])"});
  EXPECT_THAT(error_text(open().pods().list()), HasSubstr("later Keelson"));
}

TEST_F(ScriptedEngine, a_list_makes_no_request_for_each_item) {
  Json containers;
  for (int i = 0; i < 500; ++i) {
    Json& labels = containers.push_back(Json::object({{"Id", std::to_string(i)}}))["Labels"];
    labels["com.docker.compose.project"] = "shop";
    labels["com.docker.compose.service"] = "s" + std::to_string(i);
  }
  answer("/containers/json", {.body = containers.dump()});
  answer("/volumes", {.body = "{}"});
  EXPECT_EQ(must(open().deployments().list()).items.size(), 500U);
  EXPECT_EQ(requests().size(), 4U);
}

TEST_F(ScriptedEngine, logs_arrive_a_byte_at_a_time_with_and_without_a_tty) {
  const std::string framed =
      log_frame(1, "out\n") + log_frame(1, "") + log_frame(2, std::string(300, 'e'));
  answer("/logs", byte_by_byte(framed));
  answer("/json", {.body = R"({"Image": "app", "Config": {"Tty": false}})"});
  EXPECT_EQ(must(read_log()), "out\n" + std::string(300, 'e'));
  // With a TTY, what looks like a frame is the container's own.
  answer("/json", {.body = R"({"Image": "app", "Config": {"Tty": true}})"});
  EXPECT_EQ(must(read_log()), framed);

  // The network may join bytes, so this is the only sure way to have them apart.
  std::string text;
  LogFrames frames;
  for (const char byte : framed) {
    must(frames.feed({&byte, 1}, [&](std::string_view piece) {
      text += piece;
      return Result<>();
    }));
  }
  must(frames.finish());
  EXPECT_EQ(text, "out\n" + std::string(300, 'e'));
}

TEST_F(ScriptedEngine, a_broken_log_never_passes_for_a_whole_one) {
  answer("/json", {.body = R"({"Image": "app"})"});
  for (const auto& [bytes, complaint] :
       {std::pair(log_frame(1, "whole").substr(0, 10), "cut short"),
        std::pair(log_frame(3, "disk on fire"), "disk on fire"),
        std::pair(std::string("plain text"), "not in frames")}) {
    answer("/logs", byte_by_byte(bytes));
    EXPECT_THAT(error_text(read_log()), HasSubstr(complaint));
  }
}

TEST_F(ScriptedEngine, a_pull_that_fails_inside_a_200_changes_nothing) {
  put("config.json", R"({"auths": {"registry.test:5000": {"auth": "bWU6aHVudGVyMg=="}}})");
  answer("/images/create", byte_by_byte("{\"status\":\"Pulling\"}\r\n"
                                        "{\"errorDetail\":{\"message\":\"no space left\"}}\r\n"));
  const Pod pod{.metadata = {.name = "new"},
                .spec = {.containers = {{.name = "app", .image = "registry.test:5000/app"}}}};
  EXPECT_THAT(error_text(open().pods().create(pod)), HasSubstr("no space left"));

  std::vector<net::ServerRequest> writes = requests();
  std::erase_if(writes, [](const auto& request) { return request.method == "GET"; });
  ASSERT_EQ(writes.size(), 1U);
  EXPECT_EQ(writes[0].parameter("fromImage"), "registry.test:5000/app");
  EXPECT_EQ(writes[0].parameter("tag"), "latest");
  EXPECT_THAT(must(base64_decode(net::find_header(writes[0].headers, "x-registry-auth"))),
              HasSubstr(R"("password":"hunter2")"));
}

TEST_F(ScriptedEngine, a_wrong_token_is_unauthorized_and_is_not_repeated) {
  const auto pods = open("hunter2").pods().list();
  EXPECT_TRUE(failed_with(pods, Code::unauthorized));
  EXPECT_THAT(error_text(pods), Not(HasSubstr("hunter2")));
}

TEST_F(ScriptedEngine, an_engine_that_is_down_is_named) {
  const auto pods =
      must(Scheduler::open("docker_compose", {.server = "unix://" + home + "/none"})).pods().list();
  EXPECT_TRUE(failed_with(pods, Code::unavailable));
  EXPECT_THAT(error_text(pods), testing::AllOf(HasSubstr(home + "/none"), HasSubstr("running")));
}

TEST(DockerImages, a_name_always_comes_to_one_version_of_one_image) {
  const auto parts = [](const char* image) {
    const ImageName name = must(parse_image_name(image));
    return name.registry + " " + name.repository + " " + name.version;
  };
  EXPECT_EQ(parts("me/app"), "https://index.docker.io/v1/ me/app latest");
  EXPECT_EQ(parts("localhost:5000/app:2"), "localhost:5000 localhost:5000/app 2");
  EXPECT_EQ(parts("r.test/app:2@sha256:ab"), "r.test r.test/app sha256:ab");
  for (const char* bad : {"", "app:", "a/../../info", "app?x=1", "/app", "a b"}) {
    EXPECT_FALSE(parse_image_name(bad)) << bad;
  }
}

}  // namespace
}  // namespace keelson::scheduler::compose
