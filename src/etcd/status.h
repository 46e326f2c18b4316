#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "observe.h"
#include "stored.h"

/// An EtcdCluster's status, as pure functions from the one before.
namespace keelson::etcd {

/// What a pass has to say beside what it saw.
struct Remarks {
  std::int64_t generation = 0;
  bool paused = false;
  std::string refusal;  ///< Why the object's spec is not the one in force.
  std::optional<plan::Hold> hold;
  std::optional<plan::Hold> trouble;  ///< What the operator tried and couldn't do.
  bool claims_behind = false;  ///< A write to one is to be tried again, such as for `Retain`.
  Json load_balancer;
};

[[nodiscard]] Json cluster_status(const Json& before, const Spec& spec, const Stored& stored,
                                  const Sighting& sighting, const Remarks& remarks);

/// For a cluster that couldn't be looked at, because of `why`. It keeps the record.
[[nodiscard]] Json unseen_status(const Json& before, const Remarks& remarks, const std::string& why,
                                 Time now);

}  // namespace keelson::etcd
