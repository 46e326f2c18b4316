#pragma once

#include <string>
#include <vector>

#include "edge_trial.h"

namespace keelson::bench {

inline constexpr int pods_on_each_node = 10;
inline constexpr int pods_on_the_large_node = 100;

/// Fills the cluster with `nodes` nodes and a large one after them. Each pod is pod.json: it uses
/// its app's config map and secret, `kube-root-ca.crt`, and five Services by its environment. The
/// first `sharing` nodes have a pod of one app.
[[nodiscard]] Result<> populate(EdgeStage& stage, const EdgeSettings& settings);

[[nodiscard]] std::string edge_node_name(int number);
[[nodiscard]] Key shared_config_map();

}  // namespace keelson::bench
