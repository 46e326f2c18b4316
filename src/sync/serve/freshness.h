#pragma once

#include <optional>
#include <string>
#include <vector>

#include "view.h"

namespace keelson::sync::serve {

inline constexpr Duration stale_after = std::chrono::minutes(2);

/// How far one cluster's copy of some kinds can be trusted.
struct Freshness {
  std::string cluster;
  bool mirrored = false;        ///< It has at least one of the kinds.
  std::optional<Time> current;  ///< Nothing before this is missing. Absent: not yet copied whole.
  bool stale = false;
  std::string text;  ///< Such as `as of 2s ago`, with the reason if that is long ago.
};

/// For each cluster of the catalog, judged by the kind that lags most.
[[nodiscard]] std::vector<Freshness> freshness_of(const Catalog& catalog, const Words& kinds,
                                                  Time now);

/// Why an answer about the past may be wrong: gaps, and a mirror that is younger or has stopped.
[[nodiscard]] Result<Words> doubts_at(const View& view, const Words& kinds, Time at);

/// `pods of prod may have changed unseen from … to …: REASON`.
[[nodiscard]] std::string describe_gap(const Gap& gap);

}  // namespace keelson::sync::serve
