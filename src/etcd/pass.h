#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <keelson/etcd/controller.h>
#include <keelson/net/http_client.h>

#include "errand.h"
#include "gauges.h"
#include "pki/keeper.h"
#include "plan/planner.h"
#include "refusals.h"
#include "rpc/client.h"
#include "unanswered.h"

namespace keelson::etcd {

/// What all passes share.
struct Workshop {
  Manager& manager;
  Cache<>& clusters;
  Options options;
  EventRecorder events;
  ClusterGauges gauges;
};

/// What one cluster's passes keep to save work. No member's safety rests on it.
struct Memory {
  std::string uid;
  std::optional<pki::State> keys;
  std::optional<rpc::Client> etcd;
  std::optional<net::HttpClient> http;
  std::string fitted;  ///< What the Services and the budget were last checked against.
  Instant fitted_at;
  Instant last_progress;
  std::optional<plan::Hold> failed_step;
  Refusals refusals;
  Unanswered unanswered;
  std::unique_ptr<Errand> errand;
};

/// Observes the cluster, decides, stores the decision and acts on it. `cluster` must be fresh from
/// the server. `fittings` changes whenever its Services or its budget do.
[[nodiscard]] Result<Next> run_pass(Workshop& workshop, Memory& memory, const Object& cluster,
                                    const std::string& fittings, const std::stop_token& stop);

}  // namespace keelson::etcd
