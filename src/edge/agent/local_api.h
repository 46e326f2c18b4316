#pragma once

#include "agent/agent.h"
#include "agent/event_backlog.h"
#include "agent/kinds.h"
#include "agent/lease.h"
#include "agent/tokens.h"
#include "agent/watches.h"

namespace keelson::edge::agent {

/// Decides who answers each request: the store, a backlog, or the API server.
struct LocalApi {
  Holdings& holdings;
  Watches& watches;
  Upstream& upstream;
  Tokens& tokens;
  EventBacklog& events;
  Lease& lease;

  /// If it fails, it has not answered.
  [[nodiscard]] Result<> handle(const net::ServerRequest& request,
                                const std::shared_ptr<net::Reply>& reply, Caller caller) const;

 private:
  [[nodiscard]] Result<> require_complete(bool cluster_network) const;
  [[nodiscard]] Result<> read(const Exchange& exchange, const Kind& kind) const;
  [[nodiscard]] Result<> write(const Exchange& exchange) const;
  [[nodiscard]] Result<> forward(const Exchange& exchange) const;
  [[nodiscard]] Result<> poll_signing_request(const Exchange& exchange) const;
};

}  // namespace keelson::edge::agent
