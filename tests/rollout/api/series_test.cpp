#include "rollout/metrics/series.h"

#include <gmock/gmock.h>

namespace keelson::rollout::telemetry {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

class Series : public testing::Test {
 protected:
  std::string text() {
    std::string out;
    table.append_to(out, now);
    return out;
  }

  static constexpr Family calls{.summary = "s", .counter = "c", .subject = "calls"};
  Instant now{1h};
  int sweeps = 0;
  SeriesTable::Scopes live{R"(set="a")"};
  SeriesTable table{[this] {
    ++sweeps;
    return live;
  }};
};

TEST_F(Series, a_family_is_a_counter_and_a_summary_in_the_text_format) {
  for (int value = 100; value > 0; --value) {
    table.observe(calls, R"(set="a")", R"(ok="true")", value, now);
  }
  EXPECT_EQ(text(), R"(# HELP c Count of calls.
# TYPE c counter
c{set="a",ok="true"} 100
# HELP s Milliseconds taken by calls.
# TYPE s summary
s{set="a",ok="true",quantile="0.5"} 50
s{set="a",ok="true",quantile="0.9"} 90
s{set="a",ok="true",quantile="0.99"} 99
s_sum{set="a",ok="true"} 5050
s_count{set="a",ok="true"} 100
)");
}

TEST_F(Series, quantiles_forget_what_is_old_and_totals_do_not) {
  table.observe(calls, R"(set="a")", "", 1000, now);
  for (std::size_t i = 0; i < Summary::window_size; ++i) {
    table.observe(calls, R"(set="a")", "", 1, now);
  }
  EXPECT_THAT(text(), HasSubstr("quantile=\"0.99\"} 1\n"));
  now += Summary::window_age + 1s;
  EXPECT_THAT(text(), HasSubstr("quantile=\"0.5\"} NaN\n"));
  EXPECT_THAT(text(), HasSubstr("s_sum{set=\"a\"} 1128\n"));
}

TEST_F(Series, series_go_with_their_object_and_a_namesake_starts_from_zero) {
  table.observe(calls, R"(set="a")", "", 1, now);
  live.clear();
  EXPECT_EQ(text(), "");
  live.insert(R"(set="a")");
  table.observe(calls, R"(set="a")", "", 1, now);
  EXPECT_THAT(text(), HasSubstr("c{set=\"a\"} 1\n"));
}

TEST_F(Series, without_a_scrape_they_go_too_and_few_observations_pay_for_it) {
  for (int i = 0; i < 1000; ++i) table.observe(calls, "set=" + std::to_string(i), "", 1, now);
  EXPECT_LT(sweeps, 100);
  live = {"set=0", "set=999"};
  EXPECT_THAT(text(), testing::AllOf(HasSubstr("c{set=999}"), Not(HasSubstr("c{set=0}"))));
}

TEST_F(Series, a_label_value_stays_one_value_and_an_empty_one_is_unknown) {
  std::string labels;
  append_label(labels, "a", "x\"} 1\n\\");
  append_label(labels, "b", "");
  EXPECT_EQ(labels, R"(a="x\"} 1\n\\",b="unknown")");
}

}  // namespace
}  // namespace keelson::rollout::telemetry
