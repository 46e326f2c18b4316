#pragma once

// Series that go when their objects do. A summary of prometheus-cpp takes over 12 KB, and a group
// of 1,000 shards has about 15,000 of them.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <keelson/core/time.h>

namespace keelson::rollout::telemetry {

/// The count and sum of all values, and the latest of them for quantiles.
class Summary {
 public:
  static constexpr std::size_t window_size = 128;
  static constexpr std::chrono::minutes window_age{10};

  void observe(double value, Instant now);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] double sum() const { return sum_; }
  /// Ascending.
  [[nodiscard]] std::vector<float> recent(Instant now) const;

 private:
  struct Sample {
    float value;
    std::uint32_t second;
  };

  std::uint64_t count_ = 0;
  double sum_ = 0;
  std::vector<Sample> samples_;
};

/// What is exported for one kind of observation. Its texts must be constants.
struct Family {
  std::string_view summary;  ///< The summary's name. Empty: there is none.
  std::string_view counter;  ///< That of a counter of the observations. Empty: there is none.
  std::string_view subject;  ///< For the help: `creations of pods`.

  auto operator<=>(const Family&) const = default;
};

/// `name="value"`, escaped, and with `unknown` for an empty value. It is put after a comma unless
/// `labels` is empty.
void append_label(std::string& labels, std::string_view name, std::string_view value);
void append_header(std::string& text, std::string_view name, std::string_view type,
                   std::string_view help);

/// Thread-safe. A series' labels are those of its scope, which name an object, and some more.
class SeriesTable {
 public:
  using Scopes = std::set<std::string, std::less<>>;

  /// `live` gives the scopes that are still wanted. It is called with the table locked.
  explicit SeriesTable(std::function<Scopes()> live) : live_(std::move(live)) {}

  void observe(const Family& family, const std::string& scope, std::string_view more_labels,
               double value, Instant now);

  /// In Prometheus' text format.
  void append_to(std::string& text, Instant now);

 private:
  struct Series {
    Family family;
    std::string more_labels;
    Summary summary;
  };

  void sweep();

  std::function<Scopes()> live_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::vector<Series>> scopes_;
  std::size_t sweep_at_ = 0;
};

}  // namespace keelson::rollout::telemetry
