#include <future>
#include <latch>

#include "fixture.h"
#include "postgres_server.h"
#include "support/eventually.h"
#include "sync/store/database.h"

namespace keelson::sync::store_test {
namespace {

TEST(PostgresStore, a_claim_ends_the_transaction_of_a_frozen_writer) {
  const std::string url = test::PostgresServer::shared().url();
  const auto store = must(open_store(url));
  const auto database = must(sql::Database::open(url, sql::Access::write));
  std::latch thaw(1);
  auto frozen = std::async(std::launch::async, [&] {
    return database->write("freeze", [&](sql::Connection& connection) -> Result<> {
      // The server's own limit doesn't apply to a client that stops within a pipeline.
      KEELSON_TRY(connection.script("SET idle_in_transaction_session_timeout = '2min'"));
      KEELSON_TRY(sql::share_cluster(connection, "east"));
      thaw.wait();
      return {};
    });
  });
  EXPECT_TRUE(test::eventually([&] {
    return shell(url,
                 "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction' AND "
                 "query LIKE '%advisory%' AND state_change < now() - interval '2s'") == "1";
  }));
  auto claimed = std::async(std::launch::async, [&] { return store->claim("east", "second"); });
  EXPECT_EQ(claimed.wait_for(1min), std::future_status::ready);
  thaw.count_down();
  EXPECT_TRUE(claimed.get());
  EXPECT_TRUE(failed_with(frozen.get(), Code::unavailable));
}

TEST_P(SqlStores, a_gap_can_begin_before_the_kind_last_counted_as_current) {
  const Time current = clock.wall();
  must(store->report(east, {.kinds = {{"pods", "watching", "", current}}}));
  clock.advance(1min);
  write({}, {.gap = "the watch expired", .gap_lead = 45s});
  EXPECT_EQ(must(reader->gaps({})).at(0).from, current - 45s);
}

}  // namespace
}  // namespace keelson::sync::store_test
