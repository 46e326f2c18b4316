#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <keelson/cache/informer.h>

namespace keelson {

/// A small value for each object of a cache, computed once for each event. Reading it expands
/// nothing. Cheap to copy and thread-safe; it may outlive its cache, and then no longer changes.
template <class P>
class Projection {
 public:
  Projection() = default;
  explicit Projection(detail::ErasedProjection erased) : erased_(std::move(erased)) {}

  /// Null if there is no such object.
  [[nodiscard]] std::shared_ptr<const P> get(const Key& key) const {
    return std::static_pointer_cast<const P>(erased_.get(key));
  }

  // Each of these is one snapshot, in the order of the keys.

  [[nodiscard]] std::vector<std::shared_ptr<const P>> list(std::string_view ns = {},
                                                           Selector selector = {}) const {
    return find({ns, std::move(selector)});
  }
  [[nodiscard]] std::vector<std::shared_ptr<const P>> by_index(Index index,
                                                               std::string_view value) const {
    return find({index, value});
  }

 private:
  [[nodiscard]] std::vector<std::shared_ptr<const P>> find(const Query& query) const {
    auto found = erased_.find(query);
    std::vector<std::shared_ptr<const P>> typed;
    typed.reserve(found.size());
    for (auto& value : found) typed.push_back(std::static_pointer_cast<const P>(std::move(value)));
    return typed;
  }

  detail::ErasedProjection erased_;
};

/// A local copy of all objects of one kind, which a watch keeps up to date. `T` is a generated
/// kind, or Object for any kind. It starts when it is constructed. Thread-safe.
///
///     keelson::Cache<keelson::core::v1::Pod> pods(client);
///     KEELSON_TRY(pods.wait_synced());
///     if (const auto pod = pods.get({"default", "web-0"})) use(pod.spec().node_name());
///
/// An event changes the objects, the indexes and the projections in one step, and only then
/// reaches the handlers. The copy lags behind the server, your own writes included.
template <class T = Object>
class Cache : public Informer {
 public:
  using Informer::Informer;
  explicit Cache(const Client& client, const CacheOptions& options = {})
      : Informer(client, T::resource(), options) {}
  Cache(const Client& client, const Resource& resource) : Informer(client, resource, {}) {}

  /// An owning handle, which later events don't change. Empty if there is no such object.
  [[nodiscard]] T get(const Key& key) const { return T(get_object(key)); }

  // Each of these is one snapshot, in the order of the keys. Only what matches is expanded.

  [[nodiscard]] std::vector<T> list(std::string_view ns = {}, Selector selector = {}) const {
    return find({ns, std::move(selector)});
  }
  [[nodiscard]] std::vector<T> by_index(Index index, std::string_view value) const {
    return find({index, value});
  }

  // Indexes and projections can be added at any time, and cover what is there already. They stay
  // as long as the cache, and so must whatever their functions refer to. The functions run one at
  // a time and hold up the watch: keep them pure and quick. If one throws, that is logged, and the
  // object is missing from that index or projection.

  /// Files each object under the values that `values` gives for it.
  [[nodiscard]] Index add_index(std::function<std::vector<std::string>(const T&)> values) {
    return index_objects(
        [values = std::move(values)](const Object& object) { return values(T(object)); });
  }

  /// Keeps `function(object)` for each object. The value must own its data: the object that it
  /// was made from doesn't last.
  template <class F, class P = std::decay_t<std::invoke_result_t<const F&, const T&>>>
  [[nodiscard]] Projection<P> project(F function) {
    return Projection<P>({store(), [function = std::move(function)](const Object& object) {
                            return std::make_shared<const P>(std::invoke(function, T(object)));
                          }});
  }

  /// Calls `added` for what is there already, then a handler for each change, in order, on a
  /// thread of the subscription's own. A name that comes back with a new UID is `deleted`, then
  /// `added`. An exception is logged and the event dropped.
  ///
  /// Slow handlers never hold up the watch. Past `CacheOptions::handler_backlog` they get only the
  /// net change of each object, and nothing of one that came and went.
  [[nodiscard]] Subscription subscribe(Handlers<T> handlers) {
    Handlers<> untyped{.resync = handlers.resync};
    if (handlers.added) {
      untyped.added = [f = std::move(handlers.added)](const Object& object) { f(T(object)); };
    }
    if (handlers.updated) {
      untyped.updated = [f = std::move(handlers.updated)](
                            const Object& before, const Object& after) { f(T(before), T(after)); };
    }
    if (handlers.deleted) {
      untyped.deleted = [f = std::move(handlers.deleted)](const Object& object) { f(T(object)); };
    }
    return subscribe_objects(std::move(untyped));
  }

 private:
  [[nodiscard]] std::vector<T> find(const Query& query) const {
    std::vector<Object> found = find_objects(query);
    std::vector<T> typed;
    typed.reserve(found.size());
    for (Object& object : found) typed.emplace_back(std::move(object));
    return typed;
  }
};

}  // namespace keelson
