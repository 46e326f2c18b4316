#pragma once

#include <keelson/core/json.h>

#include "agent/holdings.h"

namespace keelson::edge::agent {

/// Makes the EndpointSlices that `transaction` affects say of this node's pods what the kubelet
/// last said: their addresses, and whether they are ready. The cluster's own word on them is old
/// while the link is down, and a pod may have come back with another's address.
[[nodiscard]] Result<> correct_endpoints(Transaction& transaction);

}  // namespace keelson::edge::agent
