#include "routing.h"

#include <algorithm>

#include "directory.h"

namespace keelson::rollout {
namespace publish {

struct Snapshot {
  Directory& directory;
  Publishers publishers;
  std::map<std::string, Shared<Book>> all_books;
  /// For each of `publishers`. Null until it has been reconciled as it is now.
  std::vector<const Book*> books;

  // Until a publisher has a book, its slices speak for it, so that a restart changes no status.
  [[nodiscard]] bool slices_list(const Publisher& publisher, const PodFacts& pod) const {
    return std::ranges::any_of(directory.ours.listing(pod), [&](const Key& key) {
      const Shared<Slice> slice = directory.our_slices.get(key);
      return slice && slice->owner_uid == publisher.uid &&
             slice->shape.service == publisher.service;
    });
  }

  [[nodiscard]] bool is_pending(std::size_t index, const PodFacts& pod) const {
    const Publisher& publisher = *publishers.all[index];
    const Book* book = books[index];
    if (book == nullptr) return publisher.seems_to_add() && !slices_list(publisher, pod);
    const Book::Entry* entry = book->find(pod);
    return book->adds && (entry == nullptr || (entry->standing != Standing::ready &&
                                               entry->standing != Standing::unlistable));
  }

  [[nodiscard]] bool may_yet_list(std::size_t index, const PodFacts& pod) const {
    const Book::Entry* entry = books[index] == nullptr ? nullptr : books[index]->find(pod);
    return entry == nullptr || !has_withdrawn(*entry, pod);
  }

  // The first publisher that selects the pod and for which `holds` does.
  [[nodiscard]] std::string first(const PodFacts& pod,
                                  bool (Snapshot::*holds)(std::size_t, const PodFacts&)
                                      const) const {
    if (publishers.all.empty()) return {};
    const Shared<Selected> selected = directory.selection.of(pod, publishers);
    if (!selected) return "the ServicePublishers, which have yet to see the pod";
    for (const auto& [index, match] : selected->by) {
      if (match == Match::yes && !publishers.all[index]->terminating &&
          (this->*holds)(index, pod)) {
        return "ServicePublisher " + publishers.all[index]->key.name;
      }
    }
    return {};
  }

  [[nodiscard]] std::string slice_with(const PodFacts& pod) const {
    std::vector<Key> slices = directory.ours.listing(pod);
    // Kubernetes lists a ready pod that has no gate until it is deleted.
    if (slices.empty() && (pod.gated || !pod.ready)) slices = directory.stock.listing(pod);
    return slices.empty() ? "" : "EndpointSlice " + slices.front().name;
  }

  [[nodiscard]] std::string holder_of(const PodFacts& pod) const {
    if (pod.ip.empty() || (pod.gated && pod.gate == Gate::none)) return {};
    for (const auto& [name, book] : all_books) {
      const Book::Entry* entry = book->find(pod);
      if (entry != nullptr && entry->standing >= Standing::changing) {
        return "ServicePublisher " + name;
      }
    }
    const std::string slice = slice_with(pod);
    return slice.empty() ? first(pod, &Snapshot::may_yet_list) : slice;
  }
};

namespace {

std::string_view reason_for(const Book& book, Standing standing, const PodFacts& pod) {
  if (standing == Standing::ready) return "Published";
  if (standing == Standing::warming) return "WarmingUp";
  if (standing == Standing::unlistable) return "NoAddress";
  if (!pod.routable()) return "Unpublished";
  return book.adds ? "Publishing" : "PublisherIdle";
}

}  // namespace
}  // namespace publish

Route Routes::look_up(const PodFacts& pod) const {
  Route route;
  if (pod.routable()) {
    route.holder = snapshot_->first(pod, &publish::Snapshot::is_pending);
    route.pending = !route.holder.empty();
  } else {
    route.holder = snapshot_->holder_of(pod);
    route.routed = !route.holder.empty();
  }
  return route;
}

std::string Routes::withdrawing_from(const PodFacts& pod) const {
  return snapshot_ && pod.gate == Gate::offline ? snapshot_->slice_with(pod) : "";
}

Json Routes::service_conditions(const PodFacts& pod, const Json& before) const {
  using publish::Standing;
  if (!snapshot_ || snapshot_->publishers.all.empty()) return {};
  const auto selected = snapshot_->directory.selection.of(pod, snapshot_->publishers);
  if (!selected) return before;

  Json conditions;
  for (const auto& [index, match] : selected->by) {
    const publish::Publisher& publisher = *snapshot_->publishers.all[index];
    if (publisher.terminating) continue;
    const auto old = std::ranges::find_if(
        before.items(), [&](const Json& each) { return each["name"] == publisher.key.name; });
    const publish::Book* book = snapshot_->books[index];
    const publish::Book::Entry* entry = book == nullptr ? nullptr : book->find(pod);
    if (entry == nullptr) {
      if (old != before.items().end()) conditions.push_back(*old);
      continue;
    }
    if (match != publish::Match::yes && entry->standing == Standing::absent) continue;

    Json& condition = conditions.push_back(Json::object(
        {{"name", publisher.key.name},
         {"type", publisher.spec()["registryType"].string_or(publish::slice_registry_type)},
         {"serviceName", publisher.service},
         {"status", entry->standing == Standing::ready ? "True" : "False"},
         {"reason", publish::reason_for(*book, entry->standing, pod)}}));
    if (entry->standing == Standing::warming) condition["inWarmup"] = true;
    const bool same = old != before.items().end() && (*old)["status"] == condition.get("status") &&
                      (*old)["lastTransitionTime"].is_string();
    condition["lastTransitionTime"] =
        same ? (*old)["lastTransitionTime"] : Json(format_time(snapshot_->directory.clock.wall()));
  }
  return conditions;
}

Routing::Routing(Manager& manager, std::shared_ptr<const Feeds> feeds)
    : directory_(std::make_shared<publish::Directory>(manager, std::move(feeds))) {
  publish::add_publishing(manager, directory_);
  manager.add_task("routing", [directory = directory_](const std::stop_token& stop) -> Result<> {
    directory->follow_slices(stop);
    return {};
  });
}

Routes Routing::in(std::string_view ns) const {
  publish::Snapshot snapshot{*directory_, publish::Publishers(directory_->publishers.list(ns)),
                             directory_->books(ns)};
  if (snapshot.publishers.all.empty() && snapshot.all_books.empty() &&
      directory_->stock.slices.keys({ns, {}}).empty() &&
      directory_->ours.slices.keys({ns, {}}).empty()) {
    return {};
  }
  for (const auto& publisher : snapshot.publishers.all) {
    const auto book = snapshot.all_books.find(publisher->key.name);
    const bool current = book != snapshot.all_books.end() &&
                         book->second->publisher_uid == publisher->uid &&
                         book->second->generation == publisher->generation;
    snapshot.books.push_back(current ? book->second.get() : nullptr);
  }
  return Routes(std::make_shared<const publish::Snapshot>(std::move(snapshot)));
}

void Routing::on_change(std::function<void(const Key& pod)> changed) const {
  directory_->listeners.push_back(std::move(changed));
}

}  // namespace keelson::rollout
