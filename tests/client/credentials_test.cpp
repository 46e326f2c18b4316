#include <thread>

#include <gmock/gmock.h>

#include "scripted_server.h"
#include "support/eventually.h"

namespace keelson::test {
namespace {

using testing::HasSubstr;

// Its tokens are t1, t2...
ExecPlugin counting_plugin(const Folder& folder, const std::string& more_status = "") {
  const std::string script = R"(#!/bin/sh
echo >> "$0.runs"
printf %s "$KUBERNETES_EXEC_INFO" > "$0.info"
printf '%s|%s' "$1" "$EXTRA" > "$0.arguments"
printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential",
  "status":{"token":"t%s")" + more_status +
                             R"sh(}}' "$(wc -l < "$0.runs")"
)sh";
  return {.command = folder.write("plugin", script, 0700)};
}

ScriptedServer accepting_only(const std::string& token) {
  return ScriptedServer([token](const net::ServerRequest& request, std::size_t) {
    return net::find_header(request.headers, "authorization") == "Bearer " + token ? reply()
                                                                                   : refusal(401);
  });
}

TEST(Credentials, a_token_file_is_reread_and_outlasts_a_moment_of_absence) {
  const Folder folder;
  const ScriptedServer server({reply()});
  const std::string file = folder.write("token", "\xef\xbb\xbfone\r\n");
  const Client client = server.client({.token_file = file, .reread_after = {}});
  const auto sent = [&] {
    must(client.request({.path = "/"}));
    return server.last_header("authorization");
  };
  EXPECT_EQ(sent(), "Bearer one");
  folder.write("token", "two");
  EXPECT_EQ(sent(), "Bearer two");
  std::filesystem::remove(file);
  EXPECT_EQ(sent(), "Bearer two");
}

TEST(Credentials, a_401_is_retried_only_with_another_token) {
  const Folder folder;
  const ScriptedServer server = accepting_only("new");
  const Client client = server.client({.token_file = folder.write("token", "old")});
  EXPECT_TRUE(failed_with(client.request({"POST", "/"}), Code::unauthorized));
  EXPECT_EQ(server.requests().size(), 1);
  folder.write("token", "new");
  EXPECT_TRUE(client.request({"POST", "/"}));
}

TEST(Credentials, a_password_is_sent_as_basic_auth) {
  const ScriptedServer server({reply()});
  must(server.client({.username = "me", .password = "p@ss"}).request({.path = "/"}));
  EXPECT_EQ(server.last_header("authorization"), "Basic bWU6cEBzcw==");
}

TEST(Credentials, a_plugin_runs_once_for_all_threads_and_again_after_a_401) {
  const Folder folder;
  const ScriptedServer server = accepting_only("t2");
  const Client client = server.client({.exec = counting_plugin(folder)});
  std::vector<std::jthread> threads(8);
  for (auto& thread : threads) {
    thread = std::jthread([&] { EXPECT_EQ(error_of(client.request({.path = "/"})), "no error"); });
  }
  threads.clear();
  EXPECT_EQ(must(read_file(folder.path() + "/plugin.runs")), "\n\n");
}

TEST(Credentials, a_plugin_runs_again_when_its_token_has_expired) {
  const Folder folder;
  const ScriptedServer server({reply()});
  const Client client = server.client(
      {.exec = counting_plugin(folder, R"(,"expirationTimestamp":"2001-01-01T00:00:00Z")")});
  must(client.request({.path = "/"}));
  must(client.request({.path = "/"}));
  EXPECT_EQ(server.last_header("authorization"), "Bearer t2");
}

TEST(Credentials, a_plugin_gets_its_arguments_untouched_and_the_cluster_on_request) {
  const Folder folder;
  const ScriptedServer server({reply()});
  ExecPlugin plugin = counting_plugin(folder);
  plugin.arguments = {"$HOME; *"};
  plugin.environment["EXTRA"] = "a b";
  plugin.provide_cluster_info = true;
  plugin.cluster_config["audience"] = "x";
  const Client client = server.client({.exec = plugin});
  must(client.request({.path = "/"}));
  EXPECT_EQ(must(read_file(plugin.command + ".arguments")), "$HOME; *|a b");
  const Json info = json(must(read_file(plugin.command + ".info")));
  EXPECT_EQ(info["spec"]["cluster"]["server"], Json(client.config().server));
  EXPECT_EQ(info["spec"]["cluster"]["config"], plugin.cluster_config);
}

TEST(Credentials, a_failing_plugin_is_explained_without_its_output) {
  const Folder folder;
  const ScriptedServer server({reply()});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {folder.path() + "/missing", "install it so"},
      {folder.write("fails", "#!/bin/sh\necho secret; exit 3", 0700), "exit status 3"},
      {folder.write("babbles", "#!/bin/sh\necho secret", 0700), "ExecCredential"},
  };
  for (const auto& [command, expected] : cases) {
    const auto result =
        server.client({.exec = ExecPlugin{.command = command, .install_hint = "install it so"}})
            .get(widgets, {"a", "b"});
    EXPECT_TRUE(failed_with(result, Code::unauthorized));
    EXPECT_THAT(error_of(result), HasSubstr(expected));
    EXPECT_THAT(error_of(result), testing::Not(HasSubstr("secret")));
  }
  EXPECT_THAT(server.requests(), testing::IsEmpty());
}

TEST(Credentials, a_stop_token_ends_a_plugin_that_hangs) {
  const Folder folder;
  const ScriptedServer server({reply()});
  const std::string plugin =
      folder.write("hangs", "#!/bin/sh\n: > \"$0.ran\"; exec sleep 600", 0700);
  const Client client = server.client({.exec = ExecPlugin{.command = plugin}});
  const std::jthread caller([&](std::stop_token stop) {
    EXPECT_TRUE(failed_with(client.request({.path = "/"}, stop), Code::cancelled));
  });
  EXPECT_TRUE(eventually([&] { return std::filesystem::exists(plugin + ".ran"); }));
}

}  // namespace
}  // namespace keelson::test
