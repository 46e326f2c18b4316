#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "agent/store.h"
#include "link/messages.h"

namespace keelson::edge::agent {

/// What the API server has yet to hear about an object.
struct Unsent {
  bool creation = false;
  Json touched;  ///< See edits.h.
  bool deletion = false;

  [[nodiscard]] bool any() const { return creation || !touched.empty() || deletion; }
};

/// All that is kept in memory about an object. Its body stays in the store.
struct Entry {
  std::string uid;
  std::uint64_t digest = 0;          ///< The hub's.
  std::uint64_t origin_version = 0;  ///< The API server's resource version, as delivered.
  std::uint64_t version = 0;         ///< Ours, which local clients see.
  std::uint64_t first_version = 0;
  bool hidden = false;  ///< The kubelet has deleted it, and no hub has withdrawn it yet.
  Unsent unsent;
  std::vector<std::string> local_pods;  ///< Of an EndpointSlice: its pods on this node.
};

/// What the store says about itself.
struct Standing {
  std::uint64_t version = 0;
  std::uint64_t last_removal = 0;  ///< A watch can't resume from before it.
  std::optional<Time> synced;      ///< Nothing: it has never been complete.
  bool cluster_network = false;    ///< Whether it then had what kube-proxy and DNS need.
};

/// A change as local clients see it. An empty body means that there is no such object.
struct Change {
  ObjectId id;
  std::uint64_t version = 0;
  std::string before;
  std::string after;
};

class Observer {
 public:
  virtual ~Observer() = default;
  [[nodiscard]] virtual bool cares_about(const ObjectId& id) const = 0;
  /// After the commit, in the order of versions.
  virtual void changed(const Change& change) = 0;
};

/// The objects in a store. Every change goes through a Transaction.
class Holdings {
 public:
  using Index = std::map<ObjectId, Entry>;
  using Range = std::ranges::subrange<Index::const_iterator>;

  explicit Holdings(Store& store) : store_(store) {}

  /// A new store counts its versions from `now`, and so past those of any that it replaces.
  [[nodiscard]] Result<> load(const std::string& node, Time now);
  void observe(Observer& observer) { observer_ = &observer; }

  [[nodiscard]] const std::string& node() const { return node_; }
  [[nodiscard]] const Standing& standing() const { return standing_; }
  [[nodiscard]] const Index& index() const { return index_; }
  [[nodiscard]] const std::set<ObjectId>& with_unsent() const { return with_unsent_; }

  /// Null if there is none. These last until the next commit.
  [[nodiscard]] const Entry* entry(const ObjectId& id) const;
  [[nodiscard]] const Entry* visible(const ObjectId& id) const;
  /// An empty `ns` means all. Hidden ones are included.
  [[nodiscard]] Range of(const std::string& resource, const std::string& ns = {}) const;

  /// Of an object that has an entry.
  [[nodiscard]] Result<std::string> body(const ObjectId& id) const;
  [[nodiscard]] Result<Json> object(const ObjectId& id) const;

 private:
  friend class Transaction;
  void set(const ObjectId& id, std::optional<Entry> entry);

  Store& store_;
  Observer* observer_ = nullptr;
  std::string node_;
  Standing standing_;
  Index index_;
  std::set<ObjectId> with_unsent_;
};

/// Changes that take effect together or not at all. Its own reads see them. One at a time.
class Transaction {
 public:
  explicit Transaction(Holdings& holdings) : holdings_(holdings), standing_(holdings.standing_) {}

  [[nodiscard]] const Holdings& before() const { return holdings_; }
  [[nodiscard]] const Entry* entry(const ObjectId& id) const;
  [[nodiscard]] Result<Json> object(const ObjectId& id) const;
  [[nodiscard]] std::vector<ObjectId> changed(const std::string& resource) const;

  /// Gives it a new version.
  void put(const ObjectId& id, Entry entry, Json object);
  /// Changes only what is left to send, which local clients don't see.
  [[nodiscard]] Result<> set_unsent(const ObjectId& id, Unsent unsent);
  void remove(const ObjectId& id);
  void mark_synced(Time now, bool cluster_network);

  [[nodiscard]] Result<> commit(Durability durability);

 private:
  struct Edit {
    std::optional<Entry> entry;
    std::string body;
    std::uint64_t version = 0;  ///< 0: local clients see no change.
  };

  [[nodiscard]] Result<std::vector<Change>> visible_changes();

  Holdings& holdings_;
  Standing standing_;
  std::map<ObjectId, Edit> edits_;
};

/// `metadata.resourceVersion` as a number, or 0.
[[nodiscard]] std::uint64_t version_of(const Json& object);

}  // namespace keelson::edge::agent
