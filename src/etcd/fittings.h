#pragma once

#include <keelson/client/client.h>

#include "observe.h"

/// What follows from the spec alone and disturbs no member. Each writes only where it differs, and
/// goes on after a failure.
namespace keelson::etcd {

[[nodiscard]] const Resource& service_resource();
[[nodiscard]] const Resource& budget_resource();

/// Keeps both Services and the disruption budget, and sets `load_balancer` from the client
/// Service's status.
[[nodiscard]] Result<> keep_services(const Client& client, const Spec& spec, int voters,
                                     Json& load_balancer);

/// Grows the claims, and has the cluster own them if they are to go with it.
[[nodiscard]] Result<> keep_claims(const Client& client, const Spec& spec,
                                   const Holdings& holdings);

}  // namespace keelson::etcd
