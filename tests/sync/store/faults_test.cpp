#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <map>
#include <thread>

#include <keelson/core/hash.h>

#include "fixture.h"
#include "postgres_server.h"
#include "small_disk.h"

namespace keelson::sync::store_test {
namespace {

Change bulky(int number) {
  return put("a/" + std::to_string(number), number,
             R"({"data":")" + random_suffix(20'000) + R"("})");
}

TEST_P(SqlStores, a_full_disk_loses_nothing_and_stops_neither_starting_nor_reading) {
  const auto disk = test::SmallDisk::make(std::size_t{16} << 20);
  const auto server = on_sqlite() ? nullptr : test::PostgresServer::start();
  url = server ? server->url_in(disk->path()) : "sqlite:" + disk->path() + "/mirror.db";
  reopen();
  east = must(store->claim("east", "first"));
  must(store->open_kind(east, kind_named("pods")));
  write({bulky(1)}, {.position = "1"});

  disk->fill();
  std::size_t written = 1;
  Batch batch;
  Result<std::size_t> outcome = 0;
  while (written += *outcome, written < 2000) {
    const int number = static_cast<int>(written) + 1;
    batch = {"pods", {bulky(number)}, std::to_string(number)};
    outcome = store->apply(east, batch);
    if (!outcome) break;
  }
  ASSERT_TRUE(failed_with(outcome, Code::unavailable));
  EXPECT_EQ(outcome.error().reason, "DiskFull");
  EXPECT_EQ(keys().size(), written);

  // Closing may give some room back.
  reader.reset();
  store.reset();
  disk->fill();
  reopen();
  EXPECT_EQ(keys().size(), written);
  EXPECT_EQ(must(reader->catalog()).clusters[0].kinds[0].position, std::to_string(written));

  disk->free();
  EXPECT_EQ(must(store->apply(east, batch)), 1);
  EXPECT_EQ(story().size(), written + 1);
  EXPECT_EQ(json_of(batch.changes[0].key.name), batch.changes[0].json);
}

TEST(SqliteStore, a_file_that_was_closed_cleanly_can_be_read_on_a_full_disk) {
  const auto disk = test::SmallDisk::make(std::size_t{4} << 20);
  const std::string url = "sqlite:" + disk->path() + "/mirror.db";
  must(must(open_store(url))->claim("east", "first"));
  ASSERT_FALSE(std::filesystem::exists(disk->path() + "/mirror.db-shm"));
  disk->fill();

  const auto reader = must(open_reader(url));
  const auto store = must(open_store(url));
  const auto fresh = must(open_store("sqlite:" + disk->path() + "/new.db"));
  EXPECT_EQ(must(reader->catalog()).clusters.size(), 1);
  EXPECT_TRUE(failed_with(store->claim("west", "first"), Code::unavailable));
  EXPECT_TRUE(failed_with(fresh->claim("west", "first"), Code::unavailable));
  disk->free();
  must(store->claim("west", "first"));
  must(fresh->claim("west", "first"));
  EXPECT_EQ(must(reader->catalog()).clusters.size(), 2);
}

TEST(SqliteStore, a_mirror_that_has_filled_its_disk_can_be_restarted_and_trimmed_to_go_on) {
  const auto disk = test::SmallDisk::make(std::size_t{8} << 20);
  const std::string url = "sqlite:" + disk->path() + "/mirror.db";
  auto store = must(open_store(url));
  Claim claim = must(store->claim("east", "first"));
  must(store->open_kind(claim, kind_named("pods")));
  int version = 0;
  const auto write = [&] {
    const Batch batch{"pods",
                      {put("a/web", ++version, R"({"data":")" + random_suffix(20'000) + R"("})")}};
    return store->apply(claim, batch) || store->apply(claim, batch);
  };
  while (write()) ASSERT_LT(version, 1000);
  const int filled = version;
  ASSERT_GT(filled, 20);

  // The old one stays open, since a process that is killed doesn't tidy up its log.
  const auto old = std::exchange(store, must(open_store(url)));
  claim = must(store->claim("east", "second"));
  while (must(store->trim({.bytes = 100'000}))) {
  }
  while (version < filled * 3 / 2) ASSERT_TRUE(write());
}

TEST(PostgresStore, a_crash_of_the_server_is_survived) {
  test::PostgresServer& server = test::PostgresServer::shared();
  const std::string url = server.url();
  const auto store = must(open_store(url));
  const auto reader = must(open_reader(url));
  const Claim claim = must(store->claim("east", "first"));
  must(store->open_kind(claim, kind_named("pods")));
  must(store->apply(claim, {"pods", {put("a/web", 1)}, "1"}));

  server.stop();
  const Batch next{"pods", {put("a/web", 2)}, "2"};
  EXPECT_TRUE(failed_with(store->apply(claim, next), Code::unavailable));
  server.resume();
  EXPECT_EQ(must(store->apply(claim, next)), 1);
  EXPECT_EQ(must(reader->history({})).revisions.size(), 2);
}

TEST_P(SqlStores, a_follower_sees_each_change_of_parallel_writers_once_and_in_order) {
  constexpr int writers = 4;
  constexpr int rounds = 30;
  std::vector<std::future<void>> running;
  running.reserve(writers);
  for (int writer = 0; writer < writers; ++writer) {
    running.push_back(std::async(std::launch::async, [&, writer] {
      for (int round = 1; round <= rounds; ++round) {
        // Batches of unlike sizes overtake each other.
        Batch batch{"pods"};
        for (int i = 0; i < 1 + writer * writer * 3; ++i) {
          batch.changes.push_back(put(std::to_string(writer) + "/" + std::to_string(i), round,
                                      R"({"metadata":{"labels":{"app":"web"}}})"));
        }
        must(store->apply(east, batch));
      }
    }));
  }
  const auto finished = [](auto& writer) {
    return writer.wait_for(1ms) == std::future_status::ready;
  };
  std::map<Key, int> seen;
  Position position = 0;
  for (bool last = false; !last;) {
    last = std::ranges::all_of(running, finished);
    const HistoryPage page = must(reader->history({.after = position, .limit = 10'000}));
    for (const Revision& revision : page.revisions) {
      ASSERT_EQ(revision.position, ++position);
      const std::string version = std::to_string(++seen[revision.record.key]);
      ASSERT_THAT(revision.record.json, HasSubstr("\"resourceVersion\":\"" + version + "\""));
    }
    ASSERT_EQ(page.reached, position);
  }
  for (auto& writer : running) writer.get();
  EXPECT_EQ(position, (1 + 4 + 13 + 28) * rounds);
}

// As when a connection is lost during a commit, which then races with the next try.
TEST_P(SqlStores, a_batch_that_is_applied_twice_at_once_is_recorded_once) {
  const auto twin = must(open_store(url));
  for (int round = 1; round <= 10; ++round) {
    Batch batch{"pods"};
    for (int i = 0; i < 50; ++i) batch.changes.push_back(put("a/" + std::to_string(i), round));
    const auto insist = [&](Store* writer) {
      Result<std::size_t> outcome = writer->apply(east, batch);
      return must(failed_with(outcome, Code::unavailable) ? writer->apply(east, batch) : outcome);
    };
    auto first = std::async(std::launch::async, insist, twin.get());
    EXPECT_EQ(insist(store.get()) + first.get(), 50);
  }
  EXPECT_EQ(must(reader->position()), 500);
}

TEST_P(SqlStores, no_write_lands_after_the_next_claim_has_returned) {
  const auto other = must(open_store(url));
  int version = 0;
  for (int round = 0; round < 5; ++round) {
    const Claim claim = must(store->claim("east", "first"));
    std::atomic<bool> writing = false;
    auto writer = std::async(std::launch::async, [&] {
      for (;; std::this_thread::sleep_for(1ms)) {
        Batch batch{"pods"};
        for (int i = 0; i < 50; ++i) batch.changes.push_back(put(std::to_string(i), ++version));
        const auto outcome = store->apply(claim, batch);
        writing = true;
        writing.notify_all();
        if (!outcome) return outcome.error().code;
      }
    });
    writing.wait(false);
    std::this_thread::sleep_for(round * 2ms);
    must(other->claim("east", "second"));
    const Position then = must(reader->position());
    EXPECT_EQ(writer.get(), Code::conflict);
    EXPECT_EQ(must(reader->position()), then);
  }
}

TEST_P(SqlStores, trimming_beside_a_writer_takes_nothing_that_it_needs) {
  const std::string shared =
      R"({"metadata":{"labels":{"app":"web"}},"data":")" + random_suffix(2000) + R"("})";
  const auto name = [](int i) { return "a/" + std::to_string(1000 + i); };
  auto writer = std::async(std::launch::async, [&] {
    for (int i = 1; i <= 60; ++i) {
      write({put(name(i), 2 * i, shared)});
      const Page page = must(reader->find({{.labels = must(Selector::parse("app=web"))}}));
      EXPECT_EQ(page.records.at(0).json, put(name(i), 2 * i, shared).json);
      write({removal(name(i), 2 * i + 1)});
    }
  });
  while (writer.wait_for(1ms) != std::future_status::ready) trim({.bytes = 0});
  writer.get();
  trim({.bytes = 0});
  EXPECT_EQ(row_count(), "0");
}

}  // namespace
}  // namespace keelson::sync::store_test
