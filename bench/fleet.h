#pragma once

#include <stop_token>

#include <keelson/client/client.h>

namespace keelson::bench {

inline constexpr int standard_fleet_size = 20'000;

/// Creates `pods` running pods from pod.json: 20 namespaces, 25 pods an app, 40 pods a node. Each
/// is created as by a ReplicaSet and given its status as by a kubelet, so that the server records
/// `managedFields` for both. Owners and nodes don't exist, so no garbage collector may be running.
Result<> load_fleet(const Client& client, int pods, const std::stop_token& stop);

}  // namespace keelson::bench
