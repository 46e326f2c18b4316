#pragma once

#include <chrono>
#include <cstddef>
#include <functional>

#include "hub/catalog.h"
#include "link/messages.h"

namespace keelson::edge::hub {

/// Gives an object as the cache has it, which may be ahead of the catalog. Empty if it is gone.
using Fetch = std::function<Object(const Id&)>;

/// Each kind has its own watch, so a pod may be heard of before an object that was made just before
/// it. A new pod that names one which isn't there waits this long for it.
inline constexpr Duration wait_for_missing = std::chrono::milliseconds(250);

struct Room {
  std::size_t usual = 0;  ///< A parcel is closed once it has this many bytes.
  /// A pod and what it needs go together up to this. Past it, the pod follows in a later parcel.
  std::size_t most = 0;
  bool strict = false;  ///< Whether what doesn't fit in `most` is passed over instead.
};

struct Parcel {
  Delivery delivery;  ///< Without its sequence.
  std::size_t bytes = 0;
  bool full = false;         ///< More could have gone, but for the room.
  bool passed_over = false;  ///< Something needs more than a strict room.
  bool needs_proof = false;  ///< A pod names something that is missing, perhaps only in this hub.
  Instant retry = Instant::max();  ///< When something that was held back may be ready.
};

/// Takes the next transaction off what a node is owed. After each one, every pod that the node
/// holds has all that it needs and that exists. The catalog has all that existed at `proven`.
[[nodiscard]] Parcel pack(const Catalog& catalog, Follower& follower, const Fetch& fetch, Room room,
                          Instant now, Instant proven = Instant::max());

}  // namespace keelson::edge::hub
