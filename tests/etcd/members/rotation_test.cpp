#include "pki/rotation.h"

#include <random>

#include <gmock/gmock.h>

#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "support/must.h"

namespace keelson::etcd::pki {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using test::must;
using testing::HasSubstr;

/// A cluster's Secrets, and what three members and a client have read of them.
class Certificates : public testing::Test {
 protected:
  struct Reader {
    std::string trust;
    Holding holding;
  };

  /// Makes at most `writes` of the changes, as an operator that is killed would.
  Rotation pass(std::size_t writes = 99) {
    std::vector<std::string> running;
    running.reserve(members.size());
    for (const Reader& member : members) running.push_back(member.trust);
    Rotation rotation = must(rotate(blueprint, secrets, running, now));
    for (const Change& change : rotation.changes) {
      if (writes-- == 0) break;
      secrets[std::string(change.secret["metadata"]["name"].string_or())] = change.secret;
    }
    return rotation;
  }

  void restart(Reader& member) const { member = {trust_id(tls, secrets), held(tls.peer)}; }
  void restart_all() {
    members.resize(3);
    for (Reader& member : members) restart(member);
  }
  void start() {
    pass();
    restart_all();
  }

  [[nodiscard]] Holding held(const objects::Leaf& leaf) const { return holding_of(secrets, leaf); }
  [[nodiscard]] Certificate leaf(const objects::Leaf& which) const {
    return held(which).certificate.value();
  }

  [[nodiscard]] bool accepts(const Holding& reader, const Holding& other) const {
    return now < other.certificate->not_after &&
           std::ranges::any_of(
               reader.trusted,
               [&](const Certificate& authority) {
                 return now < authority.not_after && other.certificate->signed_by(authority);
               });
  }

  void put(const std::string& name, const std::map<std::string, std::string>& data) {
    Json secret;
    secret["metadata"]["name"] = name;
    for (const auto& [key, value] : data) secret["data"][key] = base64_encode(value);
    secrets[name] = secret;
  }

  net::Identity use_external_authority() {
    net::Identity made = must(new_authority(now, days(3650)));
    tls.authority_generated = false;
    put(tls.authority_secret, {{"ca.pem", made.certificate}, {"ca-key.pem", made.private_key}});
    return made;
  }

