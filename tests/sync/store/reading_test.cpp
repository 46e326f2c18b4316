#include "fixture.h"

namespace keelson::sync::store_test {
namespace {

Filter labelled(std::string_view selector) { return {.labels = must(Selector::parse(selector))}; }

std::string with_labels(const std::string& labels) {
  return R"({"metadata":{"labels":{)" + labels + "}}}";
}

TEST_P(SqlStores, negative_selectors_match_objects_that_lack_the_label) {
  write({put("a/bare", 1), put("a/db", 2, with_labels(R"("app":"db","size":"3")")),
         put("a/web", 3, with_labels(R"("app":"web","size":"12")"))});
  EXPECT_THAT(keys({labelled("app!=web")}), ElementsAre("a/bare", "a/db"));
  EXPECT_THAT(keys({labelled("app notin (web,db)")}), ElementsAre("a/bare"));
  EXPECT_THAT(keys({labelled("!app")}), ElementsAre("a/bare"));
  EXPECT_THAT(keys({labelled("app")}), ElementsAre("a/db", "a/web"));
  EXPECT_THAT(keys({labelled("app in (web,db),size>4")}), ElementsAre("a/web"));
  EXPECT_THAT(keys({labelled("app=none")}), IsEmpty());
}

TEST_P(SqlStores, one_owner_reference_must_fit_the_whole_filter) {
  write({put("a/bare", 1), put("a/web", 2, R"({"metadata":{"ownerReferences":[
      {"uid":"1","kind":"ReplicaSet","name":"web"},{"uid":"2","kind":"Job","name":"batch"}]}})")});
  EXPECT_THAT(keys({{.owner_uids = {"2", "9"}}}), ElementsAre("a/web"));
  EXPECT_THAT(keys({{.owner_kind = "Job"}}), ElementsAre("a/web"));
  EXPECT_THAT(keys({{.owner_names = {"web"}, .owner_kind = "ReplicaSet"}}), ElementsAre("a/web"));
  EXPECT_THAT(keys({{.owner_names = {"web"}, .owner_kind = "Job"}}), IsEmpty());
}

TEST_P(SqlStores, fields_are_found_inside_arrays_and_absent_ones_are_empty) {
  write({put("a/new", 1, R"({"spec":{"node":null,"containers":[{"image":"db:1"}]}})"),
         put("a/web", 2, R"({"spec":{"node":"n1","up":true,"args":["-v","-x"],
             "containers":[{"image":"web:1","port":80},{"image":"proxy:2"}]}})")});
  using enum FieldTerm::Operator;
  const auto where = [&](Names path, FieldTerm::Operator op, Names values = {}) {
    path.insert(path.begin(), "spec");
    return keys({.filter = {.fields = {{std::move(path), op, std::move(values)}}}, .limit = 1});
  };
  EXPECT_THAT(where({"containers", "image"}, in, {"proxy:2"}), ElementsAre("a/web"));
  EXPECT_THAT(where({"containers", "*", "image"}, not_in, {"proxy:2"}), ElementsAre("a/new"));
  EXPECT_THAT(where({"containers", "0", "image"}, in, {"proxy:2"}), IsEmpty());
  EXPECT_THAT(where({"containers", "1", "image"}, contains, {"prox"}), ElementsAre("a/web"));
  EXPECT_THAT(where({"containers", "image"}, contains, {":1"}), ElementsAre("a/new", "a/web"));
  EXPECT_THAT(where({"containers", "port"}, in, {"80"}), ElementsAre("a/web"));
  EXPECT_THAT(where({"args"}, in, {"-x"}), ElementsAre("a/web"));
  EXPECT_THAT(where({"up"}, in, {"true"}), ElementsAre("a/web"));
  EXPECT_THAT(where({"node"}, in, {""}), ElementsAre("a/new"));
  EXPECT_THAT(where({"node"}, exists), ElementsAre("a/web"));
  EXPECT_THAT(where({"node", "deeper"}, does_not_exist), ElementsAre("a/new", "a/web"));
}

TEST_P(SqlStores, pages_show_one_moment_while_objects_come_and_go) {
  write({put("a/1", 1), put("a/3", 2), put("a/5", 3)});
  const Page first = must(reader->find({.limit = 1, .count_remaining = true}));
  EXPECT_EQ(first.remaining, 2);
  write({removal("a/1", 4), put("a/2", 5), removal("a/3", 6), put("a/5", 7)});

  const Page second = must(reader->find({.after = first.next}));
  EXPECT_EQ(second.position, first.position);
  ASSERT_EQ(second.records.size(), 2);
  EXPECT_EQ(second.records[0].key.name, "3");
  EXPECT_EQ(second.records[1].json, put("a/5", 3).json);
  EXPECT_THAT(story({.after = first.position}),
              ElementsAre("deleted a/1", "added a/2", "deleted a/3", "modified a/5"));
  EXPECT_THAT(keys({.limit = 1, .offset = 1}), ElementsAre("a/5"));
  trim({.bytes = 0});
  EXPECT_TRUE(failed_with(reader->find({.after = first.next}), Code::expired));
}

TEST_P(SqlStores, a_search_refuses_what_is_past_its_limits_and_stops_when_asked) {
  write({put("a/web", 1)});
  EXPECT_TRUE(failed_with(reader->find({.after = "nonsense"}), Code::invalid));
  EXPECT_TRUE(failed_with(reader->find({.limit = 0}), Code::invalid));
  Names many(max_filter_values, "web");
  EXPECT_THAT(keys({{.names = many}}), ElementsAre("a/web"));
  many.emplace_back();
  EXPECT_TRUE(failed_with(reader->find({{.names = many}}), Code::limit_exceeded));
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(failed_with(reader->find({}, stop.get_token()), Code::cancelled));
  EXPECT_TRUE(failed_with(reader->history({}, stop.get_token()), Code::cancelled));
  EXPECT_THAT(keys(), ElementsAre("a/web"));
}

// These sizes are past those at which the searches change their way through the indexes.
TEST_P(SqlStores, searches_of_many_objects_and_changes_find_the_same) {
  std::vector<Change> changes;
  for (int i = 1; i <= 4200; ++i) {
    changes.push_back(put("a/" + std::to_string(i), i, with_labels(R"("app":"web")")));
  }
  write(changes);
  const Time before = clock.wall();
  clock.advance(1min);
  write({put("a/7", 5000, with_labels(R"("app":"db")"))});
  clock.advance(1min);
  write({put("a/7", 5001)});

  EXPECT_EQ(keys({.filter = labelled("app=web"), .limit = 2000}).size(), 4199);
  EXPECT_EQ(keys({.filter = labelled("app=web"), .at = before, .limit = 2000}).size(), 4200);
  EXPECT_THAT(keys({.filter = labelled("app=db"), .at = before + 1min}), ElementsAre("a/7"));
  EXPECT_THAT(story({labelled("app=db")}), ElementsAre("modified a/7", "modified a/7"));
  EXPECT_THAT(story({.filter = {.names = {"7"}}, .newest_first = true, .limit = 2}),
              ElementsAre("modified a/7", "modified a/7", "added a/7"));
  EXPECT_THAT(story({.since = before + 1s, .until = before + 1min}), ElementsAre("modified a/7"));
  EXPECT_THAT(story({.since = before + 1h}), IsEmpty());
  EXPECT_TRUE(must(store->trim({.age = 90s}))) << "one step is short";
  trim({.age = 90s});
  EXPECT_EQ(story().size(), 2);
}

TEST_P(SqlStores, retention_by_age_keeps_the_state_at_its_edge) {
  const Time start = clock.wall();
  write({put("a/old", 1), put("a/web", 2), put("a/job", 3)});
  clock.advance(1h);
  write({put("a/web", 4), removal("a/job", 5)});
  clock.advance(2h);
  write({put("a/web", 6)});
  trim({.age = 1h});

  EXPECT_EQ(must(reader->catalog()).history_from, start + 1h);
  EXPECT_TRUE(failed_with(reader->find({.at = start + 59min}), Code::expired));
  EXPECT_TRUE(failed_with(reader->history({.after = 1}), Code::expired));
  EXPECT_THAT(keys({.at = start + 2h}), ElementsAre("a/old", "a/web"));
  const HistoryPage rest = must(reader->history({.with_previous = true}));
  ASSERT_EQ(rest.revisions.size(), 1);
  EXPECT_EQ(rest.revisions[0].previous, put("a/web", 4).json);
}

TEST_P(SqlStores, retention_by_size_drops_the_oldest_and_no_more) {
  for (int i = 1; i <= 40; ++i) write({put("a/web", i)});
  const std::int64_t half = must(reader->catalog()).history_bytes / 2;
  trim({.bytes = half});
  const Catalog catalog = must(reader->catalog());
  EXPECT_LE(catalog.history_bytes, half);
  EXPECT_NEAR(static_cast<double>(catalog.trimmed), 20, 2);
  EXPECT_EQ(json_of("web"), put("a/web", 40).json);
}

TEST_P(SqlStores, history_keeps_its_order_when_the_clock_is_set_back) {
  clock.advance(1h);
  write({put("a/web", 1)});
  ManualClock behind;
  must(must(open_store(url, {.clock = &behind}))->apply(east, {"pods", {put("a/web", 2)}}));
  EXPECT_EQ(must(reader->find({.at = clock.wall()})).records.at(0).json, put("a/web", 2).json);
}

TEST_P(SqlStores, the_views_answer_plain_sql) {
  const auto pod = [](const std::string& image) {
    return R"({"metadata":{"labels":{"app":"web"},"creationTimestamp":"2023-05-06T07:08:09Z",
        "ownerReferences":[{"uid":"1","kind":"ReplicaSet","name":"web-1","controller":true}]},
        "data":")" +
           std::string(900, 'x') + R"(","spec":{"containers":[{"image":")" + image + R"("}]}})";
  };
  write({put("a/one", 1, pod("web:1")), put("a/two", 2, pod("web:1")),
         put("a/two", 3, pod("wéb:2")), put("a/gone", 4, pod("web:1")), removal("a/gone", 5)},
        {.gap = "lost"});
  const std::string image = "object -> 'spec' -> 'containers' -> 0 ->> 'image'";
  EXPECT_EQ(shell(url, "SELECT cluster, name, labels ->> 'app', " + image +
                           " FROM objects WHERE created < '2024-01-01' ORDER BY name"),
            "east|one|web|web:1\neast|two|web|wéb:2");
  EXPECT_EQ(
      shell(url, "SELECT type, " + image + " FROM history WHERE name = 'two' ORDER BY position"),
      "added|web:1\nmodified|wéb:2");
  EXPECT_EQ(shell(url,
                  "SELECT count(*) FROM labels l JOIN owners w USING (object_id) "
                  "WHERE key = 'app' AND value = 'web' AND w.name = 'web-1' AND controller"),
            "2");
  EXPECT_EQ(shell(url,
                  "SELECT writer, objects, reason FROM clusters JOIN kinds USING (cluster) "
                  "JOIN gaps USING (cluster, resource) WHERE ended IS NULL"),
            "first|2|lost");
}

}  // namespace
}  // namespace keelson::sync::store_test
