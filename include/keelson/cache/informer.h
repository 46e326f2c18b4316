#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/cache/list_watch.h>
#include <keelson/cache/transform.h>
#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>
#include <keelson/core/selector.h>

namespace keelson {

struct CacheOptions {
  std::string ns;  ///< Empty, and no `namespaces` either: all.
  /// Further ones. Each has a watch and a thread of its own, and needs permission only there.
  std::vector<std::string> namespaces;
  std::string label_selector;
  std::string field_selector;
  /// Receive and keep only metadata. Objects keep their kind, and all else reads as absent.
  bool metadata_only = false;
  Transform transform;
  /// Try a streaming list before a paged one.
  bool streaming_list = true;
  std::int64_t page_size = 500;
  /// How many events a handler may fall behind before those of one object are merged.
  std::size_t handler_backlog = 16384;
  Backoff backoff;
  Clock* clock = nullptr;  ///< Null: the system's.
};

struct CacheStats {
  std::size_t objects = 0;
  std::size_t bases = 0;         ///< Whole copies that the deltas refer to.
  std::size_t object_bytes = 0;  ///< What the objects would take unpacked.
  std::size_t stored_bytes = 0;  ///< What deltas, bases and label sets take, without bookkeeping.
  std::uint64_t lists = 0;       ///< Completed, streaming ones included.
  std::uint64_t events = 0;      ///< Received from watches, after a list.
  std::uint64_t failures = 0;    ///< Of lists and watches.
};

/// What to call as objects come, change and go. Any may be left empty.
template <class T = Object>
struct Handlers {
  std::function<void(const T& object)> added;
  std::function<void(const T& before, const T& after)> updated;
  /// With the object's final state or, if the deletion was only noticed later, its last known one.
  std::function<void(const T& object)> deleted;
  /// If positive, `updated(object, object)` is also called for every object at this interval. That
  /// reads the cache and not the server, and waits for handlers that lag.
  Duration resync{};
};

namespace detail {
class Store;
class Dispatcher;
class ChangeQueue;
class ErasedStream;
}  // namespace detail

/// Keeps handlers in place, and owns the thread that runs them. Once it is destroyed they aren't
/// running and won't run again, so a handler must not destroy its own subscription. It may outlive
/// its cache.
class Subscription {
 public:
  Subscription();
  Subscription(Subscription&& other) noexcept;
  Subscription& operator=(Subscription&& other) noexcept;
  ~Subscription();

  /// Waits until the handlers have dealt with all that the store showed when this was called. After
  /// `wait_synced`, that includes the first list. False if stopped.
  bool wait_caught_up(std::stop_token stop = {}) const;

  /// The number of changes that wait for the handlers.
  [[nodiscard]] std::size_t backlog() const;

 private:
  friend class Informer;

  std::unique_ptr<detail::Dispatcher> dispatcher_;
};

/// Names an index. Cheap to copy, and valid only with the cache that made it.
class Index {
 public:
  Index() = default;

 private:
  friend class detail::Store;
  Index(const detail::Store* store, std::size_t slot) : store_(store), slot_(slot) {}

  const detail::Store* store_ = nullptr;
  std::size_t slot_ = 0;
};

/// Which of a cache's objects to read. Answering one expands no object.
class Query {
 public:
  /// All of them.
  Query() = default;
  /// Those in `ns` (empty: any) whose labels match.
  Query(std::string_view ns, Selector selector) : ns_(ns), selector_(std::move(selector)) {}
  /// Those that `index` files under `value`.
  Query(Index index, std::string_view value) : index_(index), value_(value) {}

 private:
  friend class detail::Store;

  std::string ns_;
  Selector selector_;
  std::optional<Index> index_;
  std::string value_;
};

namespace detail {

/// A Projection, without its type.
class ErasedProjection {
 public:
  using Value = std::shared_ptr<const void>;

  ErasedProjection() = default;
  ErasedProjection(std::shared_ptr<Store> store, std::function<Value(const Object&)> project);

  [[nodiscard]] Value get(const Key& key) const;
  [[nodiscard]] std::vector<Value> find(const Query& query) const;

 private:
  std::shared_ptr<Store> store_;
  std::size_t slot_ = 0;
};

/// Sorted and distinct. One empty name stands for all.
[[nodiscard]] std::vector<std::string> watched_namespaces(const Resource& resource,
                                                          const CacheOptions& options);

}  // namespace detail

/// The part of `Cache<T>` that doesn't depend on `T`: a thread that lists and watches one kind,
/// and the store that it fills. It runs from construction to destruction, and retries whatever
/// fails. Thread-safe.
class Informer {
 public:
  Informer(const Client& client, const Resource& resource, const CacheOptions& options);
  /// `source` does its own selecting, so the namespaces, selectors and `metadata_only` of `options`
  /// aren't used.
  Informer(ListWatch source, Resource resource, const CacheOptions& options);
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;
  virtual ~Informer();

  [[nodiscard]] const Resource& resource() const;

  /// Whether a first list of each namespace has been stored to its end. It never turns false again.
  [[nodiscard]] bool synced() const;

  /// Waits until synced(). It fails early on a refusal that waiting is unlikely to cure, such as
  /// missing permission, a kind that the server doesn't have, or a bad selector; a further call
  /// waits for the next attempt. A timeout's message holds last_error().
  [[nodiscard]] Result<> wait_synced(std::stop_token stop = {},
                                     Duration timeout = std::chrono::minutes(2)) const;

  /// Why the latest list or watch failed, until one makes progress again. Failures are logged too.
  [[nodiscard]] std::optional<Error> last_error() const;

  /// That of the latest list, event or bookmark that the store reflects. With several namespaces,
  /// the lowest of theirs, so a quiet one holds it back until its next bookmark. Empty until
  /// synced.
  [[nodiscard]] std::string resource_version() const;
  /// The same for the objects of one namespace, which no other holds back.
  [[nodiscard]] std::string resource_version(std::string_view ns) const;

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool contains(const Key& key) const;
  /// Sorted.
  [[nodiscard]] std::vector<Key> keys(const Query& query = {}) const;
  /// Takes time in proportion to size().
  [[nodiscard]] CacheStats stats() const;

  // What Cache<T> offers with types.

  [[nodiscard]] Object get_object(const Key& key) const;
  [[nodiscard]] std::vector<Object> find_objects(const Query& query) const;
  [[nodiscard]] Index index_objects(std::function<std::vector<std::string>(const Object&)> values);
  [[nodiscard]] Subscription subscribe_objects(Handlers<> handlers);

 protected:
  [[nodiscard]] std::shared_ptr<detail::Store> store() const;

 private:
  friend class detail::ErasedStream;
  struct State;

  [[nodiscard]] std::shared_ptr<detail::ChangeQueue> follow(bool replay);

  std::unique_ptr<State> state_;
};

}  // namespace keelson