  objects::Blueprint blueprint = must(objects::read_blueprint(must(parse_yaml_document(R"(
metadata: {name: c, namespace: ns, uid: u}
spec:
  secure:
    tls:
      autoTLSCert:
        {autoGenerateServerCert: true, autoGeneratePeerCert: true, autoGenerateClientCert: true}
)"))));
  objects::Tls& tls = blueprint.tls;
  Secrets secrets;
  std::vector<Reader> members;
  Time now = must(parse_time("2030-01-01T00:00:00Z"));
};

TEST_F(Certificates, are_issued_once_and_then_left_alone) {
  tls.extra_hosts = {"a.example", "192.0.2.7", "fd00:0:0::1"};
  EXPECT_EQ(pass().changes.size(), 4U);
  EXPECT_THAT(leaf(tls.server).hosts,
              testing::IsSupersetOf({"c-etcd.ns.svc.cluster.local", "a.example", "192.0.2.7",
                                     "*.c-etcd-headless.ns.svc.cluster.local", "fd00::1"}));
  const Rotation again = pass();
  EXPECT_TRUE(again.changes.empty());
  EXPECT_FALSE(again.rotating);
  EXPECT_EQ(again.due, leaf(tls.server).renewal());
}

TEST_F(Certificates, are_renewed_at_two_thirds_of_their_life_without_a_restart) {
  start();
  now += days(243);
  EXPECT_TRUE(pass().changes.empty());
  now += days(1);
  EXPECT_EQ(pass().changes.size(), 3U);
  EXPECT_EQ(leaf(tls.peer).not_after, now + days(365));
  EXPECT_EQ(trust_id(tls, secrets), members[0].trust);
}

TEST_F(Certificates, follow_new_hosts_a_shorter_lifetime_and_a_lost_secret) {
  start();
  tls.extra_hosts = {"b.example"};
  EXPECT_EQ(pass().changes.size(), 1U);
  EXPECT_TRUE(leaf(tls.server).hosts.contains("b.example"));
  tls.leaf_lifetime = 1h;
  secrets.erase(tls.peer.secret);
  EXPECT_EQ(pass().changes.size(), 3U);
  EXPECT_EQ(leaf(tls.client).not_after, now + 1h);
  EXPECT_TRUE(pass().changes.empty());
  EXPECT_EQ(trust_id(tls, secrets), members[0].trust);
}

TEST_F(Certificates, each_stage_of_a_rotation_waits_for_the_members_and_the_overlap) {
  start();
  const Certificate old = held(tls.peer).issuer.value();
  tls.rotation_request = "1";
  EXPECT_TRUE(pass().rotating);
  for (const bool issued_by_old : {true, false}) {
    EXPECT_EQ(held(tls.client).trusted.size(), 2U);
    EXPECT_EQ(leaf(tls.client).signed_by(old), issued_by_old);
    const Time began = now;
    now = began + 25h;
    EXPECT_TRUE(pass().changes.empty()) << "no member has restarted";
    restart_all();
    now = began + 23h;
    EXPECT_EQ(pass().due, began + 24h);
    now = began + 24h;
    EXPECT_EQ(pass().changes.size(), 3U);
  }
  EXPECT_EQ(held(tls.client).trusted.size(), 1U);
  EXPECT_FALSE(pass().rotating);
  EXPECT_EQ(secrets[tls.authority_secret]["data"].size(), 2U) << "the old key is still kept";
  EXPECT_TRUE(pass().changes.empty());
}

// A rotation takes days, so a later release must be able to carry it on.
TEST_F(Certificates, a_rotation_is_stored_in_format_1) {
  start();
  tls.rotation_request = "please";
  pass();
  Json stored;
  for (const auto& [name, secret] : secrets) {
    stored[name] = secret["metadata"]["annotations"];
    for (const auto& [key, value] : secret["data"].members()) stored[name]["keys"].push_back(key);
  }
  EXPECT_EQ(stored["c-etcd-cacert"], must(parse_yaml_document(R"(
etcd.keelson.dev/format: "1"
etcd.keelson.dev/rotate-ca: please
keys: [ca-key.pem, ca.pem, previous-ca-key.pem, previous-ca.pem])")));
  EXPECT_EQ(stored["c-etcd-peer-cert"], must(parse_yaml_document(R"(
etcd.keelson.dev/format: "1"
etcd.keelson.dev/stage-began: "2030-01-01T00:00:00Z"
keys: [ca.pem, peer-key.pem, peer.pem])")));
}

TEST_F(Certificates, leaves_are_renewed_while_a_rotation_is_stuck) {
  start();
  tls.rotation_request = "1";
  for (int month = 0; month < 24; ++month, now += days(30)) {
    pass();
    ASSERT_TRUE(accepts(members[0].holding, held(tls.peer))) << month;
  }
}

TEST_F(Certificates, an_authority_that_expired_unattended_is_replaced_at_once) {
  start();
  now += days(4000);
  pass();
  EXPECT_TRUE(accepts(held(tls.server), held(tls.client)));
  EXPECT_NE(trust_id(tls, secrets), members[0].trust);
}

// Members read leaves at any time and authorities only as they start. The client reads both, and
// lags by up to an hour. The operator is killed after any write.
TEST_F(Certificates, everybody_trusts_everybody_throughout_any_rotation) {
  tls.overlap = 3h;
  for (unsigned seed = 0; seed < 8; ++seed) {
    std::mt19937 random(seed);
    secrets.clear();
    members.clear();
    tls.authority_generated = true;
    tls.authority_lifetime = seed % 4 == 0 ? days(30) : days(3650);
    if (seed % 4 == 1) use_external_authority();
    start();
    const Certificate old = held(tls.peer).issuer.value();
    if (seed % 4 == 0) now += days(20);
    if (seed % 4 == 1) use_external_authority();
    if (seed % 4 == 2) tls.rotation_request += "x";
    if (seed % 4 == 3) secrets.erase(tls.authority_secret);

    Holding client = held(tls.client);
    for (int step = 0; std::ranges::count(members[0].holding.trusted, old) != 0; ++step) {
      ASSERT_LT(step, 300) << "seed " << seed;
      pass(random() % 5);
      Reader& member = members[random() % 3];
      if (random() % 3 == 0) {
        member.holding.certificate = leaf(tls.peer);
      } else {
        restart(member);
      }
      for (const Reader& one : members) {
        ASSERT_TRUE(accepts(one.holding, client) && accepts(client, one.holding))
            << "seed " << seed << ", step " << step;
        for (const Reader& other : members) {
          ASSERT_TRUE(accepts(one.holding, other.holding)) << "seed " << seed << ", step " << step;
        }
      }
      if (random() % 2 == 0) continue;
      client = held(tls.client);
      now += 1h;
    }
  }
}

TEST_F(Certificates, an_external_authority_is_read_however_it_was_saved_and_never_written) {
  const net::Identity made = use_external_authority();
  const auto from_windows = [](const std::string& text) {
    std::string saved = "\xff\xfe";
    for (const char letter : text) {
      if (letter == '\n') saved += {'\r', '\0'};
      saved += {letter, '\0'};
    }
    return saved;
  };
  put(tls.authority_secret,
      {{"ca.pem", from_windows(made.certificate)}, {"ca-key.pem", from_windows(made.private_key)}});
  EXPECT_EQ(pass().changes.size(), 3U);
  EXPECT_EQ(value_of(secrets[tls.server.secret], "ca.pem"), made.certificate);
  now += days(3640);
  EXPECT_EQ(pass().changes.size(), 3U);
  EXPECT_THAT(must(assess(blueprint, secrets, now)).warning,
              HasSubstr("the authority in the Secret c-etcd-cacert expires"));
}

TEST_F(Certificates, a_damaged_authority_or_a_newer_format_changes_nothing) {
  start();
  Json& authority = secrets[tls.authority_secret];
  authority["data"]["ca-key.pem"] = base64_encode("no key");
  EXPECT_THAT(rotate(blueprint, secrets, {}, now).error().message, HasSubstr("ca-key.pem"));
  authority["metadata"]["annotations"]["etcd.keelson.dev/format"] = "2";
  EXPECT_THAT(rotate(blueprint, secrets, {}, now).error().message, HasSubstr("newer Keelson"));
}

TEST_F(Certificates, external_leaves_are_checked_before_a_member_gets_them) {
  tls = {.server = {"server", "mine"}};
  const auto complaint = [&] { return assess(blueprint, secrets, now).error().message; };
  EXPECT_THAT(complaint(), HasSubstr("mine doesn't exist"));
  const net::Identity authority = must(new_authority(now, days(3650)));
  const net::Identity server = must(new_leaf(
      authority, {.common_name = "s", .hosts = {"*.db.example"}, .server = true}, now, days(90)));
  const auto give = [&](const std::string& certificate, const std::string& key) {
    put("mine",
        {{"ca.pem", authority.certificate}, {"server.pem", certificate}, {"server-key.pem", key}});
  };
  put("mine", {{"tls.crt", server.certificate}});
  EXPECT_THAT(complaint(), HasSubstr("it needs ca.pem, server.pem and server-key.pem"));
  give("\xef\xbb\xbf" + server.certificate, server.private_key);
  EXPECT_THAT(complaint(), HasSubstr("byte order mark"));
  give(server.certificate, authority.private_key);
  EXPECT_THAT(complaint(), HasSubstr("isn't the unencrypted key"));

  give(server.certificate, server.private_key);
  const State state = must(assess(blueprint, secrets, now));
  EXPECT_EQ(state.access.server_name, "c-etcd-0.db.example");
  EXPECT_EQ(state.expiry, now + days(90));
  EXPECT_EQ(state.warning, "");
  EXPECT_THAT(must(assess(blueprint, secrets, now + days(80))).warning, HasSubstr("mine expires"));
}

TEST_F(Certificates, those_of_an_earlier_cluster_of_the_name_are_taken_over) {
  start();
  const Certificate before = leaf(tls.server);
  blueprint.uid = "later";
  EXPECT_EQ(pass().changes.size(), 4U);
  EXPECT_EQ(secrets[tls.server.secret]["metadata"]["ownerReferences"][0]["uid"], "later");
  EXPECT_TRUE(leaf(tls.server) == before);
}

}  // namespace
}  // namespace keelson::etcd::pki
