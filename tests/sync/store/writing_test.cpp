#include <map>

#include <keelson/core/hash.h>

#include "fixture.h"

namespace keelson::sync::store_test {
namespace {

TEST_P(SqlStores, a_restart_finds_the_position_and_every_stamp) {
  std::vector<Change> changes;
  changes.reserve(250);
  for (int i = 0; i < 250; ++i) changes.push_back(put("a/pod-" + std::to_string(i), i + 1));
  write(changes, {.position = "250"});
  write({removal("a/pod-7", 251)});
  reopen();
  east = must(store->claim("east", "second"));
  EXPECT_EQ(must(store->open_kind(east, kind_named("pods"))), "250");

  std::map<Key, Stamp> stamps;
  must(store->scan(east, "pods", [&](const Stamp& stamp) { stamps[stamp.key] = stamp; }));
  EXPECT_EQ(stamps.size(), 249);
  EXPECT_FALSE(stamps.contains(changes[7].key));
  const Stamp& stamp = stamps[changes[200].key];
  EXPECT_EQ(stamp.uid, changes[200].uid);
  EXPECT_EQ(stamp.version, "201");
  EXPECT_EQ(stamp.hash, hash64(changes[200].json));
}

TEST_P(SqlStores, a_bad_object_is_named_and_leaves_rows_and_position_untouched) {
  const auto with = [](std::string json) { return Change{{"a", "bad"}, "", "", std::move(json)}; };
  for (const Change& bad : {with(""), with("[1]"), with(R"({"metadata":{"labels":{"a":"b"}},"x":)"),
                            with("{\"a\":\"\xff\"}"), Change{{"a", "bad\xff"}, "", "", "{}"},
                            Change{{"a", "bad" + std::string(3000, 'x')}, "", "", "{}"}}) {
    const auto outcome = store->apply(east, {"pods", {put("a/good", 1), bad}, "2"});
    ASSERT_TRUE(failed_with(outcome, Code::invalid)) << bad.json;
    EXPECT_THAT(outcome.error().text(), HasSubstr("a/bad"));
  }
  EXPECT_TRUE(failed_with(store->apply(east, {"unopened", {put("a/good", 1)}}), Code::invalid));
  EXPECT_EQ(row_count(), "0");
  EXPECT_EQ(must(store->open_kind(east, kind_named("pods"))), "");
}

TEST_P(SqlStores, a_replay_from_any_point_adds_no_history) {
  Change reborn = put("a/web", 4);
  reborn.uid = "second";
  const std::vector<Change> events{put("a/web", 1), put("a/web", 2), removal("a/web", 3),
                                   reborn,          put("a/job", 5), removal("a/job", 6)};
  EXPECT_EQ(write(events), 6);
  for (auto from = events.begin(); from != events.end(); ++from) {
    for (auto to = from; to != events.end(); ++to) EXPECT_EQ(write({from, to + 1}), 0);
  }
  EXPECT_THAT(story(), ElementsAre("added a/web", "modified a/web", "deleted a/web", "added a/web",
                                   "added a/job", "deleted a/job"));
}

TEST_P(SqlStores, a_batch_without_versions_can_be_repeated) {
  const std::vector<Change> changes{{{"", "pool"}, "", "", R"({"free":1})"},
                                    {{"", "pool"}, "", "", R"({"free":2})"}};
  EXPECT_EQ(write(changes), 2);
  EXPECT_EQ(write(changes), 0);
  EXPECT_EQ(write({changes[1]}), 0);
  EXPECT_EQ(write({changes[0]}), 1);
}

TEST_P(SqlStores, a_removal_spares_an_object_that_was_made_again) {
  write({put("a/web", 1)});
  Change reborn = put("a/web", 5);
  reborn.uid = "second";
  write({reborn}, {.listed = true});
  EXPECT_EQ(write({removal("a/web", 6)}), 0);
  EXPECT_THAT(story(), ElementsAre("added a/web", "deleted a/web", "added a/web"));
  EXPECT_EQ(must(reader->catalog()).clusters[0].kinds[0].objects, 1);
}

TEST_P(SqlStores, a_list_is_believed_after_versions_have_gone_back) {
  write({put("a/web", 900), put("a/job", 901), removal("a/job", 902)});
  EXPECT_EQ(write({put("a/web", 10)}, {.position = "pods@20", .listed = true, .ends_list = true}),
            1);
  EXPECT_EQ(write({put("a/web", 21), put("a/job", 22)}), 2);
  EXPECT_EQ(json_of("web"), put("a/web", 21).json);
}

TEST_P(SqlStores, only_the_latest_claim_writes) {
  const auto other = must(open_store(url));
  const Claim second = must(other->claim("east", "second"));
  const auto refused = store->apply(east, {"pods", {put("a/web", 1)}, "1"});
  ASSERT_TRUE(failed_with(refused, Code::conflict));
  EXPECT_THAT(refused.error().message, HasSubstr("second"));
  EXPECT_TRUE(failed_with(store->report(east, {}), Code::conflict));
  EXPECT_TRUE(failed_with(store->open_kind(east, kind_named("nodes")), Code::conflict));
  EXPECT_THAT(keys(), IsEmpty());
  EXPECT_EQ(must(other->apply(second, {"pods", {put("a/web", 1)}})), 1);
  EXPECT_EQ(must(store->holder("east"))->writer, "second");
  EXPECT_FALSE(must(store->holder("west")));
}

TEST_P(SqlStores, a_removed_cluster_leaves_no_row_and_its_claim_never_returns) {
  const std::string tagged = R"({"metadata":{"labels":{"a":"b"},"ownerReferences":[{"uid":"o"}]}})";
  const Claim west = must(store->claim("west", "first"));
  must(store->open_kind(west, kind_named("pods")));
  must(store->apply(west, {"pods", {put("w/web", 1, tagged)}}));
  const std::string rows = row_count();
  const std::int64_t bytes = must(reader->catalog()).history_bytes;
  write({put("a/web", 1, tagged), put("a/web", 2), put("a/job", 3), removal("a/job", 4)},
        {.gap = "lost"});

  must(store->remove_cluster("east"));
  EXPECT_EQ(row_count(), rows);
  EXPECT_EQ(must(reader->catalog()).history_bytes, bytes);
  EXPECT_THAT(story(), ElementsAre("added w/web"));
  EXPECT_THAT(must(reader->gaps({})), IsEmpty());
  EXPECT_TRUE(failed_with(store->remove_cluster("east"), Code::not_found));
  EXPECT_TRUE(failed_with(reader->find({.filter = {.clusters = {"east"}}}), Code::not_found));
  must(store->claim("east", "second"));
  EXPECT_TRUE(failed_with(store->open_kind(east, kind_named("pods")), Code::conflict));

  must(store->remove_cluster("west"));
  EXPECT_EQ(row_count(), "0");
}

TEST_P(SqlStores, the_catalog_has_discovery_and_freshness) {
  const Kind kind{{"apps", "v1", "Deployment", "deployments", true},
                  "deployment",
                  {"deploy"},
                  {"all"},
                  R"({"columns":[]})"};
  must(store->open_kind(east, kind));
  write({put("a/web", 1)}, {.kind = "deployments.apps", .position = "7", .ends_list = true});
  const Time listed = clock.wall();
  clock.advance(5s);
  must(store->report(east, {"up", "", "{}", {{"deployments.apps", "watching", "", clock.wall()}}}));
  clock.advance(5s);
  must(store->report(east,
                     {"down", "no route", "", {{"deployments.apps", "failed", "\xff", {}, 3}}}));

  const ClusterStatus cluster = must(reader->catalog()).clusters.at(0);
  EXPECT_EQ(cluster.message, "no route");
  EXPECT_EQ(cluster.details, "{}");
  EXPECT_EQ(cluster.reported, clock.wall());
  const KindStatus& status = cluster.kinds.at(0);
  EXPECT_EQ(status.kind, kind);
  EXPECT_EQ(status.position, "7");
  EXPECT_EQ(status.listed, listed);
  EXPECT_EQ(status.progress.state, "failed");
  EXPECT_EQ(status.progress.current, listed + 5s);
  EXPECT_EQ(status.progress.pending, 3);
  EXPECT_FALSE(cluster.kinds.at(1).listed);
}

TEST_P(SqlStores, a_request_for_a_recheck_is_passed_on_once) {
  must(store->open_kind(east, kind_named("nodes")));
  const Report both{.kinds = {{"nodes"}, {"pods"}}};
  must(store->request_recheck("east", "pods"));
  EXPECT_THAT(must(store->report(east, both)), ElementsAre("pods"));
  EXPECT_THAT(must(store->report(east, both)), IsEmpty());
  must(store->request_recheck("east", ""));
  EXPECT_THAT(must(store->report(east, both)), ElementsAre("nodes", "pods"));
  EXPECT_TRUE(failed_with(store->request_recheck("west", ""), Code::not_found));
  EXPECT_TRUE(failed_with(store->request_recheck("east", "jobs"), Code::not_found));
}

TEST_P(SqlStores, a_gap_runs_from_the_last_current_time_to_the_end_of_the_list) {
  const Time current = clock.wall();
  must(store->report(east, {.kinds = {{"pods", "watching", "", current}}}));
  clock.advance(1min);
  write({}, {.gap = "the watch expired"});
  clock.advance(1s);
  write({put("a/web", 9)}, {.listed = true, .gap = "again"});
  EXPECT_FALSE(must(reader->gaps({})).at(0).until);
  write({}, {.position = "9", .listed = true, .ends_list = true});

  const std::vector<Gap> gaps = must(reader->gaps({.kinds = {"pods"}}));
  ASSERT_EQ(gaps.size(), 1);
  EXPECT_EQ(gaps[0].from, current);
  EXPECT_EQ(gaps[0].until, clock.wall());
  EXPECT_EQ(gaps[0].reason, "the watch expired");
  EXPECT_TRUE(must(reader->history({})).revisions.at(0).listed);
  EXPECT_THAT(must(reader->gaps({.kinds = {"nodes"}})), IsEmpty());
}

TEST_P(SqlStores, a_gap_that_one_batch_opens_and_ends_is_marked_once_when_repeated) {
  const Batch whole{.position = "9", .listed = true, .ends_list = true, .gap = "expired"};
  clock.advance(1s);
  write({put("a/web", 9)}, whole);
  clock.advance(1s);
  write({put("a/web", 9)}, whole);
  EXPECT_EQ(must(reader->gaps({})).size(), 1);
}

TEST_P(SqlStores, every_byte_of_an_object_is_kept) {
  const std::string odd =
      "{ \"z\":123456789012345678901234567890,\n\t\"e\":1e400,\"f\":1.10,\"nul\":\"a\\u0000b\","
      "\"not\":\"\\\\u0000\",\"text\":\"żółć 🚢 '); DROP TABLE x; --\",\"z\":0,\"metadata\":"
      "{\"labels\":{\"k\\u0000\":\"" +
      std::string(5000, 'v') + "\"}}}";
  std::string other = odd;
  other.replace(other.find("żółć"), 2, "ź\\u0000");
  write({{{"a'b", "x\"; $1 ?"}, "", "", odd}, {{"a'b", "x\"; $1 ?"}, "", "", other}});
  reopen();
  EXPECT_EQ(json_of("x\"; $1 ?"), other);
  EXPECT_EQ(must(reader->history({})).revisions.at(0).record.json, odd);
  EXPECT_THAT(keys({.filter = {.fields = {{{"z"}, {}, {"123456789012345678901234567890"}}}}}),
              testing::SizeIs(1));
  EXPECT_THAT(keys({.filter = {.names = {std::string("x\0", 2), "\xff"}}}), IsEmpty());
  EXPECT_EQ(shell(url, on_sqlite() ? "SELECT object FROM objects" : "SELECT exact FROM objects"),
            other);
  EXPECT_EQ(shell(url, "SELECT object ->> 'not' FROM objects"), "\\u0000");
}

TEST_P(SqlStores, damage_shows_in_the_hash_and_a_list_repairs_it) {
  const std::string big = R"({"data":")" + std::string(2000, 'x') + R"("})";
  const std::vector<Change> truth{put("a/one", 1, big), put("a/two", 2, big), put("a/3", 3)};
  write(truth);
  shell(url,
        "UPDATE stored_bases SET body = replace(body, 'xxxx', 'yyyy');"
        "UPDATE stored_changes SET delta = '[[0,99999]]' WHERE position = 3");
  EXPECT_TRUE(failed_with(reader->find({}), Code::malformed));
  int drifted = 0;
  must(store->scan(east, "pods", [&](const Stamp& stamp) {
    for (const Change& change : truth) {
      if (change.key == stamp.key && hash64(change.json) != stamp.hash) ++drifted;
    }
  }));
  EXPECT_EQ(drifted, 3);
  EXPECT_EQ(write(truth, {.listed = true}), 3);
  reopen();
  for (const Change& change : truth) EXPECT_EQ(json_of(change.key.name), change.json);
}

}  // namespace
}  // namespace keelson::sync::store_test
