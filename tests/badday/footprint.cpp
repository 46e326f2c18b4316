#include "footprint.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <span>

#include <fmt/format.h>

#include "support/proc_status.h"

namespace keelson::badday {
namespace {

struct Measure {
  std::int64_t Footprint::* field;
  const char* unit;
  std::int64_t percent;  // It may grow by that much, and by one of the next two.
  std::int64_t strict_slack;
  std::int64_t loose_slack;
};

constexpr std::array<Measure, 3> measures{{{&Footprint::memory, "KiB of memory", 10, 1024, 65536},
                                           {&Footprint::descriptors, "descriptors", 0, 4, 100},
                                           {&Footprint::threads, "threads", 0, 4, 100}}};

std::int64_t percentile_of(std::span<const Footprint> samples, const Measure& measure,
                           std::size_t percent) {
  std::vector<std::int64_t> values;
  for (const Footprint& sample : samples) values.push_back(sample.*measure.field);
  std::ranges::sort(values);
  return values[(values.size() - 1) * percent / 100];
}

}  // namespace

std::optional<Footprint> footprint_of(int pid) {
  Footprint found{.memory = test::proc_status(pid, "RssAnon").value_or(0),
                  .threads = test::proc_status(pid, "Threads").value_or(0)};
  std::error_code gone;
  std::filesystem::directory_iterator each(fmt::format("/proc/{}/fd", pid), gone);
  for (; !gone && each != end(each); each.increment(gone)) ++found.descriptors;
  if (gone || found.memory == 0) return std::nullopt;
  return found;
}

Growth growth_of(const std::vector<Footprint>& samples) {
  const std::span all(samples);
  Growth growth;
  for (const Measure& measure : measures) {
    growth.early.*measure.field = percentile_of(all.first(all.size() / 3), measure, 100);
    growth.late.*measure.field = percentile_of(all.last(all.size() / 3), measure, 90);
  }
  return growth;
}

Lines leaks_in(const Growth& growth, bool strict) {
  Lines leaks;
  for (const Measure& measure : measures) {
    const std::int64_t early = growth.early.*measure.field;
    const std::int64_t late = growth.late.*measure.field;
    const std::int64_t slack = strict ? measure.strict_slack : measure.loose_slack;
    if (late <= early + early * measure.percent / 100 + slack) continue;
    leaks.push_back(fmt::format("grew from {} to {} {}", early, late, measure.unit));
  }
  return leaks;
}

}  // namespace keelson::badday
