#include <gmock/gmock.h>

#include "fakes.h"
#include "support/eventually.h"

namespace keelson::sync::outage_test {
namespace {

using namespace std::chrono_literals;
using namespace fakes;
using test::eventually;

TEST(Outage, a_standby_finds_its_store_again_without_backing_off) {
  struct Returning : FakeStore {
    Result<std::optional<Holder>> holder(const std::string& /*cluster*/) override {
      if (++looks < 5) return fail(Code::unavailable, "down");
      return std::nullopt;
    }
    std::atomic<int> looks = 0;
  } store;
  MirrorOptions options = hasty();
  options.backoff = {.initial = 1h, .limit = 1h};
  const Running mirror(store, std::make_shared<FakeSource>(), options);
  EXPECT_TRUE(eventually([&] { return mirror.watching(); }));
}

TEST(Outage, a_watch_that_expired_meanwhile_is_listed_at_once_but_not_twice_in_a_row) {
  struct Restarting : FakeSource {
    Result<> watch(const Resource& /*resource*/, const std::string& /*position*/,
                   const EachEvent& /*each*/, const std::stop_token& /*stop*/) override {
      return fail(++watches == 1 ? Code::unavailable : Code::expired, "no");
    }
    std::atomic<int> watches = 0;
  };
  const auto source = std::make_shared<Restarting>();
  FakeStore store;
  MirrorOptions options = hasty();
  const Counter waits =
      options.metrics.counter("keelson_sync_read_failures_total", "Lists and watches that failed",
                              {{"cluster", "a"}, {"kind", kind_called("things").resource.name()}});
  std::vector<double> waits_before_list;
  source->before_list = [&](const Resource& /*resource*/, const std::stop_token& /*stop*/) {
    if (waits_before_list.size() < 3) waits_before_list.push_back(waits.value());
    return Result<>();
  };
  {
    const Running mirror(store, source, options);
    ASSERT_TRUE(eventually([&] { return source->lists >= 3; }));
  }
  EXPECT_THAT(waits_before_list, testing::ElementsAre(0, 1, 2));
}

// Its watches hear nothing, and expire when they are told to, right after their last words.
struct SilentSource : FakeSource {
  Result<> watch(const Resource& /*resource*/, const std::string& /*position*/,
                 const EachEvent& each, const std::stop_token& stop) override {
    KEELSON_TRY(each({}));
    while (!expires.exchange(false)) {
      if (!Clock::system().sleep_for(5ms, stop)) return fail(Code::cancelled, "stopped");
    }
    KEELSON_TRY(last_words(each));
    return fail(Code::expired, "too old");
  }
  std::atomic<bool> expires = false;
  std::function<Result<>(const EachEvent&)> last_words = [](const EachEvent&) {
    return Result<>();
  };
};

struct SilentWatch : testing::Test {
  SilentWatch() {
    source->put("x");
    store.before_apply = [this](const Batch& batch) {
      if (!batch.gap.empty()) lead = batch.gap_lead;
      return Result<>();
    };
  }
  [[nodiscard]] testing::AssertionResult expires() {
    source->put("missed");
    source->expires = true;
    return eventually([&] { return !store.shelf().gaps.empty(); });
  }

  void expect_the_gap_to_cover_a_silence(Duration length) {
    const Running mirror(store, source);
    ASSERT_TRUE(eventually([&] { return mirror.watching(); }));
    const Time silent_from = Clock::system().wall();
    ASSERT_TRUE(eventually([&] { return mirror.kind().progress.current > silent_from + length; }));
    ASSERT_TRUE(expires());
    EXPECT_GT(lead.load(), length);
  }

  std::shared_ptr<SilentSource> source = std::make_shared<SilentSource>();
  FakeStore store;
  std::atomic<Duration> lead{};
};

TEST_F(SilentWatch, the_gap_reaches_back_over_the_time_in_which_it_passed_for_current) {
  expect_the_gap_to_cover_a_silence(500ms);
}

TEST_F(SilentWatch, a_backlog_does_not_shorten_the_gap_however_slowly_it_comes) {
  source->last_words = [](const Source::EachEvent& each) -> Result<> {
    for (int position = 100; position < 115; ++position) {
      KEELSON_TRY(each({.position = std::to_string(position), .backlog = true}));
      Clock::system().sleep_for(100ms);
    }
    return {};
  };
  expect_the_gap_to_cover_a_silence(2s);
}

TEST_F(SilentWatch, a_successor_allows_for_the_longest_silence) {
  {
    const Running first(store, source);
    ASSERT_TRUE(eventually([&] { return first.watching(); }));
  }
  const Running second(store, source);
  ASSERT_TRUE(expires());
  EXPECT_EQ(lead.load(), 45s);
}

}  // namespace
}  // namespace keelson::sync::outage_test
