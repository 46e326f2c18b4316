#pragma once

#include "hub/api_call.h"
#include "hub/catalog.h"
#include "hub/watches.h"

namespace keelson::edge::hub {

/// Whether a node may make a call. This allows what a kubelet does to its own objects, and nothing
/// else, whatever the API server would allow the node.
///
/// It fails with `Code::forbidden`, or for a pod or an event with `Code::not_found`: a name that
/// has passed to another node's pod then tells the kubelet that its own is gone, and nothing more.
[[nodiscard]] Result<> check_access(const Catalog& catalog, const Scope& scope,
                                    const Audience& audience, const ApiCall& call);

/// Whether the node may see a successful answer, where only that says whose the object is.
[[nodiscard]] Result<> check_answer(const std::string& node, const ApiCall& call,
                                    std::string_view body);

[[nodiscard]] std::string user_of(const std::string& node);

}  // namespace keelson::edge::hub
