#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace keelson::etcd {

/// A release of etcd. All zeros means that it isn't known.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  /// Reads `3.5.21`, and passes over a suffix such as `-rc.1`.
  [[nodiscard]] static std::optional<Version> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  explicit operator bool() const { return major != 0; }
  friend auto operator<=>(const Version&, const Version&) = default;
};

/// Why members that run versions from `oldest` to `newest` can't be rolled to `wanted`, or nothing.
[[nodiscard]] std::string upgrade_obstacle(Version oldest, Version newest, Version wanted,
                                           bool logs_in);

}  // namespace keelson::etcd
