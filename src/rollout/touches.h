#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>

namespace keelson::rollout {

/// Counts what has happened to each family of pods and workers, so that a pass can tell the shards
/// where nothing has. Families share counters, which only costs work. Thread-safe.
class Touches {
 public:
  /// Call it once the change can be read.
  void touch(std::string_view family) { ++counters_[slot_of(family)]; }
  /// Call it before reading.
  [[nodiscard]] std::uint64_t count(std::string_view family) const {
    return counters_[slot_of(family)];
  }

 private:
  static constexpr std::size_t slots = 16384;

  static std::size_t slot_of(std::string_view family) {
    return std::hash<std::string_view>()(family) % slots;
  }

  std::array<std::atomic<std::uint64_t>, slots> counters_{};
};

}  // namespace keelson::rollout
