#pragma once

#include <map>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::bench {

/// A Prometheus histogram, summed over its labels.
struct Buckets {
  std::map<double, double> at_most;  ///< How many observations are within each bound.

  [[nodiscard]] double count() const { return at_most.empty() ? 0 : at_most.rbegin()->second; }
  /// The least bound that holds that share of the observations.
  [[nodiscard]] double bound_of(double share) const;
  [[nodiscard]] double share_within(double bound) const;
  [[nodiscard]] Buckets since(const Buckets& earlier) const;
};

/// Empty if `url` serves no histogram of that name.
Result<Buckets> scrape_histogram(const std::string& url, std::string_view name);

}  // namespace keelson::bench
