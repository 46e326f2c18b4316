#include <gtest/gtest.h>

#include <keelson/runtime/conditions.h>

#include "disruption/departure.h"
#include "publish/book.h"

namespace keelson::rollout::publish {
namespace {

using namespace std::chrono_literals;
using Claim = Candidate::Claim;

const Time noon = Time() + 12h;

PodFacts pod_with(Gate gate, bool ready) {
  PodFacts pod;
  pod.uid = "u";
  pod.version = 10;
  pod.gate = gate;
  pod.ready = ready;
  pod.since = noon;
  return pod;
}

// `listed` is whether the registry has the pod as ready, if it has it at all.
Decision decide_one(const PodFacts& pod, Claim claim, std::optional<bool> listed,
                    std::chrono::seconds warmup = 0s, Time now = noon) {
  Contents contents;
  if (listed) contents.entries["u"].ready = *listed;
  return decide({{std::make_shared<PodFacts>(pod), claim, warmup}}, contents, now);
}

Standing standing_in(const Decision& decision) { return decision.entries.at("u").standing; }

Publisher publisher_of(std::string_view spec) {
  return Publisher::of(
      Object::from_json_text(R"({"metadata": {"name": "p"}, "spec": )" + std::string(spec) + "}",
                             "carbon.taobao.com/v1", "ServicePublisher")
          .value());
}

TEST(Book, a_pod_is_neither_in_nor_out_until_the_write_is_known_to_be_done) {
  const PodFacts serving = pod_with(Gate::serving, true);
  const PodFacts closed = pod_with(Gate::draining, true);
  EXPECT_EQ(standing_in(decide_one(serving, Claim::add, {})), Standing::changing);
  EXPECT_EQ(standing_in(decide_one(serving, Claim::add, true)), Standing::ready);
  EXPECT_EQ(standing_in(decide_one(closed, Claim::add, true)), Standing::changing);
  EXPECT_EQ(standing_in(decide_one(closed, Claim::add, {})), Standing::absent);
  EXPECT_TRUE(decide_one(closed, Claim::add, true).listings.empty());
}

TEST(Book, a_publisher_that_adds_nothing_keeps_only_what_serves_and_is_listed) {
  const PodFacts serving = pod_with(Gate::serving, true);
  EXPECT_EQ(decide_one(serving, Claim::keep, true).listings.size(), 1);
  EXPECT_TRUE(decide_one(serving, Claim::keep, {}).listings.empty());
  EXPECT_TRUE(decide_one(serving, Claim::none, true).listings.empty());
  EXPECT_TRUE(decide_one(pod_with(Gate::serving, false), Claim::keep, true).listings.empty());
}

TEST(Book, warm_up_runs_from_readiness_and_never_takes_back_a_pod_that_has_traffic) {
  const PodFacts pod = pod_with(Gate::serving, true);
  const Decision cold = decide_one(pod, Claim::add, false, 60s, noon + 59s);
  EXPECT_FALSE(cold.listings.at(0).ready);
  EXPECT_EQ(standing_in(cold), Standing::warming);
  ASSERT_TRUE(cold.next_warm);
  const Decision warm = decide_one(pod, Claim::add, false, 60s, cold.next_warm.value_or(noon));
  EXPECT_TRUE(warm.listings.at(0).ready);
  EXPECT_FALSE(warm.next_warm);
  EXPECT_TRUE(decide_one(pod, Claim::add, true, 60s, noon).listings.at(0).ready);
}

TEST(Book, an_old_sighting_proves_nothing_about_a_pod_that_may_have_served_since) {
  const auto seen = std::make_shared<PodFacts>(pod_with(Gate::draining, false));
  PodFacts later = *seen;
  EXPECT_TRUE(has_withdrawn({seen, Standing::absent}, later));
  EXPECT_FALSE(has_withdrawn({seen, Standing::changing}, later));
  later.version = 11;
  EXPECT_TRUE(has_withdrawn({seen, Standing::absent}, later));
  later.since += 1s;
  EXPECT_FALSE(has_withdrawn({seen, Standing::absent}, later));
}

TEST(Book, whoever_waited_for_an_edited_or_replaced_publisher_is_woken_though_no_pod_has_moved) {
  Book before{"first", 1, true};
  before.entries = decide_one(pod_with(Gate::draining, false), Claim::add, {}).entries;
  EXPECT_TRUE(pods_concerned(before, before).empty());
  EXPECT_EQ(pods_concerned(before, {"first", 2, true, before.entries}).size(), 1);
  EXPECT_EQ(pods_concerned(before, {"second", 1, true, before.entries}).size(), 1);
}

TEST(Publisher, a_spec_that_cannot_work_has_a_reason) {
  const auto reason = [](std::string_view spec) {
    return publisher_of(spec).problem.value_or(Problem()).reason;
  };
  EXPECT_EQ(reason(R"({"selector": {"a": "b"}, "serviceName": "s"})"), "");
  EXPECT_EQ(reason(R"({"selector": {"a": "b"}, "serviceName": "s", "registryType": "CM2"})"),
            "UnsupportedRegistry");
  EXPECT_EQ(reason(R"({"serviceName": "s"})"), "InvalidSelector");
  EXPECT_EQ(reason(R"({"selector": {"a b": "c"}, "serviceName": "s"})"), "InvalidSelector");
  EXPECT_EQ(reason(R"({"selector": {"a": "b"}, "serviceName": "a.b/c"})"), "InvalidServiceName");
}

TEST(Publisher, the_status_names_ignored_fields_but_never_their_values) {
  const Json status = publisher_status(
      publisher_of(R"({"registryConf": {"secret": "hunter2"}, "mirror": false})"), {}, noon);
  EXPECT_EQ(find_condition(status, "FieldsIgnored")["message"],
            "these fields are kept but not acted on: registryConf");
  EXPECT_EQ(status.dump().find("hunter2"), std::string::npos);
}

TEST(Departure, a_pod_that_has_served_is_closed_unpublished_and_drained_unless_its_node_is_lost) {
  using disruption::Departure;
  using disruption::departure_of;
  EXPECT_EQ(departure_of(pod_with(Gate::serving, true), false, false), Departure::close);
  EXPECT_EQ(departure_of(pod_with(Gate::updating, false), false, false), Departure::close);
  EXPECT_EQ(departure_of(pod_with(Gate::draining, true), false, false), Departure::unpublish);
  EXPECT_EQ(departure_of(pod_with(Gate::draining, false), true, false), Departure::unpublish);
  EXPECT_EQ(departure_of(pod_with(Gate::draining, false), false, false), Departure::drain);
  EXPECT_EQ(departure_of(pod_with(Gate::none, false), false, false), Departure::remove);
  EXPECT_EQ(departure_of(pod_with(Gate::serving, true), true, true), Departure::remove);

  PodFacts gateless = pod_with(Gate::none, true);
  gateless.gated = false;
  EXPECT_EQ(departure_of(gateless, false, false), Departure::close);
  gateless.gate = Gate::draining;
  EXPECT_EQ(departure_of(gateless, false, false), Departure::drain);
}

}  // namespace
}  // namespace keelson::rollout::publish
