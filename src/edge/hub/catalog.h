#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/cache/references.h>
#include <keelson/core/time.h>

#include "hub/kinds.h"

namespace keelson::edge::hub {

/// Stands for an object's content. Nothing: the object isn't there.
using Digest = std::optional<std::uint64_t>;

struct Audience {
  std::string node;
  bool cluster_network = false;
};

/// A connected node. It holds just what the catalog wants it to, except for what is in `owed`, so
/// one that is in step costs no memory for its objects.
struct Follower {
  Audience audience;
  std::map<Id, Digest>
      owed;  ///< With what the node has, or will have once all that was sent is in.
};

/// Who may have what: a few facts about each object, and no content. Not thread-safe.
class Catalog {
 public:
  struct Entry {
    std::uint64_t digest = 0;
    std::string node;  ///< Of a pod or a volume attachment.
    std::string uid;   ///< Of a pod.
    /// A pod that has the Services of its namespace in its environment, or a Service that would be.
    bool service_links = false;
    Instant changed;
    Instant appeared = changed;  ///< Under this UID and on this node.
  };

  /// `wake` is told of each follower that comes to be owed something.
  explicit Catalog(std::function<void(const std::string& node)> wake = {});

  /// Needs no catalog, and so no lock.
  [[nodiscard]] static Entry describe(Kind kind, const Object& object, Instant now);

  /// Whether it has really changed.
  bool put(Kind kind, const Object& object, Entry entry);
  void remove(const Id& id);

  /// Works out the difference from what the node holds, and keeps it up to date until `unfollow`.
  /// Kinds that only a newer hub knows are left alone.
  Follower& follow(Audience audience, const std::vector<Holding>& held);
  void unfollow(const std::string& node);
  /// Strikes off what the node turns out to hold already.
  void prune(Follower& follower) const;

  /// Whether the node may have an object of that name, if there is one.
  [[nodiscard]] bool entitled(const Audience& audience, const Id& id) const;
  /// What the node should hold under that name.
  [[nodiscard]] Digest wanted(const Audience& audience, const Id& id) const;

  /// Null if there is no such object. It lasts until the next change.
  [[nodiscard]] const Entry* find(const Id& id) const;
  [[nodiscard]] const ReferenceIndex& references() const { return references_; }
  [[nodiscard]] std::vector<Key> pods_on(const std::string& node) const;
  [[nodiscard]] std::vector<std::string> occupied_nodes() const;

 private:
  using Entries = std::map<Id, Entry>;
  struct Place {
    std::set<const Entries::value_type*> residents;
    std::map<std::string, int> linked;  // Pods with service links, by namespace.
  };

  void each_candidate(const Audience& audience, const std::function<void(const Id&)>& visit) const;
  void each_in(Kind kind, const std::string& ns, const std::function<void(const Id&)>& visit) const;

  // These note what followers hold, and so come before the change.
  void touch(Follower& follower, const Id& id);
  void touch(const std::string& node, const Id& id);
  void touch_audience(const Id& id);

  void move_in(const Entries::value_type& resident);
  void move_out(const Entries::value_type& resident);
  void touch_services(const std::string& node, const std::string& ns);
  void apply(const ReferenceIndex::Changes& changes);

  std::function<void(const std::string&)> wake_;
  Entries entries_;
  ReferenceIndex references_;
  std::map<std::string, Place> places_;
  std::map<std::string, Follower> followers_;
};

}  // namespace keelson::edge::hub
