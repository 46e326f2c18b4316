#pragma once

#include <string>
#include <vector>

#include <keelson/core/json.h>

namespace keelson::etcd {

/// What becomes an Event.
struct News {
  std::string reason;
  std::string message;
  bool warning = false;
};

/// What a cluster's owner should hear of a change from one status to the next.
[[nodiscard]] std::vector<News> news_between(const Json& before, const Json& after);

}  // namespace keelson::etcd
