#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include <keelson/core/result.h>

namespace keelson::scheduler {

/// A server's version, as `Scheduler::version` gives it.
struct Version {
  std::int64_t major = 0;
  std::int64_t minor = 0;
  std::int64_t patch = 0;
  std::string suffix;  ///< `k3s1` of `v1.26.3+k3s1`, or of the image tag `v1.26.3-k3s1`.

  [[nodiscard]] static Result<Version> parse(std::string_view text);

  /// The suffix doesn't count: distributions put their own names there.
  friend std::weak_ordering operator<=>(const Version& a, const Version& b) {
    return std::tie(a.major, a.minor, a.patch) <=> std::tie(b.major, b.minor, b.patch);
  }
  friend bool operator==(const Version& a, const Version& b) { return std::is_eq(a <=> b); }
};

}  // namespace keelson::scheduler
