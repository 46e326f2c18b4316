#pragma once

#include <memory>

#include "knowledge.h"
#include "registry.h"
#include "slices.h"

namespace keelson::rollout::publish {

using SliceFeed = Feed<discovery::v1::EndpointSlice, Slice>;

/// Where a pod is reached through a Service: once for each address family that they share.
std::vector<std::pair<Shape, Endpoint>> endpoints_of(const core::v1::Pod& pod,
                                                     const core::v1::Service& service);

/// Publishes in EndpointSlices of the Service `serviceName`. The arguments must outlive it.
std::unique_ptr<Registry> make_slice_registry(const Client& client, const Feeds& feeds,
                                              const SliceFeed& slices,
                                              const Cache<core::v1::Service>& services);

}  // namespace keelson::rollout::publish
