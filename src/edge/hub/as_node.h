#pragma once

#include <stop_token>
#include <string>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

/// What a hub does at the API server in a node's name.
namespace keelson::edge::hub {

/// Any status is a success.
[[nodiscard]] Result<net::Response> request_as_node(const Client& client, const std::string& node,
                                                    const RawRequest& request,
                                                    const std::stop_token& stop);

/// Writes the Lease of `node`, a Node object, as its kubelet would. Creates it if it is missing.
[[nodiscard]] Result<> renew_lease(const Client& client, const Object& node, int seconds, Time at,
                                   const std::stop_token& stop);

}  // namespace keelson::edge::hub
