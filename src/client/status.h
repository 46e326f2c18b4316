#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>
#include <keelson/net/http_client.h>

namespace keelson::detail {

/// The error in a `Status` object, JSON or enveloped protobuf. If `body` is something else, such
/// as a proxy's page, the error is made from `http_status` and an excerpt.
Error error_from_status(int http_status, std::string_view body);

/// The texts of `Warning: 299 - "text"` headers, safe for a terminal.
std::vector<std::string> parse_warnings(const net::Headers& headers);

}  // namespace keelson::detail
