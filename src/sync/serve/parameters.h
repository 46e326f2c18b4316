#pragma once

#include "exchange.h"

namespace keelson::sync::serve {

inline constexpr std::size_t max_page_objects = 5000;

/// What a list or a watch asks for.
struct Search {
  Query query;
  bool paged = false;  ///< Otherwise `query.limit` is only how many to read at a time.
  bool with_continue = true;
  bool through_ancestors = false;
  Time began;  ///< What `10m` is counted from, on every page.

  [[nodiscard]] std::string continue_token(const Page& page) const;
};

/// Adds Kubernetes' parameters, and Clusterpedia's parameters and search labels, to what the path
/// says. It narrows the exchange's view to the clusters named, and warns of doubtful data.
[[nodiscard]] Result<Search> read_search(Exchange& exchange, Filter from_path);

}  // namespace keelson::sync::serve
