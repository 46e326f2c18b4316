#include "fixture.h"

#include <array>
#include <cstdlib>
#include <filesystem>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "postgres_server.h"

namespace keelson::sync::store_test {

Scratch::Scratch() : path(std::filesystem::temp_directory_path() / "keelson-store-XXXXXX") {
  if (::mkdtemp(path.data()) == nullptr) throw std::runtime_error("can't create " + path);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Kind kind_named(const std::string& plural) { return {{"", "v1", "Thing", plural}}; }

Change put(std::string_view key, int version, const std::string& extra) {
  Change change{Key::parse(key), "uid-" + std::string(key), std::to_string(version)};
  Json object = must(Json::parse(extra));
  object["metadata"]["name"] = change.key.name;
  object["metadata"]["resourceVersion"] = change.version;
  change.json = object.dump();
  return change;
}

Change removal(std::string_view key, int version) {
  return {Key::parse(key), "uid-" + std::string(key), std::to_string(version), "", true};
}

std::string shell(const std::string& url, const std::string& sql) {
  if (!url.starts_with("sqlite:")) return test::PostgresServer::psql(url, sql);
  const Output output = must(run_process(
      {"sqlite3", {"-bail", "-init", "/dev/null", "-cmd", ".timeout 30000", url.substr(7)}},
      {.input = sql}));
  if (!output.status.ok()) throw std::runtime_error("sqlite3 failed: " + output.err);
  return std::string(keelson::trim(output.out));
}

void SqlStores::SetUp() {
  url = new_url();
  reopen();
  east = must(store->claim("east", "first"));
  must(store->open_kind(east, kind_named("pods")));
}

std::string SqlStores::new_url() {
  return on_sqlite() ? "sqlite:" + scratch.path + "/" + random_suffix(8) + ".db"
                     : test::PostgresServer::shared().url();
}

void SqlStores::reopen() {
  reader.reset();
  store.reset();
  store = must(open_store(url, {.clock = &clock}));
  reader = must(open_reader(url));
}

std::size_t SqlStores::write(std::vector<Change> changes, Batch batch) {
  if (batch.kind.empty()) batch.kind = "pods";
  batch.changes = std::move(changes);
  return must(store->apply(east, batch));
}

void SqlStores::trim(const Retention& retention) {
  while (must(store->trim(retention))) {
  }
}

Names SqlStores::keys(Query query) {
  Names found;
  do {
    const Page page = must(reader->find(query));
    for (const Record& record : page.records) found.push_back(record.key.text());
    query.after = page.next;
  } while (!query.after.empty());
  return found;
}

std::string SqlStores::json_of(const std::string& name) {
  return must(reader->find({.filter = {.names = {name}}})).records.at(0).json;
}

Names SqlStores::story(HistoryQuery query) {
  constexpr std::array verbs{"added ", "modified ", "deleted "};
  for (Names lines;;) {
    const HistoryPage page = must(reader->history(query));
    for (const Revision& revision : page.revisions) {
      lines.push_back(verbs.at(static_cast<std::size_t>(revision.type)) +
                      revision.record.key.text());
    }
    if (!page.more) return lines;
    (query.newest_first ? query.before : query.after) = page.reached;
  }
}

std::string SqlStores::row_count() {
  std::string sum = "SELECT 0";
  for (const char* table : {"objects", "changes", "bases", "tags", "labels", "owners"}) {
    sum += " + (SELECT count(*) FROM stored_" + std::string(table) + ")";
  }
  return shell(url, sum);
}

INSTANTIATE_TEST_SUITE_P(On, SqlStores, testing::Values("sqlite", "postgres"),
                         [](const auto& each) { return each.param; });

}  // namespace keelson::sync::store_test
