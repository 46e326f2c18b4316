#include <filesystem>
#include <future>

#include <keelson/core/file.h>

#include "fixture.h"
#include "postgres_server.h"
#include "sync/store/schema.h"

namespace keelson::sync::store_test {
namespace {

TEST_P(SqlStores, a_later_schema_is_refused_and_left_alone) {
  shell(url, "UPDATE keelson_store SET version = 99");
  for (const Error& error :
       {open_store(url).error(), open_reader(url).error(), reader->find({}).error(),
        store->apply(east, {"pods", {put("a/web", 1)}}).error(), store->trim({}).error()}) {
    EXPECT_THAT(error.text(), HasSubstr("schema version 99, and this release uses 1: upgrade"));
  }
  EXPECT_EQ(shell(url, "SELECT version FROM keelson_store"), "99");
}

TEST_P(SqlStores, an_upgrade_runs_the_missing_steps_all_or_none) {
  write({put("a/web", 1)});
  const auto upgrade = [&](const Names& more) {
    const auto connection =
        must(on_sqlite() ? sql::connect_sqlite(url.substr(7), sql::Access::write)
                         : sql::connect_postgres(url));
    Names steps = sql::schema_steps(connection->dialect());
    EXPECT_EQ(steps.size(), sql::schema_version);
    steps.insert(steps.end(), more.begin(), more.end());
    return sql::prepare_schema(*connection, sql::Access::write, steps);
  };
  const std::string step = "CREATE TABLE later AS SELECT name FROM objects";
  EXPECT_FALSE(upgrade({step, "NONSENSE"}));
  EXPECT_THAT(keys(), ElementsAre("a/web"));
  must(upgrade({step}));
  must(upgrade({step}));
  EXPECT_EQ(shell(url, "SELECT name, version FROM later, keelson_store"), "web|2");
}

// The samples are dumps that the release with that schema made. They never change.
TEST_P(SqlStores, the_sample_of_schema_1_can_be_read_and_written) {
  url = new_url();
  shell(url, must(read_file("tests/sync/store/samples/1-" + GetParam() + ".sql")));
  reopen();
  EXPECT_THAT(story(), ElementsAre("added shop/web-1", "added shop/web-2", "added shop/job",
                                   "modified shop/web-2", "deleted shop/job"));
  const Filter canary{.labels = must(Selector::parse("track=canary")), .owner_uids = {"set-1"}};
  EXPECT_THAT(keys({canary}), ElementsAre("shop/web-2"));
  EXPECT_THAT(keys({.filter = canary, .at = clock.wall()}), IsEmpty());
  EXPECT_THAT(json_of("web-2"), HasSubstr(R"("image":"registry.example/web:2")"));
  EXPECT_EQ(must(reader->gaps({})).at(0).reason, "the watch expired");

  east = must(store->claim("east", "later"));
  EXPECT_EQ(must(store->open_kind(east, kind_named("pods"))), "5");
  const std::string text = json_of("web-2");
  EXPECT_EQ(write({{{"shop", "web-2"}, "uid-web-2", "4", text}}, {.listed = true}), 0);
  EXPECT_EQ(write({{{"shop", "web-3"}, "uid-web-3", "6", text}}), 1);
  EXPECT_THAT(keys({canary}), ElementsAre("shop/web-2", "shop/web-3"));
}

TEST_P(SqlStores, the_queries_in_the_manual_find_the_sample) {
  url = new_url();
  shell(url, must(read_file("tests/sync/store/samples/1-" + GetParam() + ".sql")));
  const std::string manual = must(read_file("docs/sync-schema.md"));
  const std::string fence = "```sql\n";
  int queries = 0;
  for (auto at = manual.find(fence); at != std::string::npos; at = manual.find(fence, at)) {
    at += fence.size();
    const std::string query = manual.substr(at, manual.find("```", at) - at);
    if (query.starts_with(on_sqlite() ? "-- PostgreSQL:" : "-- SQLite:")) continue;
    EXPECT_THAT(shell(url, query), testing::ContainsRegex("east.shop.web-2|modified.*web:2"))
        << query;
    ++queries;
  }
  EXPECT_EQ(queries, 3);
}

TEST_P(SqlStores, only_a_writer_creates_a_store_and_several_may_at_once) {
  url = new_url();
  EXPECT_TRUE(failed_with(open_reader(url), Code::not_found));
  EXPECT_TRUE(failed_with(open_store(url, {.create = false}), Code::not_found));
  EXPECT_FALSE(std::filesystem::exists(url.substr(7)));
  std::vector<std::future<Claim>> claims;
  for (const char* id : {"a", "b", "c", "d"}) {
    claims.push_back(std::async(std::launch::async,
                                [&, id] { return must(must(open_store(url))->claim(id, "")); }));
  }
  for (auto& claim : claims) claim.get();
  EXPECT_EQ(must(must(open_reader(url))->catalog()).clusters.size(), 4);
}

TEST_P(SqlStores, the_tables_of_another_program_are_left_alone) {
  url = new_url();
  shell(url, "CREATE TABLE objects (mine INTEGER)");
  EXPECT_TRUE(failed_with(open_store(url), Code::invalid));
  EXPECT_THROW(shell(url, "SELECT * FROM keelson_store"), std::runtime_error);
}

TEST(PostgresStore, a_schema_of_its_own_is_read_by_a_role_that_may_only_select) {
  const std::string database = test::PostgresServer::shared().url();
  shell(database, "CREATE SCHEMA mirror; CREATE TABLE objects (mine INTEGER)");
  const std::string url = database + "&options=-csearch_path%3Dmirror";
  const auto store = must(open_store(url));
  const Claim claim = must(store->claim("east", "first"));
  must(store->open_kind(claim, kind_named("pods")));
  must(store->apply(claim, {"pods", {put("a/web", 1)}}));
  shell(database,
        "CREATE ROLE viewer LOGIN; GRANT USAGE ON SCHEMA mirror TO viewer;"
        "GRANT SELECT ON ALL TABLES IN SCHEMA mirror TO viewer");

  EXPECT_EQ(must(must(open_reader(url + "&user=viewer"))->find({})).records.size(), 1);
  EXPECT_EQ(shell(database + "&user=viewer", "SELECT exact FROM mirror.objects"),
            put("a/web", 1).json);
  EXPECT_TRUE(
      failed_with(must(open_store(url + "&user=viewer"))->claim("east", ""), Code::forbidden));
}

TEST(SqliteStore, its_files_are_private_whatever_their_name) {
  const Scratch scratch;
  const auto store = must(open_store("sqlite:" + scratch.path + "/a b?mode=ro#%41.db"));
  must(store->claim("east", "first"));
  int files = 0;
  for (const auto& file : std::filesystem::directory_iterator(scratch.path)) {
    ++files;
    EXPECT_THAT(file.path().string(), HasSubstr("/a b?mode=ro#%41.db"));
    EXPECT_EQ(file.status().permissions(), std::filesystem::perms{0600}) << file;
  }
  EXPECT_EQ(files, 3);
}

TEST(SqliteStore, a_wrong_path_is_explained) {
  const Scratch scratch;
  const auto problem = [](const std::string& path) {
    return open_store("sqlite:" + path).error().text();
  };
  const std::string notes(5000, 'x');
  must(write_file(scratch.path + "/notes", notes));
  EXPECT_THAT(problem(scratch.path + "/notes"), HasSubstr("not a SQLite database"));
  EXPECT_EQ(must(read_file(scratch.path + "/notes")), notes);
  EXPECT_THAT(problem(scratch.path), HasSubstr("is a folder"));
  EXPECT_THAT(problem(scratch.path + "/no/mirror.db"), HasSubstr("folder doesn't exist"));
  EXPECT_THAT(problem(""), HasSubstr("sqlite:FILE"));
}

TEST(StoreUrl, a_password_reaches_no_message) {
  const Scratch empty;  // No server listens here.
  const std::string host = "?host=" + empty.path;
  for (const std::string& url : {
           "postgres://me:SECRET@/db" + host,
           "postgres://me@/db" + host + "&password=SECRET",
           "postgres://me:x@SECRET@/db" + host,
           "postgres://me:SECRET/x@/db" + host,
           "postgres://me:SECRET?x@/db" + host,
           "postgres://me:SECRET%zz@/db" + host,
           "postgres:///db" + host + "&password=x@SECRET",
           "postgres:///db" + host + "&password=x&SECRET",
           "postgres:me:SECRET@/db" + host,
           "mysql://me:SECRET@/db" + host,
           "password=SECRET " + host.substr(1),
       }) {
    EXPECT_THAT(printable_url(url), Not(HasSubstr("SECRET")));
    EXPECT_THAT(open_store(url).error().text(), Not(HasSubstr("SECRET")));
    EXPECT_THAT(open_reader(url).error().text(), Not(HasSubstr("SECRET")));
  }
  EXPECT_EQ(printable_url("postgres://me:pw@db.example:5432/mirror?sslmode=require"),
            "postgres://me@db.example:5432/mirror");
}

}  // namespace
}  // namespace keelson::sync::store_test
