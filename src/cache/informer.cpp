#include <thread>

#include <keelson/cache/informer.h>

#include "dispatcher.h"
#include "store.h"
#include "sync_state.h"
#include "watcher.h"

namespace keelson {

struct Informer::State {
  State(ListWatch source, Resource watched, const CacheOptions& options)
      : resource(std::move(watched)),
        handler_backlog(options.handler_backlog),
        clock(options.clock != nullptr ? *options.clock : Clock::system()),
        watcher(std::move(source), resource.name(), options, clock, *store, sync),
        thread([this](const std::stop_token& stop) { watcher.run(stop); }) {}

  Resource resource;
  std::size_t handler_backlog;
  Clock& clock;
  std::shared_ptr<detail::Store> store = std::make_shared<detail::Store>();
  detail::SyncState sync;
  detail::Watcher watcher;
  std::jthread thread;  // Last, so that it stops first.
};

Informer::Informer(const Client& client, const Resource& resource, const CacheOptions& options)
    : Informer(list_watch(client, resource, options.ns,
                          {.label_selector = options.label_selector,
                           .field_selector = options.field_selector,
                           .page_size = options.page_size}),
               resource, options) {}

Informer::Informer(ListWatch source, Resource resource, const CacheOptions& options)
    : state_(std::make_unique<State>(std::move(source), std::move(resource), options)) {}

Informer::~Informer() = default;

const Resource& Informer::resource() const { return state_->resource; }

bool Informer::synced() const { return state_->sync.lists() > 0; }

Result<> Informer::wait_synced(std::stop_token stop, Duration timeout) const {
  const Result<> outcome = state_->sync.wait(state_->clock, timeout, stop);
  if (!outcome) return fail(outcome.error().during("fill the cache of " + resource().name()));
  return {};
}

std::optional<Error> Informer::last_error() const { return state_->sync.last_error(); }

std::string Informer::resource_version() const { return state_->store->resource_version(); }

std::size_t Informer::size() const { return state_->store->size(); }

bool Informer::contains(const Key& key) const { return state_->store->get(key) != nullptr; }

std::vector<Key> Informer::keys(const Query& query) const { return state_->store->keys(query); }

CacheStats Informer::stats() const {
  CacheStats stats = state_->store->stats();
  stats.lists = state_->sync.lists();
  stats.events = state_->sync.events();
  stats.failures = state_->sync.failures();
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
  auto queue = std::make_shared<detail::ChangeQueue>(state_->handler_backlog);
  state_->store->add_queue(queue, handlers.added != nullptr);
  Subscription subscription;
  subscription.dispatcher_ =
      std::make_unique<detail::Dispatcher>(std::move(queue), std::move(handlers));
  return subscription;
}

std::shared_ptr<detail::Store> Informer::store() const { return state_->store; }

namespace detail {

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
