#include <algorithm>
#include <list>
#include <thread>

#include <keelson/cache/informer.h>

#include "dispatcher.h"
#include "intake.h"
#include "store.h"
#include "sync_state.h"
#include "watcher.h"

namespace keelson {

struct Informer::State {
  // What follows one namespace, or all.
  struct Feed {
    Feed(ListWatch source, std::string name, const CacheOptions& options, Clock& clock,
         detail::Intake::Lane& lane)
        : watcher(std::move(source), std::move(name), options, clock, lane, sync),
          thread([this](const std::stop_token& stop) { watcher.run(stop); }) {}

    detail::SyncState sync;
    detail::Watcher watcher;
    std::jthread thread;  // Last, so that it stops first.
  };

  State(Resource watched, const CacheOptions& options, const std::vector<std::string>& namespaces,
        const std::function<ListWatch(const std::string& ns)>& source_of)
      : resource(std::move(watched)),
        handler_backlog(options.handler_backlog),
        clock(options.clock != nullptr ? *options.clock : Clock::system()),
        intake(*store, options.transform, namespaces) {
    for (const std::string& ns : namespaces) {
      feeds.emplace_back(source_of(ns), resource.name(), options, clock, intake.lane(feeds.size()));
    }
  }

  Resource resource;
  std::size_t handler_backlog;
  Clock& clock;
  std::shared_ptr<detail::Store> store = std::make_shared<detail::Store>();
  detail::Intake intake;
  std::list<Feed> feeds;  // Last, so that they stop first.
};

Informer::Informer(const Client& client, const Resource& resource, const CacheOptions& options)
    : state_(std::make_unique<State>(resource, options,
                                     detail::watched_namespaces(resource, options),
                                     [&](const std::string& ns) {
                                       return list_watch(client, resource, ns,
                                                         {.label_selector = options.label_selector,
                                                          .field_selector = options.field_selector,
                                                          .page_size = options.page_size,
                                                          .metadata_only = options.metadata_only});
                                     })) {}

Informer::Informer(ListWatch source, Resource resource, const CacheOptions& options)
    : state_(std::make_unique<State>(std::move(resource), options, std::vector<std::string>(1),
                                     [&](const std::string&) { return std::move(source); })) {}

Informer::~Informer() = default;

const Resource& Informer::resource() const { return state_->resource; }

bool Informer::synced() const {
  return std::ranges::all_of(state_->feeds,
                             [](const State::Feed& feed) { return feed.sync.lists() > 0; });
}

Result<> Informer::wait_synced(std::stop_token stop, Duration timeout) const {
  const Instant deadline = state_->clock.after(timeout);
  for (State::Feed& feed : state_->feeds) {
    const Result<> outcome = feed.sync.wait(state_->clock, timeout, deadline, stop);
    if (!outcome) return fail(outcome.error().during("fill the cache of " + resource().name()));
  }
  return {};
}

std::optional<Error> Informer::last_error() const {
  for (const State::Feed& feed : state_->feeds) {
    if (auto error = feed.sync.last_error()) return error;
  }
  return std::nullopt;
}

std::string Informer::resource_version() const { return state_->store->resource_version(); }

std::string Informer::resource_version(std::string_view ns) const {
  return state_->intake.resource_version(ns);
}

std::size_t Informer::size() const { return state_->store->size(); }

bool Informer::contains(const Key& key) const { return state_->store->get(key) != nullptr; }

std::vector<Key> Informer::keys(const Query& query) const { return state_->store->keys(query); }

CacheStats Informer::stats() const {
  CacheStats stats = state_->store->stats();
  for (const State::Feed& feed : state_->feeds) {
    stats.lists += feed.sync.lists();
    stats.events += feed.sync.events();
    stats.failures += feed.sync.failures();
  }
  return stats;
}

Object Informer::get_object(const Key& key) const {
  detail::Packed packed = state_->store->get(key);
  return packed ? detail::unpack(std::move(packed)) : Object();
}

std::vector<Object> Informer::find_objects(const Query& query) const {
  std::vector<detail::Packed> found = state_->store->find(query);
  std::vector<Object> objects;
  objects.reserve(found.size());
  for (detail::Packed& packed : found) objects.push_back(detail::unpack(std::move(packed)));
  return objects;
}

Index Informer::index_objects(std::function<std::vector<std::string>(const Object&)> values) {
  return state_->store->add_index(std::move(values));
}

Subscription Informer::subscribe_objects(Handlers<> handlers) {
  auto queue = follow(handlers.added != nullptr);
  Subscription subscription;
  subscription.dispatcher_ = std::make_unique<detail::Dispatcher>(
      std::move(queue), std::move(handlers), state_->store, state_->clock);
  return subscription;
}

std::shared_ptr<detail::ChangeQueue> Informer::follow(bool replay) {
  auto queue = std::make_shared<detail::ChangeQueue>(state_->handler_backlog);
  state_->store->add_queue(queue, replay);
  return queue;
}

std::shared_ptr<detail::Store> Informer::store() const { return state_->store; }

namespace detail {

std::vector<std::string> watched_namespaces(const Resource& resource, const CacheOptions& options) {
  std::vector<std::string> names = options.namespaces;
  if (!options.ns.empty()) names.push_back(options.ns);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const bool all = !resource.namespaced || names.empty() || names.front().empty();
  return all ? std::vector<std::string>(1) : names;
}

ErasedProjection::ErasedProjection(std::shared_ptr<Store> store,
                                   std::function<Value(const Object&)> project)
    : store_(std::move(store)), slot_(store_->add_projection(std::move(project))) {}

ErasedProjection::Value ErasedProjection::get(const Key& key) const {
  return store_ ? store_->get_projected(slot_, key) : nullptr;
}

std::vector<ErasedProjection::Value> ErasedProjection::find(const Query& query) const {
  return store_ ? store_->find_projected(slot_, query) : std::vector<Value>();
}

}  // namespace detail
}  // namespace keelson
