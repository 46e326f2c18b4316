#pragma once

#include <functional>

#include "agent/agent.h"
#include "agent/settings.h"

namespace keelson::edge::agent {

/// Serves `agent` to those who show one of the tokens in `settings`. `status` gives the body of
/// `status_path`, on the server's thread.
[[nodiscard]] Result<net::Http2Server> open_local_port(const Settings& settings, const Agent& agent,
                                                       std::function<Json()> status);

}  // namespace keelson::edge::agent
