#include <filesystem>
#include <future>
#include <list>

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "edge/link/hubs.h"
#include "identity/record.h"
#include "identity/token.h"
#include "support/reserved_port.h"

namespace keelson::edge::enrolment_test {
namespace {

using namespace std::chrono_literals;
using test::BareHub;
using test::BareNode;
using test::eventually;
using test::must;
using testing::HasSubstr;

class Enrolment : public test::EnrolmentTest {
 protected:
  std::string token_for(const std::string& node, bool again = false) {
    return must(enrol(test::client(), node, {.ns = ns, .again = again, .clock = &clock}));
  }

  Credentials joined(const std::string& node, bool again = false) {
    return must(join(token_for(node, again), {hub.address()}));
  }

  std::string refusal_of(const std::string& token) {
    const Result<Credentials> result = join(token, {hub.address()});
    return result ? "accepted" : result.error().text();
  }

  /// Asks the API server itself, by trying.
  bool hub_may_act_as(const std::string& user, const std::string& group = "system:nodes") {
    const std::string account = "system:serviceaccount:" + ns + ":" + hub_service_account;
    Config config = must(Config::from_files({must(test::cluster().add_user(account))}));
    config.impersonate = {.user = user, .groups = {group}};
    return must(Client::create(config)).request({.path = "/version"}).has_value();
  }
};

TEST_F(Enrolment, a_used_token_is_refused_by_every_replica) {
  const std::string token = token_for("shop");
  const BareNode node(must(join(token, {hub.address()})));
  ASSERT_TRUE(node.connects());
  EXPECT_THAT(refusal_of(token), HasSubstr("the token has been used"));
  const BareHub replica(ns, clock);
  EXPECT_THAT(join(token, {replica.address()}).error().text(), HasSubstr("has been used"));
  EXPECT_EQ(node.inbox.ended(), 0U);
  EXPECT_EQ(hub.entrance.counts().certificates, 1U);
}

TEST_F(Enrolment, of_machines_that_race_with_one_token_exactly_one_joins) {
  const BareHub replica(ns, clock);
  for (const std::string node : {"a", "b", "c"}) {
    const std::string token = token_for(node);
    std::vector<std::future<bool>> racers(4);
    for (std::size_t i = 0; i < racers.size(); ++i) {
      const std::string address = (i % 2 == 0 ? hub : replica).address();
      racers[i] = std::async([=] { return join(token, {address}).has_value(); });
    }
    EXPECT_EQ(std::ranges::count_if(racers, [](auto& racer) { return racer.get(); }), 1);
  }
}

TEST_F(Enrolment, a_token_is_bound_to_its_name_and_expires_and_is_not_stored) {
  const std::string token = token_for("shop");
  token_for("ship");
  Token altered = must(Token::parse(token));
  for (const char* name : {"ship", "nobody"}) {
    altered.node = name;
    EXPECT_THAT(refusal_of(altered.text()), HasSubstr("the token is unknown"));
  }
  EXPECT_THAT(test::kubectl({"get", "configmaps,secrets", "-n", ns, "-oyaml"}).out,
              testing::AllOf(HasSubstr("tokenHash"), testing::Not(HasSubstr(altered.secret))));
  clock.advance(24h);
  EXPECT_THAT(refusal_of(token), HasSubstr("the token expired"));
}

TEST_F(Enrolment, a_join_that_failed_after_spending_its_token_can_be_repeated_on_that_machine) {
  const std::string token = token_for("shop");
  std::filesystem::create_directories(folder + "/identity.json/in-the-way");
  ASSERT_FALSE(join(token, {hub.address()}, folder));
  ASSERT_THAT(refusal_of(token), HasSubstr("has been used"));
  std::filesystem::remove_all(folder + "/identity.json");
  must(join(token, {hub.address()}, folder));
  EXPECT_TRUE(BareNode(must(load_credentials(folder))).connects());
}

TEST_F(Enrolment, the_longest_name_that_a_node_may_have_works) {
  const std::string part(62, 'a');
  const std::string name = part + '.' + part + '.' + part + '.' + part + ".b";
  ASSERT_EQ(name.size(), 253U);
  EXPECT_TRUE(BareNode(joined(name)).connects());
  EXPECT_TRUE(hub.entrance.is_enrolled(name));
}

TEST_F(Enrolment, a_wiped_node_joins_under_its_old_name_and_its_old_certificate_ends) {
  const BareNode old(joined("shop"));
  ASSERT_TRUE(old.connects());
  EXPECT_TRUE(failed_with(enrol(test::client(), "shop", {.ns = ns}), Code::already_exists));
  const BareNode fresh(joined("shop", true));
  EXPECT_TRUE(old.is_turned_away("another machine has joined"));
  EXPECT_TRUE(fresh.connects());
}

TEST_F(Enrolment, a_revoked_node_is_cut_off_at_once_and_enrolling_again_does_not_let_it_back) {
  const BareNode stolen(joined("shop"));
  const BareNode other(joined("ship"));
  ASSERT_TRUE(stolen.connects());
  const std::string spare = token_for("shop", true);
  must(revoke(test::client(), "shop", ns));
  EXPECT_TRUE(stolen.is_turned_away("the node is revoked"));
  EXPECT_FALSE(hub.entrance.is_enrolled("shop"));
  EXPECT_THAT(refusal_of(spare), HasSubstr("revoked"));
  token_for("shop");
  EXPECT_TRUE(stolen.is_turned_away("certificate is revoked"));
  EXPECT_EQ(stolen.inbox.opened(), 1U);
  EXPECT_TRUE(other.connects());
  EXPECT_EQ(other.inbox.ended(), 0U);

  must(test::client().api(builtin("v1", "ConfigMap"), ns).remove("node-ship"));
  EXPECT_TRUE(other.is_turned_away("not enrolled"));
}

TEST_F(Enrolment, the_hub_may_act_as_enrolled_nodes_only_even_when_there_are_none) {
  token_for("shop");
  ASSERT_TRUE(eventually([&] { return hub_may_act_as("system:node:shop"); }));
  EXPECT_FALSE(hub_may_act_as("system:node:control-plane"));
  EXPECT_FALSE(hub_may_act_as("system:node:shop", "system:masters"));
  must(revoke(test::client(), "shop", ns));
  EXPECT_TRUE(eventually([&] { return !hub_may_act_as("system:node:shop"); }));
  EXPECT_FALSE(hub_may_act_as("admin"));
}

TEST_F(Enrolment, enrolments_side_by_side_all_reach_the_role) {
  const Client client = test::client();
  std::vector<std::future<Result<std::string>>> all(8);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = std::async([&, i] { return enrol(client, "n" + std::to_string(i), {.ns = ns}); });
  }
  for (auto& one : all) must(one.get());
  const auto roles = client.api(builtin("rbac.authorization.k8s.io/v1", "ClusterRole"));
  const Json role = must(roles.get(impersonation_role(ns)).and_then(&Object::json));
  EXPECT_EQ(role["rules"][1]["resourceNames"].size(), all.size());
}

TEST_F(Enrolment, a_certificate_is_renewed_half_way_with_a_new_key_and_one_that_lapses_is_refused) {
  const Credentials first = must(join(token_for("shop"), {hub.address()}, folder));
  const Credentials absent = joined("ship");
  const BareNode node(first, folder);
  ASSERT_TRUE(node.connects());
  const Time expiry = node.uplink.status().certificate_expiry;
  clock.advance(default_certificate_life * 6 / 10);
  ASSERT_TRUE(eventually([&] { return node.inbox.opened() == 2; }));
  EXPECT_GT(node.uplink.status().certificate_expiry, expiry);
  EXPECT_EQ(node.inbox.received() + hub.inbox.received(), 0U);
  const Credentials saved = must(load_credentials(folder));
  EXPECT_NE(saved.identity.private_key, first.identity.private_key);

  clock.advance(default_certificate_life * 45 / 100);
  EXPECT_TRUE(BareNode(absent).is_turned_away("certificate expired"));
  EXPECT_EQ(node.inbox.ended(), 1U);
}

TEST_F(Enrolment, a_nodes_new_connection_ends_its_old_one_first) {
  const Credentials credentials = joined("shop");
  const BareNode before(credentials);
  ASSERT_TRUE(before.connects());
  const BareNode after(credentials);
  ASSERT_TRUE(eventually([&] { return before.inbox.ended() > 0; }));
  EXPECT_EQ(before.inbox.log().endings[0].code, Code::conflict);
  const auto log = hub.inbox.log();
  EXPECT_LE(log.channels.size() - log.endings.size(), 1U);
}

TEST_F(Enrolment, nodes_join_and_fail_over_through_a_tcp_load_balancer) {
  auto doomed = std::make_unique<BareHub>(ns, clock);
  const test::ReservedPort port;
  const std::string front = port.address();
  const std::string settings = folder + ".cfg";
  must(write_file(settings,
                  "global\n maxconn 100\ndefaults\n mode tcp\n timeout connect 5s\n"
                  " timeout client 1m\n timeout server 1m\nlisten edge\n bind " +
                      front + "\n balance leastconn\n server a " + hub.address() +
                      " check inter 200\n server b " + doomed->address() + " check inter 200\n"));
  const Process balancer = must(Process::start(
      {find_program("haproxy").value_or("/usr/sbin/haproxy"), {"-db", "-f", settings}}));

  std::list<BareNode> nodes;
  for (const std::string name : {"a", "b", "c", "d"}) {
    const std::string token = token_for(name);
    Result<Credentials> credentials;
    ASSERT_TRUE(eventually([&] { return (credentials = join(token, {front})).has_value(); }));
    ASSERT_TRUE(nodes.emplace_back(*credentials).connects());
  }
  ASSERT_GT(doomed->entrance.counts().connected, 0U);
  doomed.reset();
  EXPECT_TRUE(eventually([&] { return hub.entrance.counts().connected == 4; }));
}

}  // namespace
}  // namespace keelson::edge::enrolment_test
