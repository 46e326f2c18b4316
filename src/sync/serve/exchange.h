#pragma once

#include <span>
#include <string>

#include <keelson/net/http_server.h>

#include "view.h"

namespace keelson::sync::serve {

class LatestPosition;
using Segments = std::span<const std::string>;
using Answer = Result<net::ServerResponse>;

/// One admitted request. It lives until its response has been sent, a streamed one too.
struct Exchange {
  const net::ServerRequest& request;
  View view;
  Clock& clock;
  LatestPosition& latest;
  Time now = clock.wall();
  std::string at;            ///< From the path: the moment to show, as the user wrote it.
  bool show_cluster = true;  ///< Objects and rows say which cluster they are from.
  Words warnings;            ///< kubectl prints these.
};

[[nodiscard]] net::ServerResponse json_response(const Json& body);

/// The Status that an API server would send. What went wrong inside the store is only logged.
[[nodiscard]] Json status_of(const Error& error);

/// Whether a parameter is `true` or `1`.
[[nodiscard]] bool is_set(const net::ServerRequest& request, std::string_view name);

/// A parameter's value, which may not be negative, or `fallback` if it is empty.
[[nodiscard]] Result<std::int64_t> count_of(std::string_view name, std::string_view value,
                                            std::int64_t fallback = 0);

}  // namespace keelson::sync::serve
