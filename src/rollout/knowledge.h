#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/rollout/kinds.h>
#include <keelson/runtime/manager.h>

#include "facts.h"
#include "feed.h"
#include "touches.h"

namespace keelson::rollout {

/// The caches that both controllers read.
struct Feeds {
  explicit Feeds(Manager& manager);

  Feed<Object, Document> groups;
  Feed<Object, Document> sets;
  Feed<Object, WorkerFacts> workers;
  Feed<core::v1::Pod, PodFacts> pods;
  Feed<apps::v1::ControllerRevision, RevisionFacts> revisions;
  Feed<core::v1::PersistentVolumeClaim, ClaimFacts> claims;
  Cache<core::v1::Node>& nodes;
  Index troubled_nodes;  ///< They are filed under `unreachable` and `cordoned`.
  Index long_set_names;  ///< By the `label_value` of a name that is too long for a label.
  mutable Touches touches;

  /// The set that has this `set_label`, or null.
  [[nodiscard]] Shared<Document> labelled_set(std::string_view ns, std::string_view label) const;
  /// The group or lone set that plans for the set of that name or label.
  [[nodiscard]] Target root_of(const Key& set) const;
};

/// The state of one group or lone set, its root, as far as this process can tell. Caches lag, so it
/// adds the answers to our own writes, and reads past the caches before it builds on the writes of
/// another process. Not thread-safe.
class Knowledge {
 public:
  Knowledge(const Feeds& feeds, Target target) : feeds_(&feeds), target_(std::move(target)) {}

  /// Null if it is gone.
  Shared<Document> root();
  std::vector<Shared<Document>> sets();
  std::vector<Shared<RevisionFacts>> revisions(const Document& root);
  std::vector<Shared<WorkerFacts>> workers(std::string_view set);
  std::vector<Shared<PodFacts>> pods(std::string_view set);
  std::vector<Shared<ClaimFacts>> claims(std::string_view set);

  /// Whether all effects of the ledger with that sequence number are known.
  [[nodiscard]] bool covers(std::int64_t sequence) const { return sequence_ == sequence; }
  /// Reads everything from the server, so that the current ledger is covered.
  Result<> refresh(const Client& client, std::stop_token stop);
  /// After a write that may or may not have happened.
  void doubt() { sequence_.reset(); }

  /// Takes in an object that the server sent in answer to a write.
  void note(const Object& object);
  /// The same for our own write of the ledger.
  void note_ledger(const Object& root);
  void note_gone(Shared<Document> set) { sets_.note_gone(std::move(set)); }
  void note_gone(Shared<WorkerFacts> worker);
  void note_gone(Shared<RevisionFacts> revision) { revisions_.note_gone(std::move(revision)); }

  /// Has the next pass read that family's shard again.
  void touch(std::string_view family) const { feeds_->touches.touch(family); }

  /// A write has shown that this state is past. An event is on its way, so don't try again.
  void note_outdated(const Stamp& stamp) { outdated_[stamp.uid] = stamp.version; }
  [[nodiscard]] bool is_outdated(const Stamp& stamp) const;

 private:
  const Feeds* feeds_;
  Target target_;
  Shared<Document> root_;
  Overlay<Document> sets_;
  Overlay<RevisionFacts> revisions_;
  Overlay<WorkerFacts> workers_;
  Overlay<PodFacts> pods_;
  Overlay<ClaimFacts> claims_;
  std::map<std::string, std::uint64_t> outdated_;
  std::optional<std::int64_t> sequence_;
};

}  // namespace keelson::rollout
