#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "book.h"
#include "selection.h"
#include "slice_registry.h"

namespace keelson::rollout::publish {

/// EndpointSlices, by the pods that they send traffic to.
struct Targets {
  Targets(Manager& manager, std::string_view slice_manager);

  Cache<discovery::v1::EndpointSlice>& slices;
  Index by_pod;  ///< By UID.

  [[nodiscard]] std::vector<Key> listing(const PodFacts& pod) const {
    return slices.keys({by_pod, pod.uid});
  }
};

/// What the publishers write down, and the other controllers read. Thread-safe.
struct Directory {
  Directory(Manager& manager, std::shared_ptr<const Feeds> all_feeds);

  const Clock& clock;
  const std::shared_ptr<const Feeds> feeds;
  Cache<Object>& publisher_cache;
  const Projection<Publisher> publishers;
  Cache<core::v1::Service>& services;
  const Targets stock;  ///< Kept by Kubernetes' own controller.
  const Targets ours;
  const SliceFeed our_slices;
  Selection selection;
  /// Filled before the manager runs.
  std::vector<std::function<void(const Key&)>> listeners;

  /// By the publisher's name. One that was deleted has a book until its pods are withdrawn.
  [[nodiscard]] std::map<std::string, Shared<Book>> books(std::string_view ns) const;
  /// Replaces a publisher's book, or with null drops it, and tells of the pods that this concerns.
  void post(const Key& publisher, const Shared<Book>& book);

  void tell_of(const Key& pod) const;
  /// Tells of each pod that leaves a slice, until `stop` fires.
  void follow_slices(const std::stop_token& stop) const;

 private:
  mutable std::mutex mutex_;
  std::map<Key, Shared<Book>> books_;
};

/// Adds the ServicePublisher controller.
void add_publishing(Manager& manager, const std::shared_ptr<Directory>& directory);

}  // namespace keelson::rollout::publish
