#include <random>

#include <gmock/gmock.h>
#include <malloc.h>

#include "support/eventually.h"
#include "sync/engine/fakes.h"
#include "sync/engine/succession.h"

namespace keelson::sync::fakes {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Mirroring : testing::Test {
  [[nodiscard]] testing::AssertionResult settles() {
    return eventually([&] { return store.versions() == source->versions(); });
  }
  void copy_and_stop() {
    const Running mirror(store, source);
    ASSERT_TRUE(eventually([&] { return mirror.watching(); }));
  }

  std::shared_ptr<FakeSource> source = std::make_shared<FakeSource>();
  FakeStore store;
};

TEST_F(Mirroring, a_restart_resumes_without_a_list_and_rewrites_nothing) {
  source->put("x");
  source->put("y");
  copy_and_stop();
  source->put("x");
  source->erase("y");
  const Running mirror(store, source);
  ASSERT_TRUE(settles());
  EXPECT_THAT(store.shelf().log, ElementsAre("x=1", "y=2", "x=3", "y-"));
  EXPECT_EQ(source->lists, 1);
  EXPECT_THAT(store.shelf().gaps, IsEmpty());
}

TEST_F(Mirroring, an_expired_position_marks_a_gap_and_writes_only_the_difference) {
  for (const char* name : {"same", "changed", "gone"}) source->put(name);
  copy_and_stop();
  store.tamper([](auto& shelf) { shelf.log.clear(); });
  source->put("changed");
  source->erase("gone");
  source->compact();
  const Running mirror(store, source);
  ASSERT_TRUE(settles());
  EXPECT_THAT(store.shelf().log, ElementsAre("changed=4", "gone-"));
  EXPECT_THAT(store.shelf().gaps, ElementsAre(HasSubstr("too old")));
}

TEST_F(Mirroring, a_list_that_fails_removes_nothing) {
  source->put("x");
  copy_and_stop();
  source->erase("x");
  source->compact();
  std::atomic<int> attempts = 0;
  source->before_list = [&](auto&, auto&) -> Result<> {
    ++attempts;
    return fail(Code::unavailable, "cut short");
  };
  const Running mirror(store, source);
  ASSERT_TRUE(eventually([&] { return attempts > 3; }));
  EXPECT_EQ(store.versions().size(), 1);
  EXPECT_EQ(mirror.kind().progress.message, "cut short");
}

TEST_F(Mirroring, every_change_is_written_once_and_in_order_whatever_the_store_does) {
  std::mt19937 faults(7);  // One kind's changes are written one batch at a time.
  store.before_apply = [&](const Batch&) -> Result<> {
    if (faults() % 3 == 0) return fail(Code::unavailable, "the disk is full");
    return {};
  };
  store.after_apply = [&](const Batch&) -> Result<> {
    if (faults() % 3 == 0) return fail(Code::unavailable, "the answer was lost");
    return {};
  };
  std::mt19937 random(11);
  std::vector<std::string> expected;
  for (int restart = 0; restart < 8; ++restart) {
    const Running mirror(store, source);
    ASSERT_TRUE(eventually([&] { return mirror.watching(); }));
    for (int i = 0; i < 500; ++i) {
      const std::string name = std::to_string(random() % 20);
      const bool removal = random() % 4 == 0;
      removal ? source->erase(name) : source->put(name);
      expected.push_back(name + (removal ? "-" : "=" + std::to_string(expected.size() + 1)));
      if (i % 50 == 0) std::this_thread::sleep_for(1ms);
    }
  }
  const Running mirror(store, source);
  ASSERT_TRUE(eventually([&] { return store.shelf().position == "4000"; }));
  EXPECT_EQ(store.shelf().log, expected);
}

TEST_F(Mirroring, a_slow_store_and_100000_updates_leave_memory_bounded_and_the_lag_visible) {
  constexpr int updates = 100'000;
  source->padding = 4000;  // 400 MB in all.
  std::atomic<bool> stuck = false;
  std::atomic<std::size_t> most_heap = 0;
  store.before_apply = [&](const Batch&) -> Result<> {
    stuck.wait(true);
    most_heap = std::max(most_heap.load(), mallinfo2().uordblks);
    std::this_thread::sleep_for(2ms);
    return {};
  };
  const MirrorOptions options = hasty();
  const auto read = [&](const char* name) { return metric(options.metrics.text(), name); };
  const Running mirror(store, source, options);
  ASSERT_TRUE(eventually([&] { return mirror.watching(); }));

  stuck = true;
  for (int i = 0; i < updates; ++i) source->put(std::to_string(i % 100));
  const std::size_t heap_before = mallinfo2().uordblks;
  EXPECT_TRUE(eventually([&] { return read("keelson_sync_lag_seconds") > 2; }));
  EXPECT_GT(read("keelson_sync_pending_changes"), 0);
  EXPECT_LE(read("keelson_sync_queue_bytes"), options.queue_bytes);
  EXPECT_LT(source->events_read, updates / 10);
  stuck = false;
  stuck.notify_all();

  ASSERT_TRUE(settles());
  EXPECT_EQ(store.shelf().log.size(), updates);
  EXPECT_LT(store.shelf().batches, updates / 2);
  EXPECT_LT(most_heap, heap_before + options.queue_bytes);
  EXPECT_TRUE(eventually([&] { return read("keelson_sync_lag_seconds") < 1; }));
  EXPECT_EQ(read("keelson_sync_changes_written_total"), updates);
}

TEST_F(Mirroring, a_list_is_written_by_as_many_writers_as_asked_and_its_position_last) {
  for (int i = 0; i < 6500; ++i) source->put(std::to_string(i));
  std::atomic<int> inside = 0;
  std::atomic<int> most = 0;
  store.before_apply = [&](const Batch& batch) -> Result<> {
    const int now = ++inside;
    for (int seen = most; now > seen && !most.compare_exchange_weak(seen, now);) continue;
    EXPECT_TRUE(eventually([&] { return most >= 3; }));
    if (batch.position) {
      EXPECT_EQ(store.versions().size() + batch.changes.size(), 6500);
    }
    --inside;
    return {};
  };
  MirrorOptions options = hasty();
  options.writers = 3;
  const Running mirror(store, source, options);
  ASSERT_TRUE(settles());
  EXPECT_EQ(most, 3);
}

TEST_F(Mirroring, a_recheck_repairs_drift_and_leaves_newer_changes_to_the_watch) {
  for (const char* name : {"altered", "missing", "busy", "leaving"}) source->put(name);
  source->before_list = [&](auto&, auto&) -> Result<> {
    if (source->lists != 1) return {};
    for (const char* name : {"busy", "busy", "leaving"}) source->put(name);
    source->erase("leaving");
    return {};
  };
  const MirrorOptions options = hasty();
  const Running mirror(store, source, options);
  ASSERT_TRUE(eventually([&] { return mirror.watching(); }));
  store.tamper([](auto& shelf) {
    shelf.stamps["altered"].hash = 1;
    shelf.stamps.erase("missing");
    shelf.stamps["stray"] = {{"ns", "stray"}};
    shelf.log.clear();
  });
  store.wants_recheck = true;
  ASSERT_TRUE(eventually([&] { return store.shelf().log.size() >= 7; }));
  EXPECT_THAT(store.shelf().log, ElementsAre("altered=1", "missing=2", "busy=5", "busy=6",
                                             "leaving=7", "leaving-", "stray-"));
  EXPECT_THAT(store.shelf().gaps, IsEmpty());
  EXPECT_TRUE(eventually(
      [&] { return metric(options.metrics.text(), "keelson_sync_repairs_total") == 3; }));
}

TEST_F(Mirroring, rechecks_recur_and_write_nothing_when_nothing_differs) {
  source->put("x");
  MirrorOptions options = hasty();
  options.recheck_interval = 30ms;
  const Running mirror(store, source, options);
  ASSERT_TRUE(eventually([&] { return source->lists >= 4; }));
  EXPECT_THAT(store.shelf().log, ElementsAre("x=1"));
}

TEST_F(Mirroring, a_kind_that_hangs_or_cannot_be_written_holds_up_no_other) {
  source = std::make_shared<FakeSource>(std::vector<std::string>{"hung", "things", "refused"});
  source->padding = 100'000;
  source->before_list = [](const Resource& resource, const std::stop_token& stop) -> Result<> {
    if (resource.plural == "hung") Clock::system().sleep_for(1h, stop);
    return {};
  };
  store.before_apply = [](const Batch& batch) -> Result<> {
    if (batch.kind.starts_with("refused")) return fail(Code::invalid, "not this one");
    return {};
  };
  for (int i = 0; i < 400; ++i) source->put(std::to_string(i), "refused");
  MirrorOptions options = hasty();
  options.writers = 1;
  const Running mirror(store, source, options);
  ASSERT_TRUE(eventually([&] { return mirror.kind("refused").progress.state == "failed"; }));
  for (int i = 0; i < 400; ++i) source->put(std::to_string(i));
  EXPECT_TRUE(settles());
  EXPECT_EQ(mirror.kind("refused").progress.message, "not this one");
}

TEST_F(Mirroring, once_copies_what_it_can_names_what_it_cannot_and_trims) {
  auto broken = std::make_shared<FakeSource>();
  broken->before_list = [](auto&, auto&) -> Result<> { return fail(Code::forbidden, "no right"); };
  source->put("x");
  MirrorOptions options = hasty();
  options.once = true;
  options.retention.age = 1h;
  Mirror mirror(store, options);
  mirror.add("b", {broken});
  mirror.add("a", {source});
  const Result<> outcome = mirror.run({});
  ASSERT_FALSE(outcome);
  EXPECT_EQ(outcome.error().text(), "cluster b: things.example.com: no right");
  EXPECT_EQ(store.versions(), source->versions());
  EXPECT_GE(store.trims, 3);
}

TEST_F(Mirroring, a_second_copy_marks_a_gap_unless_the_source_has_stood_still) {
  const auto copy = [&] {
    MirrorOptions options = hasty();
    options.once = true;
    Mirror mirror(store, options);
    mirror.add("a", {source});
    EXPECT_TRUE(mirror.run({}));
  };
  source->put("x");
  copy();
  copy();
  EXPECT_THAT(store.shelf().gaps, IsEmpty());
  source->put("brief");
  source->erase("brief");
  copy();
  EXPECT_EQ(store.shelf().gaps.size(), 1);
}

TEST_F(Mirroring, a_writer_that_loses_its_claim_stops) {
  store.before_apply = [](const Batch&) -> Result<> { return fail(Code::conflict, "fenced"); };
  Mirror mirror(store, hasty());
  mirror.add("a", {source});
  EXPECT_TRUE(failed_with(mirror.run({}), Code::conflict));
}

TEST(Succession, a_standby_waits_for_a_whole_lease_of_silence_whatever_the_other_clock_says) {
  using enum engine::Succession::Verdict;
  engine::Succession succession(15s);
  Holder holder{1, "elsewhere:1", "running", Time()};
  const Instant start = Instant() + 1h;
  EXPECT_EQ(succession.observe(holder, start), unsure);
  holder.reported -= 1s;
  EXPECT_EQ(succession.observe(holder, start + 14s), alive);
  EXPECT_EQ(succession.observe(holder, start + 28s), alive);
  EXPECT_EQ(succession.observe(holder, start + 29s), claim);
  holder.state = "stopped";
  EXPECT_EQ(engine::Succession(15s).observe(holder, start), claim);
  EXPECT_FALSE(engine::has_exited(holder.writer));
}

}  // namespace
}  // namespace keelson::sync::fakes
