#include "schedule.h"

#include <algorithm>
#include <numeric>

namespace keelson::badday {
namespace {

// The standard's shuffle and distributions differ between libraries, and a seed must not.
std::vector<std::size_t> shuffled_indexes(std::size_t count, Random& random) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t left = count; left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
  return order;
}

Duration drawn_between(std::chrono::milliseconds least, std::chrono::milliseconds most,
                       Random& random) {
  const auto choices = static_cast<std::uint64_t>((most - least).count()) + 1;
  return least + std::chrono::milliseconds(random() % choices);
}

bool have_in_common(const Lines& these, const Lines& those) {
  return std::ranges::find_first_of(these, those) != these.end();
}

}  // namespace

std::vector<Slot> plan_faults(const std::vector<Fault>& faults, std::uint64_t seed,
                              Duration length) {
  using namespace std::chrono_literals;
  Random random(seed);
  std::vector<Slot> slots;
  Duration cursor{};
  for (bool first = true; !faults.empty(); first = false) {
    for (const std::size_t index : shuffled_indexes(faults.size(), random)) {
      const Fault& fault = faults[index];
      Slot slot{.fault = index, .blow = {.length = fault.shortest, .pick = random()}};
      slot.rest = first ? drawn_between(500ms, 1500ms, random) : drawn_between(1s, 10s, random);
      if (!first) {
        slot.blow.length = drawn_between(fault.shortest, fault.longest, random);
        slot.at = cursor;
      }
      for (std::size_t before = 0; before < slots.size(); ++before) {
        const Fault& other = faults[slots[before].fault];
        const bool apart = &other == &fault || have_in_common(fault.holds, other.holds) ||
                           (first && have_in_common(fault.avoids, other.holds)) ||
                           (before < faults.size() && have_in_common(fault.holds, other.avoids));
        if (!apart) continue;
        slot.after.push_back(before);
        slot.at = std::max(slot.at, slots[before].at + slots[before].blow.length);
      }
      slot.at += slot.rest;
      if (!first && slot.at + slot.blow.length > length) return slots;
      cursor = std::max(cursor, slot.at);
      slots.push_back(std::move(slot));
    }
  }
  return slots;
}

}  // namespace keelson::badday
