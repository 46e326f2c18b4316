#include "compose/endpoint.h"

#include "docker_home.h"

// These only resolve settings. None connects to anything.
namespace keelson::scheduler::compose {
namespace {

using test::error_text;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class DockerEndpoint : public test::DockerHome {
 protected:
  void add_context(const std::string& name, const std::string& host) const {
    Json meta = Json::object({{"Name", name}});
    meta["Endpoints"]["docker"]["Host"] = host;
    put("contexts/meta/digest-of-" + name + "/meta.json", meta.dump());
  }
  static std::string server(const Settings& settings = {}) {
    return must(find_endpoint(settings)).server;
  }
};

TEST_F(DockerEndpoint, each_setting_overrides_those_that_docker_ranks_below_it) {
  EXPECT_EQ(server(), "unix:///var/run/docker.sock");
  for (const char* name : {"current", "variable", "given"})
    add_context(name, std::string("unix:///") + name);
  put("config.json", R"({"currentContext": "current"})");
  EXPECT_EQ(server(), "unix:///current");
  ::setenv("DOCKER_CONTEXT", "variable", 1);
  EXPECT_EQ(server(), "unix:///variable");
  ::setenv("DOCKER_HOST", "tcp://host.test", 1);
  EXPECT_EQ(server(), "tcp://host.test:2375");
  EXPECT_EQ(server({.extra = {{"context", "given"}}}), "unix:///given");
  EXPECT_EQ(server({.server = "explicit.test:1", .port = 2}), "tcp://explicit.test:2");
}

TEST_F(DockerEndpoint, keys_come_from_where_the_address_does) {
  put("keys/ca.pem", "variable's");
  put("keys/key.pem", "secret");
  ::setenv("DOCKER_HOST", "tcp://host.test", 1);
  ::setenv("DOCKER_TLS_VERIFY", "0", 1);
  ::setenv("DOCKER_CERT_PATH", (home + "/keys").c_str(), 1);
  const Endpoint usual = must(find_endpoint({}));
  EXPECT_EQ(usual.url, "https://host.test:2376");
  EXPECT_EQ(usual.tls.authority, "variable's");
  EXPECT_FALSE(usual.tls.insecure);

  add_context("far", "tcp://far.test:9");
  put("contexts/tls/digest-of-far/docker/ca.pem", "context's");
  const Endpoint far = must(find_endpoint({.extra = {{"context", "far"}}}));
  EXPECT_EQ(far.url, "https://far.test:9");
  EXPECT_EQ(far.tls.authority, "context's");
  EXPECT_EQ(far.tls.key, "");
  EXPECT_EQ(must(find_endpoint({.server = "https://other.test"})).tls.key, "");
}

TEST_F(DockerEndpoint, an_ssh_host_is_never_an_option) {
  const Endpoint endpoint = must(find_endpoint({.server = "ssh://me@far.test:22/run/d.sock"}));
  EXPECT_THAT(endpoint.ssh_destination, ElementsAre("-l", "me", "-p22", "--", "far.test"));
  EXPECT_EQ(endpoint.unix_socket, "/run/d.sock");
  EXPECT_THAT(must(find_endpoint({.server = "ssh://far.test"})).ssh_destination,
              ElementsAre("--", "far.test"));
}

TEST_F(DockerEndpoint, a_configuration_reads_the_same_however_it_was_saved) {
  add_context("far", "unix:///far");
  put("config.json", "\xEF\xBB\xBF{\r\n\"currentContext\": \"far\"\r\n}\r\n");
  EXPECT_EQ(server(), "unix:///far");
  put("config.json", "");
  EXPECT_EQ(server(), "unix:///var/run/docker.sock");
}

TEST_F(DockerEndpoint, mistakes_are_named_and_passwords_are_not) {
  EXPECT_THAT(error_text(find_endpoint({.extra = {{"context", "lost"}}})), HasSubstr("\"lost\""));
  EXPECT_THAT(error_text(find_endpoint({.extra = {{"region", "eu"}}})), HasSubstr("region"));
  EXPECT_THAT(error_text(find_endpoint({.server = "npipe:////./pipe/d"})), HasSubstr("unix://"));
  for (const char* address : {"tcp://me:hunter2@host.test", "ssh://me:hunter2@host.test"}) {
    EXPECT_THAT(error_text(find_endpoint({.server = address})),
                testing::AllOf(HasSubstr("password"), Not(HasSubstr("hunter2"))));
  }
  put("config.json", "{");
  EXPECT_THAT(error_text(find_endpoint({})), HasSubstr("config.json"));
}

}  // namespace
}  // namespace keelson::scheduler::compose
