#include "hub/parcel.h"

#include <algorithm>

#include <keelson/api/real_change.h>

namespace keelson::edge::hub {
namespace {

// The catalog hears of a change a moment after the cache.
constexpr Duration wait_for_catalog = std::chrono::milliseconds(20);
constexpr std::size_t removal_bytes = 64;

class Packer {
 public:
  Packer(const Catalog& catalog, Follower& follower, const Fetch& fetch, Room room, Instant now,
         Instant proven)
      : catalog_(catalog),
        follower_(follower),
        fetch_(fetch),
        room_(room),
        now_(now),
        proven_(proven) {}

  Parcel run() {
    walk([&](const Id& id, Digest held, Digest wanted) {
      if (id.kind == Kind::pod) {
        wanted ? put_pod(id, held) : remove(id);
      } else if (wanted && (held || !for_waiting_pods_.contains(id))) {
        put({id});
      }
    });
    // Until a pod has been replaced, the node may still need what the old one named.
    if (!pod_is_late_) {
      walk([&](const Id& id, Digest /*held*/, Digest wanted) {
        if (!wanted) remove(id);
      });
    }
    parcel_.delivery.in_step = follower_.owed.empty();
    return std::move(parcel_);
  }

 private:
  // `visit` may take any entries off the list.
  template <class Visit>
  void walk(const Visit& visit) {
    auto& owed = follower_.owed;
    for (auto at = owed.begin(); at != owed.end() && !parcel_.full;) {
      const auto [id, held] = *at;
      const Digest wanted = catalog_.wanted(follower_.audience, id);
      if (held == wanted) {
        owed.erase(at);
      } else if (parcel_.bytes >= room_.usual) {
        parcel_.full = true;
      } else {
        visit(id, held, wanted);
      }
      at = owed.upper_bound(id);
    }
  }

  void remove(const Id& id) {
    parcel_.delivery.removals.push_back(on_the_wire(id));
    parcel_.bytes += removal_bytes;
    follower_.owed.erase(id);
  }

  void put_pod(const Id& id, Digest held) {
    const Catalog::Entry& pod = *catalog_.find(id);
    std::vector<Id> group;
    bool missing = false;
    for (const Reference& reference : catalog_.references().needed_by_pod(pod.uid)) {
      const auto needed = id_of(reference);
      if (!needed) continue;
      const Catalog::Entry* entry = catalog_.find(*needed);
      missing = missing || entry == nullptr;
      const auto owed = follower_.owed.find(*needed);
      if (entry != nullptr && owed != follower_.owed.end() && owed->second != entry->digest) {
        group.push_back(*needed);
      }
    }
    group.push_back(id);
    if (const Instant due = pod.changed + wait_for_missing; missing && !held && now_ < due) {
      parcel_.retry = std::min(parcel_.retry, due);
    } else if (missing && pod.appeared > proven_) {
      parcel_.needs_proof = true;
      pod_is_late_ = pod_is_late_ || held;
    } else if (put(group)) {
      return;
    } else {
      // No withdrawal waits for room, which may take long.
      pod_is_late_ = pod_is_late_ || (held && !room_.strict);
    }
    for_waiting_pods_.insert(group.begin(), group.end());
  }

  // All or nothing, unless they are too large for any one parcel.
  bool put(const std::vector<Id>& group) {
    std::vector<Put> puts;
    std::size_t bytes = 0;
    for (const Id& id : group) {
      Object object = fetch_(id);
      const std::uint64_t digest = catalog_.find(id)->digest;
      if (!object || change_fingerprint(object) != digest) {
        parcel_.retry = std::min(parcel_.retry, now_ + wait_for_catalog);
        return false;
      }
      const std::size_t size = object.bytes().size();
      const bool first = parcel_.bytes == 0 && puts.empty();
      if (parcel_.bytes + bytes + size > room_.most && (room_.strict || !first)) {
        (room_.strict ? parcel_.passed_over : parcel_.full) = true;
        if (room_.strict || parcel_.bytes > 0) return false;
        break;
      }
      bytes += size;
      puts.push_back({on_the_wire(id), digest, std::move(object)});
    }
    for (std::size_t index = 0; index < puts.size(); ++index) {
      follower_.owed.erase(group[index]);
      parcel_.delivery.puts.push_back(std::move(puts[index]));
    }
    parcel_.bytes += bytes;
    return puts.size() == group.size();
  }

  const Catalog& catalog_;
  Follower& follower_;
  const Fetch& fetch_;
  Room room_;
  Instant now_;
  Instant proven_;
  Parcel parcel_;
  std::set<Id> for_waiting_pods_;  // They will come with their pods.
  bool pod_is_late_ = false;
};

}  // namespace

Parcel pack(const Catalog& catalog, Follower& follower, const Fetch& fetch, Room room, Instant now,
            Instant proven) {
  return Packer(catalog, follower, fetch, room, now, proven).run();
}

}  // namespace keelson::edge::hub
