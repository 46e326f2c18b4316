#pragma once

#include <optional>
#include <string>
#include <vector>

#include <keelson/net/certificates.h>
#include <keelson/runtime/webhooks.h>

namespace keelson::detail {

/// A serving certificate and an authority that signed nothing else. The authority's key is
/// discarded, so it can't leak.
struct Issue {
  std::string authority;
  std::string certificate;
  std::string key;
  std::vector<std::string> hosts;

  friend bool operator==(const Issue&, const Issue&) = default;
};

/// What the Secret holds. An authority goes from `next` to `current` to `previous`, and is trusted
/// in all three places.
struct Rotation {
  std::optional<Issue> current;
  std::optional<Issue> next;
  std::string previous;

  /// Reads a Secret's `data`, and leaves out what is damaged.
  [[nodiscard]] static Rotation from_data(const Json& data);
  /// Writes into a Secret's `data`.
  void store_in(Json& data) const;
  [[nodiscard]] std::string bundle() const;

  friend bool operator==(const Rotation&, const Rotation&) = default;
};

/// What the Secret should hold, given that it holds `stored`. The result has a `current`.
/// `published_for` is how long every configuration has had the bundle of `stored`, and `serving` is
/// what this replica last saw in the Secret.
[[nodiscard]] Result<Rotation> rotate(Rotation stored, const Rotation& serving,
                                      Duration published_for, const IssuedCertificates& options,
                                      Time now);

}  // namespace keelson::detail
