#pragma once

// What a publisher wants listed, and what it tells the rest of the controllers about each pod.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "registry.h"

namespace keelson::rollout::publish {

/// A pod that a publisher selects or lists.
struct Candidate {
  enum class Claim { none, keep, add };

  Shared<PodFacts> pod;
  Claim claim = Claim::none;
  std::chrono::seconds warmup{0};
  bool listable = true;
};

enum class Standing {
  absent,      ///< Not listed, and no write that would list it has been sent.
  unlistable,  ///< The same, for want of an address.
  changing,    ///< It may or may not be listed.
  warming,
  ready,
};

/// Immutable once others can see it.
struct Book {
  struct Entry {
    Shared<PodFacts> pod;  ///< The state of it that the publisher has acted on.
    Standing standing = Standing::absent;
  };

  std::string publisher_uid;
  std::int64_t generation = 0;
  bool adds = false;
  /// By the pod's UID, which the entry's `pod` holds.
  std::unordered_map<std::string_view, Entry> entries;

  [[nodiscard]] const Entry* find(const PodFacts& pod) const;
};

struct Decision {
  std::vector<Listing> listings;
  /// As things stand until `listings` is written.
  std::unordered_map<std::string_view, Book::Entry> entries;
  std::optional<Time> next_warm;  ///< When the next warm-up ends.
};

Decision decide(const std::vector<Candidate>& candidates, const Contents& contents, Time now);

/// Whether the publisher has seen that the pod must stay out, and so won't list it from an earlier
/// state of it. A change that leaves the pod as closed as it was needs no second look.
bool has_withdrawn(const Book::Entry& entry, const PodFacts& pod);

/// The pods about which an answer may change when one book takes the other's place.
std::vector<Key> pods_concerned(const Book& before, const Book& after);

}  // namespace keelson::rollout::publish
