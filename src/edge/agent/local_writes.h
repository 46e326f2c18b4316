#pragma once

#include "agent/exchange.h"
#include "agent/holdings.h"

/// The kubelet's writes that are committed and answered here, online or not, and sent on later.
namespace keelson::edge::agent {

/// A PATCH of a pod's or the node's status, or a PATCH or PUT of the CSINode. It must be visible.
[[nodiscard]] Result<> edit_locally(Holdings& holdings, const Exchange& exchange);

/// A POST of the CSINode, without which a kubelet exits.
[[nodiscard]] Result<> create_locally(Holdings& holdings, const Exchange& exchange);

/// The DELETE with which a kubelet says that a pod has ended.
[[nodiscard]] Result<> delete_locally(Holdings& holdings, const Exchange& exchange);

}  // namespace keelson::edge::agent
