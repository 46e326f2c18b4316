#pragma once

#include <stop_token>

#include <keelson/client/client.h>

namespace keelson {

/// Sends one request as another user, over the connections of `client`: for a proxy that serves
/// too many users to have a client for each. Thread-safe.
///
/// The server's answer is returned as it came, whatever its status, and only a refusal of our own
/// expired credential is retried. Fails with `Code::invalid` if `user` has no name, or if `client`
/// already impersonates someone.
[[nodiscard]] Result<net::Response> request_as(const Client& client, const Impersonation& user,
                                               const RawRequest& request,
                                               const std::stop_token& stop = {});

}  // namespace keelson
