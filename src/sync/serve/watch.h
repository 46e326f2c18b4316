#pragma once

#include <mutex>

#include "listing.h"

namespace keelson::sync::serve {

/// Lets any number of idle watches cost the store one question in each `interval`. Thread-safe.
class LatestPosition {
 public:
  static constexpr Duration interval = std::chrono::milliseconds(20);

  explicit LatestPosition(Reader& reader) : reader_(reader) {}
  [[nodiscard]] Result<Position> get();

 private:
  Reader& reader_;
  std::mutex mutex_;
  Instant asked_;
  Result<Position> answer_;
};

inline constexpr std::chrono::seconds max_watch_time = std::chrono::minutes(30);

[[nodiscard]] Answer answer_watch(Exchange& exchange, const Kind& kind, const Search& search,
                                  const Presenter& presenter);

}  // namespace keelson::sync::serve
