#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <keelson/core/time.h>

#include "agent/holdings.h"

namespace keelson::edge::agent {

/// A patch that the API server has lately taken. A delivery that left the hub before must not
/// undo it, for the hub sends nothing to say what the kubelet wrote.
struct RecentWrite {
  ObjectId id;
  std::uint64_t origin_version = 0;
  std::string patch;
  Instant when;
};

struct Circumstances {
  std::span<const RecentWrite> recent_writes;  ///< Oldest first.
  bool kubelet_alive = false;
};

/// Adds a delivery to `transaction`, with what the kubelet has written laid over it.
[[nodiscard]] Result<> take_delivery(Transaction& transaction, const Delivery& delivery,
                                     const Circumstances& circumstances);

}  // namespace keelson::edge::agent
