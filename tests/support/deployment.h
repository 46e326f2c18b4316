#pragma once

#include <string>

#include <keelson/core/json.h>

#include "support/capacity_ledger.h"

namespace keelson::test {

/// `2` or `"20%"`, as a manifest has it.
inline Json to_json(Budget budget) {
  return budget.is_percent ? Json(std::to_string(budget.value) + "%") : Json(budget.value);
}

/// One shard as a plain Deployment, whose pods have the label `shard`.
inline Json shard_deployment(const std::string& shard, int size, const std::string& image,
                             const Promise& promise) {
  Json deployment = Json::object({{"apiVersion", "apps/v1"}, {"kind", "Deployment"}});
  deployment["metadata"]["name"] = shard;
  Json& spec = deployment["spec"];
  spec["replicas"] = size;
  spec["selector"]["matchLabels"]["shard"] = shard;
  spec["strategy"]["rollingUpdate"] =
      Json::object({{"maxUnavailable", to_json(promise.max_unavailable)},
                    {"maxSurge", to_json(promise.max_surge)}});
  spec["template"]["metadata"]["labels"]["shard"] = shard;
  spec["template"]["spec"]["containers"][0] = Json::object({{"name", "main"}, {"image", image}});
  return deployment;
}

}  // namespace keelson::test
