#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include <keelson/client/client.h>

namespace keelson {

/// Where an informer's objects come from: a server, or a stand-in that injects faults or replays
/// traffic. Both functions run on the informer's thread and must return soon after `stop` fires.
struct ListWatch {
  using EachItem = std::function<void(const Object&)>;
  using EachEvent = std::function<void(const WatchEvent<>&)>;

  /// Hands over every object, and returns the resource version to watch from.
  std::function<Result<std::string>(const EachItem& each, std::stop_token stop)> list;

  /// Hands over the events of one watch request. Succeeds if the server ends it in good order.
  /// A bookmark with an empty handle says only that the server has accepted the request.
  std::function<Result<>(const WatchOptions& options, const EachEvent& each, std::stop_token stop)>
      watch;
};

/// Lists and watches on the server. `which` gives the selectors, the page size, the version for a
/// list that is the first read, and `metadata_only`, with which objects keep the kind of
/// `resource`.
[[nodiscard]] ListWatch list_watch(const Client& client, const Resource& resource,
                                   const std::string& ns, const ListOptions& which);

}  // namespace keelson
