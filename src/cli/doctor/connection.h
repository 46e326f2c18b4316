#pragma once

// What the way to the server says. All of it is pure.

#include <optional>
#include <string_view>

#include <keelson/client/config.h>
#include <keelson/core/time.h>

#include "finding.h"

namespace keelson::cli::doctor {

/// Why the first request failed.
[[nodiscard]] Finding judge_refusal(const Error& error);
/// For a connection that has worked.
[[nodiscard]] Finding judge_tls(const Config& config);

/// The `exp` of a JWT. Other tokens have none.
[[nodiscard]] std::optional<Time> token_expiry(std::string_view token);
/// `what` is such as `the token`.
[[nodiscard]] Finding judge_expiry(std::string_view what, Time expiry, Time now);

/// `version` is the server's `gitVersion`.
[[nodiscard]] Finding judge_version(std::string_view version);

[[nodiscard]] std::optional<Time> parse_http_date(std::string_view text);
/// The server's `Date` was made between `asked` and `answered`, on our clock.
[[nodiscard]] Finding judge_clock(Time server, Time asked, Time answered);

}  // namespace keelson::cli::doctor
