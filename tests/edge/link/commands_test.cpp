#include <filesystem>

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "edge/link/hubs.h"

namespace keelson::edge::commands_test {
namespace {

using test::eventually;
using test::must;
using testing::ContainsRegex;
using testing::HasSubstr;

class EdgeCommands : public test::EnrolmentTest {
 protected:
  static Output edge(std::vector<std::string> words, std::string input = {}) {
    words.insert(words.begin(), "edge");
    return must(run_process(test::program("keelson", words), {.input = std::move(input)}));
  }

  Output in_cluster(std::vector<std::string> words) {
    words.push_back("--edge-namespace=" + ns);
    return edge(std::move(words));
  }

  Output join_with(std::vector<std::string> words, std::string input = {}) {
    words.insert(words.begin(), {"join", "--dir", folder, "--key-file", folder + ".key"});
    return edge(std::move(words), std::move(input));
  }
};

TEST_F(EdgeCommands, a_node_is_enrolled_joined_shown_and_revoked) {
  const Output enrolled = in_cluster({"enrol", "shop"});
  ASSERT_TRUE(enrolled.status.ok()) << enrolled.err;
  EXPECT_THAT(in_cluster({"status"}).out, ContainsRegex("shop +invited +down"));

  const Output joined = join_with({"--hub", hub.address(), "--token-file", "-"}, enrolled.out);
  ASSERT_TRUE(joined.status.ok()) << joined.err;
  EXPECT_THAT(joined.out, HasSubstr("--kubeconfig=" + folder + "/kubelet.kubeconfig"));
  EXPECT_EQ(must(Config::from_files({folder + "/kubelet.kubeconfig"})).server,
            "https://127.0.0.1:10261");
  using std::filesystem::perms;
  for (const std::string& path : {folder, folder + "/identity.json"}) {
    EXPECT_EQ(std::filesystem::status(path).permissions() & ~perms::owner_all, perms::none) << path;
  }

  const test::BareNode node(must(load_credentials(folder)));
  ASSERT_TRUE(node.connects());
  node.inbox.send(Ack{1});
  node.inbox.send(Backlog{.statuses = 2, .events = 5});
  const auto shows = [&](const std::string& row) {
    return eventually(
               [&] { return testing::Value(in_cluster({"status"}).out, ContainsRegex(row)); })
           << in_cluster({"status"}).out;
  };
  EXPECT_TRUE(shows("shop +joined +up .* [0-9ms]+ +statuses: 2, events: 5"));
  const Json status = must(Json::parse(in_cluster({"status", "shop", "-o", "json"}).out));
  EXPECT_EQ(status["nodes"][0]["backlog"]["events"], 5);

  EXPECT_EQ(in_cluster({"revoke", "shop"}).out, "shop revoked\n");
  EXPECT_TRUE(shows("shop +revoked +down"));
}

TEST_F(EdgeCommands, joining_again_without_a_token_changes_only_the_settings) {
  ASSERT_TRUE(join_with({"--hub", hub.address(), in_cluster({"enrol", "shop"}).out}).status.ok());
  const Credentials before = must(load_credentials(folder));
  const Output again = join_with({"--hub", "edge.example.com", "--port", "10999"});
  ASSERT_TRUE(again.status.ok()) << again.err;
  const Credentials after = must(load_credentials(folder));
  EXPECT_EQ(after.identity.private_key, before.identity.private_key);
  EXPECT_THAT(after.hubs, testing::ElementsAre("edge.example.com"));
  EXPECT_THAT(must(read_file(folder + "/kubelet.kubeconfig")), HasSubstr(":10999"));
  EXPECT_THAT(join_with({in_cluster({"enrol", "ship"}).out}).err,
              HasSubstr("belongs to the node shop"));
}

TEST_F(EdgeCommands, a_node_whose_key_is_a_systemd_credential_joins_with_no_key_file) {
  const Output joined = edge({"join", in_cluster({"enrol", "shop"}).out, "--key-file", "", "--hub",
                              hub.address(), "--dir", folder});
  ASSERT_TRUE(joined.status.ok()) << joined.err;
  EXPECT_THAT(edge({"agent", "--dir", folder}).err, HasSubstr("the systemd credential store-key"));
}

TEST_F(EdgeCommands, mistakes_are_named_with_their_fix) {
  const std::string token = in_cluster({"enrol", "shop"}).out;
  const std::vector<std::pair<Output, std::string>> mistakes{
      {in_cluster({"enrol", "Shop 1"}), "lower-case"},
      {in_cluster({"enrol", "a", "--valid-for", "0s"}), "between 1s and"},
      {in_cluster({"revoke", "shpo"}), "shpo is not enrolled"},
      {in_cluster({"status", "shpo"}), "is not enrolled"},
      {edge({"enrol", "a", "-n", "other"}), "--edge-namespace"},
      {join_with({"--hub", hub.address()}), "give the token"},
      {join_with({token}), "--hub"},
      {join_with({"--hub", "https://" + hub.address(), token}), "HOST:PORT"},
      {join_with({"--hub", hub.address(), token.substr(0, 90)}), "not a whole token"},
      {join_with({"--hub", test::cluster().server().substr(8), token}), "Check the address"}};
  for (const auto& [output, advice] : mistakes) {
    EXPECT_FALSE(output.status.ok()) << advice;
    EXPECT_THAT(output.err, HasSubstr(advice));
  }
  EXPECT_TRUE(join_with({"--hub", hub.address(), token}).status.ok());
}

}  // namespace
}  // namespace keelson::edge::commands_test
