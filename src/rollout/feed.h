#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include <keelson/cache/cache.h>

#include "facts.h"

namespace keelson::rollout {

template <class Facts>
using Shared = std::shared_ptr<const Facts>;

/// What one group's reconciles know of a kind ahead of its cache: the answers to their own writes
/// and lists. An entry goes as soon as the cache has caught up with it.
template <class Facts>
class Overlay {
 public:
  void note(Facts facts) { put(std::make_shared<const Facts>(std::move(facts)), false); }
  void note_gone(Shared<Facts> facts) { put(std::move(facts), true); }

  /// What was noted of the family is all of it that existed at that resource version.
  void note_complete(const std::string& family, std::uint64_t version) {
    families_[family].complete_at = version;
  }

  /// `cached` must have been read after the cache had reached `cache_version`. Sorted by name.
  std::vector<Shared<Facts>> over(std::vector<Shared<Facts>> cached, const std::string& family,
                                  std::uint64_t cache_version) {
    const auto found = families_.find(family);
    if (found == families_.end()) return cached;
    const std::uint64_t complete_at = found->second.complete_at;
    const bool behind = cache_version < complete_at;
    if (behind) std::erase_if(cached, [&](const auto& of) { return of->version <= complete_at; });

    auto& entries = found->second.entries;
    for (auto& entry : entries) entry.second.cached = false;
    for (Shared<Facts>& facts : cached) {
      const auto entry = entries.find(facts->uid);
      if (entry == entries.end()) continue;
      entry->second.cached = true;
      if (entry->second.gone) {
        facts = nullptr;
      } else if (entry->second.facts->version > facts->version) {
        facts = entry->second.facts;
      }
    }
    std::erase(cached, nullptr);
    std::erase_if(entries, [&](const auto& item) {
      const Entry& entry = item.second;
      return !behind && cache_version >= entry.facts->version && !(entry.gone && entry.cached);
    });
    for (const auto& [uid, entry] : entries) {
      if (!entry.cached && !entry.gone) cached.push_back(entry.facts);
    }
    if (!behind && entries.empty()) families_.erase(found);
    const auto name = [](const Shared<Facts>& facts) -> const std::string& {
      return facts->key.name;
    };
    if (!std::ranges::is_sorted(cached, {}, name)) std::ranges::sort(cached, {}, name);
    return cached;
  }

 private:
  struct Entry {
    Shared<Facts> facts;
    bool gone = false;
    bool cached = false;
  };

  struct Family {
    std::unordered_map<std::string, Entry> entries;  ///< By UID.
    std::uint64_t complete_at = 0;
  };

  void put(Shared<Facts> facts, bool gone) {
    Entry& entry = families_[facts->family].entries[facts->uid];
    // Answers may overtake each other.
    if (!gone && entry.facts && (entry.gone || entry.facts->version > facts->version)) return;
    entry = {std::move(facts), gone};
  }

  std::map<std::string, Family> families_;
};

/// A cache, with the facts of each object filed by family. Thread-safe.
template <class T, class Facts>
class Feed {
 public:
  Feed(Cache<T>& cache, std::string (*family_of_object)(const Object&))
      : cache_(cache),
        facts_(cache.project([](const T& object) { return Facts::of(object); })),
        families_(cache.add_index([family_of_object](const T& object) {
          return std::vector<std::string>{family_of_object(object)};
        })) {}

  [[nodiscard]] Cache<T>& cache() const { return cache_; }
  [[nodiscard]] Shared<Facts> get(const Key& key) const { return facts_.get(key); }

  [[nodiscard]] std::vector<Shared<Facts>> list(std::string_view ns, Selector selector = {}) const {
    return facts_.list(ns, std::move(selector));
  }
  [[nodiscard]] std::vector<Shared<Facts>> family(const std::string& name) const {
    return facts_.by_index(families_, name);
  }
  std::vector<Shared<Facts>> family(std::string_view ns, const std::string& name,
                                    Overlay<Facts>& overlay) const {
    const std::uint64_t reached = version_number(cache_.resource_version(ns));
    return overlay.over(family(name), name, reached);
  }

 private:
  Cache<T>& cache_;
  Projection<Facts> facts_;
  Index families_;
};

}  // namespace keelson::rollout
