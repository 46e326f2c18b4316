#pragma once

// The finalizers of groups and sets, and the reads and writes that a teardown is made of.

#include <stop_token>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/runtime/controller.h>

#include "facts.h"

namespace keelson::rollout::disruption {

// kube-sharding's, which nobody else is left to remove.
inline constexpr std::string_view inherited_finalizer = "smoothDeletion";
inline constexpr std::string_view inherited_pod_finalizer = "protection-delete.pod.c2/service";

bool holds(const Document& object, std::string_view finalizer);

/// Whether it is being deleted along with what it owns, and waits for us.
bool needs_teardown(const Document& object);

/// Adds our finalizer to an object that lives, and releases one that is being deleted.
Result<Next> settle_finalizers(const Client& client, const Resource& resource,
                               const Document* object, const std::stop_token& stop);

/// The metadata of what has the owner's name in that label, from the server.
Result<List<>> list_labelled(const Client& client, const Resource& resource, std::string_view label,
                             const Document& owner, const std::stop_token& stop);
/// Those of them that it controls.
Result<std::vector<Object>> list_owned(const Client& client, const Resource& resource,
                                       std::string_view label, const Document& owner,
                                       const std::stop_token& stop);

/// It is no error if an object has changed or gone, which brings another reconcile by itself.
Result<> send_unless_outdated(const Client& client, const std::vector<Write>& all,
                              const std::stop_token& stop);

}  // namespace keelson::rollout::disruption
