#pragma once

#include <cstdint>
#include <string>

#include <keelson/net/http.h>

namespace keelson::scheduler {

/// A server as people write it: perhaps without a scheme, or with a `/` at its end. A `port` other
/// than 0 replaces its own. The `target` is a prefix for paths, and so may be empty.
[[nodiscard]] inline Result<net::Url> server_url(std::string text, std::string_view scheme,
                                                 std::uint16_t port) {
  if (text.find("://") == std::string::npos) text = std::string(scheme) + "://" + text;
  net::Url url = KEELSON_TRY(net::Url::parse(text));
  if (port != 0) url.port = port;
  while (url.target.ends_with('/')) url.target.pop_back();
  return url;
}

}  // namespace keelson::scheduler
