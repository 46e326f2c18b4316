#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include "footprint.h"
#include "schedule.h"
#include "sync_history.h"

namespace keelson::badday::parts_test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::vector<Fault> faults{{"restart", {"api"}, {}, 8s, 25s},
                                {"throttle", {"api"}, {}, 4s, 25s},
                                {"kill", {"run"}, {"api"}, 15s, 30s},
                                {"cut", {"link"}, {}, 5s, 60s}};

bool overlap(const Slot& one, const Slot& other) {
  return one.at < other.at + other.blow.length && other.at < one.at + one.blow.length;
}

std::vector<Duration> starts(std::uint64_t seed) {
  std::vector<Duration> times;
  for (const Slot& slot : plan_faults(faults, seed, 30min)) times.push_back(slot.at);
  return times;
}

TEST(Schedule, a_seed_gives_one_plan_and_another_seed_another) {
  EXPECT_EQ(starts(7), starts(7));
  EXPECT_NE(starts(7), starts(8));
}

TEST(Schedule, the_shortest_day_has_each_fault_once) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    std::vector<std::size_t> struck;
    for (const Slot& slot : plan_faults(faults, seed, {})) struck.push_back(slot.fault);
    EXPECT_THAT(struck, testing::UnorderedElementsAre(0, 1, 2, 3));
  }
}

TEST(Schedule, a_long_day_is_filled_and_faults_overlap_only_where_they_may) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const std::vector<Slot> slots = plan_faults(faults, seed, 30min);
    EXPECT_THAT(slots.back().at, testing::AllOf(testing::Gt(27min), testing::Lt(30min)));
    int kills_in_outages = 0;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      for (const Slot& other : slots) {
        if (&other == &slots[i] || !overlap(slots[i], other)) continue;
        EXPECT_NE(faults[slots[i].fault].holds, faults[other.fault].holds);
        if (slots[i].fault != 2 || other.fault > 1) continue;
        EXPECT_GE(i, faults.size()) << "the first kill avoids them";
        ++kills_in_outages;
      }
    }
    EXPECT_GT(kills_in_outages, 0);
  }
}

// Half an hour of a process that leads and stands by in turn.
Lines leaks_with(const std::function<void(Footprint&, int)>& change) {
  std::vector<Footprint> samples;
  for (int second = 0; second < 1800; ++second) {
    samples.push_back(second / 100 % 2 == 0 ? Footprint{6000, 12, 10} : Footprint{9000, 20, 30});
    change(samples.back(), second);
  }
  return leaks_in(growth_of(samples), true);
}

TEST(Footprint, a_slow_leak_is_caught_and_a_late_spike_is_not) {
  EXPECT_THAT(leaks_with([](Footprint& f, int at) { f.memory *= at / 20 == 80 ? 3 : 1; }),
              IsEmpty());
  EXPECT_THAT(leaks_with([](Footprint& f, int at) { f.memory += 3L * at; }),
              ElementsAre(HasSubstr("memory")));
  EXPECT_THAT(leaks_with([](Footprint& f, int at) { f.descriptors += at / 180; }),
              ElementsAre(HasSubstr("descriptors")));
  EXPECT_THAT(leaks_with([](Footprint& f, int at) { f.threads += at / 180; }),
              ElementsAre(HasSubstr("threads")));
}

TEST(Footprint, shows_what_a_process_takes) {
  const Footprint before = footprint_of(::getpid()).value();
  const std::vector<char> taken(std::size_t{64} << 20, 'x');
  const int descriptor = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  const Footprint after = footprint_of(::getpid()).value();
  ::close(descriptor);
  EXPECT_EQ(after.descriptors, before.descriptors + 1);
  EXPECT_GT(after.memory, before.memory + 32'000);
  EXPECT_FALSE(footprint_of(0));
}

// An object is made, changed twice and deleted, at the seconds and revisions 1 to 4.
Verdict verdict_on(const std::vector<std::int64_t>& told, std::vector<mirroring::Gap> gaps = {}) {
  mirroring::History history{.gaps = std::move(gaps)};
  for (const int at : {1, 2, 3, 4}) {
    history.happened.push_back({{"u", at, at == 4}, Time(at * 1s), Time(at * 1s + 100ms)});
  }
  for (const std::int64_t at : told) history.told.push_back({"u", at, at == 4});
  Verdict verdict;
  mirroring::judge_history("pods", history, verdict);
  return verdict;
}

TEST(SyncHistory, a_change_may_be_missing_only_within_a_gap) {
  EXPECT_THAT(verdict_on({1, 2, 3, 4}).breaches, IsEmpty());
  EXPECT_THAT(verdict_on({1, 3, 4}, {{Time(1500ms), Time(2500ms)}}).breaches, IsEmpty());
  EXPECT_THAT(verdict_on({1, 3, 4}).breaches, ElementsAre(HasSubstr("no gap")));
  EXPECT_THAT(verdict_on({1, 4}, {{Time(2500ms), Time(3500ms)}}).breaches,
              ElementsAre(HasSubstr("revision 2")));
  EXPECT_THAT(verdict_on({1, 2, 3}).pending, ElementsAre(HasSubstr("deletion")));
}

TEST(SyncHistory, nothing_may_be_repeated_reordered_or_invented) {
  EXPECT_THAT(verdict_on({1, 2, 2, 3, 4}).breaches, ElementsAre(HasSubstr("repeats")));
  EXPECT_THAT(verdict_on({1, 3, 2, 4}).breaches, ElementsAre(HasSubstr("out of order")));
  EXPECT_THAT(verdict_on({1, 2, 3, 9, 4}).breaches, ElementsAre(HasSubstr("invents")));
}

}  // namespace
}  // namespace keelson::badday::parts_test
