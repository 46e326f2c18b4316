#include <csignal>
#include <filesystem>
#include <list>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/net/certificates.h>

#include "etcd/fixture/stage.h"
#include "steps.h"
#include "support/eventually.h"
#include "support/reserved_port.h"

namespace keelson::test::etcd_fixture {
namespace {

using namespace std::chrono_literals;
namespace rpc = etcd::rpc;
using testing::HasSubstr;

template <class T>
std::optional<rpc::Refusal> refusal(const Result<T>& result) {
  return result ? std::nullopt : std::optional(rpc::refusal_of(result.error()));
}

std::string unused_url(const std::string& scheme = "http") {
  static std::list<ReservedPort> ports;
  return scheme + "://" + ports.emplace_back().address();
}

/// Real etcd, as processes on loopback.
class EtcdClient : public testing::Test {
 protected:
  struct Server {
    std::string url;
    Process process;
  };

  EtcdClient() { std::filesystem::create_directory(folder); }
  ~EtcdClient() override { std::filesystem::remove_all(folder); }

  Server launch(const std::string& name, const std::string& peer, Words flags,
                const std::string& scheme = "http") const {
    const std::string url = unused_url(scheme);
    flags.insert(flags.end(),
                 {"--name=" + name, "--data-dir=" + folder + "/" + name,
                  "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
                  "--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer});
    return {url, must(Process::start({etcd_program("etcd", new_version), flags}))};
  }

  Server found(Words flags = {}, const std::string& scheme = "http") const {
    flags.push_back("--initial-cluster=a=" + first_peer);
    Server server = launch("a", first_peer, std::move(flags), scheme);
    if (!eventually([&] { return client.check_quorum(server.url).has_value(); })) {
      must(client.check_quorum(server.url));
    }
    return server;
  }

  static void etcdctl(Words words) {
    const Output output =
        must(run_process({etcd_program("etcdctl", new_version), std::move(words)}));
    if (!output.status.ok()) throw std::runtime_error(output.err);
  }

  static rpc::Client patient(rpc::Access access = {}) {
    return must(rpc::Client::create(std::move(access))).with_timeout(1min);
  }

  const std::string folder = testing::TempDir() + "etcd-client-" + random_suffix(8);
  const std::string first_peer = unused_url();
  rpc::Client client = patient();
};

TEST_F(EtcdClient, takes_a_member_from_learner_to_leader_and_names_each_refusal) {
  // So that the leader changes only when it is told to, even on a busy machine.
  const std::string no_elections = "--election-timeout=4000";
  const Server a = found({no_elections});
  const std::string peer = unused_url();
  const rpc::Member added = must(client.add_learner(a.url, peer));
  EXPECT_TRUE(added.learner);
  EXPECT_EQ(added.peer_urls, Words{peer});
  EXPECT_EQ(refusal(client.add_learner(a.url, peer)), rpc::Refusal::already_added);
  EXPECT_EQ(refusal(client.add_learner(a.url, unused_url())), rpc::Refusal::too_many_learners);
  must(client.put(a.url, "k", "v"));
  EXPECT_EQ(refusal(client.promote(a.url, added.id)), rpc::Refusal::learner_behind);

  const Server b = launch("b", peer,
                          {no_elections, "--initial-cluster-state=existing",
                           "--initial-cluster=a=" + first_peer + ",b=" + peer});
  ASSERT_TRUE(eventually([&] { return client.status(b.url).value_or(rpc::Status()).learner; }));
  ASSERT_TRUE(eventually([&] { return client.promote(a.url, added.id).has_value(); }));
  EXPECT_EQ(refusal(client.promote(a.url, added.id)), rpc::Refusal::already_promoted);
  ASSERT_TRUE(eventually([&] { return client.check_quorum(b.url).has_value(); }));
  EXPECT_EQ(refusal(client.move_leader(b.url, added.id)), rpc::Refusal::not_leader);
  must(client.move_leader(a.url, added.id));
  const rpc::Status status = must(client.status(a.url));
  EXPECT_EQ(status.leader, added.id);
  EXPECT_EQ(status.version, new_version);

  ASSERT_TRUE(eventually([&] { return client.remove(b.url, status.member_id).has_value(); }));
  EXPECT_EQ(refusal(client.remove(b.url, status.member_id)), rpc::Refusal::member_not_found);
  must(client.set_peer_url(b.url, added.id, first_peer));
  const std::vector<rpc::Member> members = must(client.members(b.url));
  ASSERT_EQ(members.size(), 1U);
  EXPECT_EQ(members[0].name, "b");
  EXPECT_EQ(members[0].peer_urls, Words{first_peer});
}

TEST_F(EtcdClient, a_change_passes_to_the_next_member_only_if_one_finds_the_cluster_unhealthy) {
  // Two clusters stand in for two members, of which the first misses a peer.
  const Server doubter = found();
  etcdctl({"--endpoints=" + doubter.url, "--command-timeout=1m", "member", "add", "absent",
           "--peer-urls=" + unused_url()});
  const std::string peer = unused_url();
  const Server other = launch("b", peer, {"--initial-cluster=b=" + peer});
  ASSERT_TRUE(eventually([&] { return client.check_quorum(other.url).has_value(); }));
  const auto add = [&](const std::string& url) -> Result<> {
    KEELSON_TRY(client.add_learner(url, unused_url()));
    return {};
  };

  EXPECT_EQ(refusal(etcd::change_members({doubter.url}, add)), rpc::Refusal::unhealthy);
  // A member that doesn't answer may have made the change.
  EXPECT_FALSE(etcd::change_members({unused_url(), other.url}, add));
  EXPECT_EQ(must(client.members(other.url)).size(), 1U);
  must(etcd::change_members({doubter.url, other.url, doubter.url}, add));
  EXPECT_EQ(must(client.members(other.url)).size(), 2U);
}

TEST_F(EtcdClient, clears_a_full_database_and_streams_a_snapshot_that_etcdctl_accepts) {
  const Server a = found({"--quota-backend-bytes=6000000"});
  ASSERT_TRUE(eventually([&] {
    return refusal(client.put(a.url, "k", std::string(900'000, 'x'))) == rpc::Refusal::no_space;
  }));
  std::string snapshot;
  must(client.snapshot(a.url, [&](std::string_view part) {
    snapshot += part;
    return Result<>();
  }));
  EXPECT_GT(snapshot.size(), 3'000'000U);
  must(write_file(folder + "/snapshot", snapshot));
  etcdctl({"snapshot", "restore", folder + "/snapshot", "--data-dir=" + folder + "/restored"});
  const auto full_disk = [](std::string_view) -> Result<> { return fail(Code::invalid, "full"); };
  EXPECT_EQ(client.snapshot(a.url, full_disk).error().message, "full");

  const rpc::Status full = must(client.status(a.url));
  EXPECT_THAT(full.errors, testing::Contains(HasSubstr("NOSPACE")));
  must(client.compact(a.url, full.revision));
  EXPECT_EQ(refusal(client.compact(a.url, full.revision)), rpc::Refusal::compacted);
  must(client.defragment(a.url));
  EXPECT_LT(must(client.status(a.url)).db_size, full.db_size / 2);
  must(client.disarm(a.url, must(client.alarms(a.url)).at(0)));
  EXPECT_EQ(must(client.put(a.url, "k\xff", "v")), full.revision + 1);
  EXPECT_EQ(must(client.list(a.url, "k\xff")).items.size(), 1U);
}

TEST_F(EtcdClient, logs_in_when_asked_and_never_repeats_the_password) {
  const Server a = found();
  const rpc::Client root = patient({.user = "root", .password = "sesame"});
  must(root.put(a.url, "k", "before"));
  const std::string at = "--endpoints=" + a.url;
  etcdctl({at, "--command-timeout=1m", "user", "add", "root:sesame"});
  etcdctl({at, "--command-timeout=1m", "auth", "enable"});
  EXPECT_EQ(refusal(client.put(a.url, "k", "v")), rpc::Refusal::login);
  must(root.put(a.url, "k", "after"));
  must(patient(root.access()).snapshot(a.url, [](std::string_view) { return Result<>(); }));

  const auto wrong = patient({.user = "root", .password = "barley"}).put(a.url, "k", "v");
  ASSERT_EQ(refusal(wrong), rpc::Refusal::login);
  EXPECT_THAT(wrong.error().text(), testing::Not(HasSubstr("barley")));
  etcdctl(
      {at, "--command-timeout=1m", "--dial-timeout=1m", "--user=root:sesame", "auth", "disable"});
  must(root.put(a.url, "k", "again"));
}

TEST_F(EtcdClient, believes_only_a_server_of_the_right_authority_and_name) {
  const net::Identity authority = must(net::create_authority("ours"));
  const net::Identity own = must(net::issue_certificate(
      authority, {.common_name = "a", .hosts = {"a.test"}, .server = true, .client = true}));
  must(write_file(folder + "/ca", authority.certificate));
  must(write_file(folder + "/own", own.certificate + own.private_key));
  const rpc::Access access{authority.certificate, own.certificate, own.private_key, "a.test"};
  client = patient(access);
  const Server a = found({"--trusted-ca-file=" + folder + "/ca", "--cert-file=" + folder + "/own",
                          "--key-file=" + folder + "/own"},
                         "https");
  rpc::Access wrong = access;
  wrong.server_name = "b.test";
  EXPECT_THAT(patient(wrong).status(a.url).error().text(), HasSubstr("certificate"));
  wrong = access;
  wrong.authority = must(net::create_authority("theirs")).certificate;
  EXPECT_THAT(patient(wrong).status(a.url).error().text(), HasSubstr("certificate"));
}

TEST_F(EtcdClient, a_call_to_a_hung_member_ends_and_the_next_works) {
  const Server a = found();
  EXPECT_TRUE(failed_with(client.status(unused_url()), Code::unavailable));
  a.process.signal(SIGSTOP);
  // Its threads stop one by one, and the last may still answer.
  EXPECT_TRUE(eventually(
      [&] { return failed_with(client.with_timeout(100ms).check_quorum(a.url), Code::timeout); }));
  a.process.signal(SIGCONT);
  must(client.check_quorum(a.url));
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
