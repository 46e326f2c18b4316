#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <keelson/cache/cache.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson {

class Manager;
class WorkQueue;

/// When to reconcile a key again, should nothing change before then. A reconcile that fails or
/// throws is retried instead, after a delay that doubles from 5 ms to 1,000 s.
class Next {
 public:
  [[nodiscard]] static Next done() { return {}; }
  [[nodiscard]] static Next after(Duration delay) {
    Next next;
    next.delay_ = delay;
    return next;
  }

  [[nodiscard]] std::optional<Duration> delay() const { return delay_; }

 private:
  std::optional<Duration> delay_;
};

/// Whether a change is worth a reconcile. `before` is empty for a new object, and `after` for a
/// deleted one.
template <class T = Object>
using Predicate = std::type_identity_t<std::function<bool(const T& before, const T& after)>>;

/// The keys that an object concerns.
template <class T = Object>
using KeysOf = std::type_identity_t<std::function<std::vector<Key>(const T& object)>>;

/// A predicate that passes over changes of status and metadata. It needs a kind that counts
/// generations, which a ConfigMap, for one, doesn't.
[[nodiscard]] bool generation_changed(const Object& before, const Object& after);

/// Feeds a controller with keys from outside the cluster. Cheap to copy and thread-safe, and it may
/// outlive the manager. Keys wait until the controller runs.
class Controller {
 public:
  void enqueue(const Key& key) const;
  void enqueue_after(const Key& key, Duration delay) const;

 private:
  friend class ControllerBuilder;
  explicit Controller(std::shared_ptr<WorkQueue> queue) : queue_(std::move(queue)) {}

  std::shared_ptr<WorkQueue> queue_;
};

namespace detail {
struct ControllerSpec;
}

/// Says what wakes a controller. Get one from `Manager::controller`, and end with `run`.
///
/// Without an argument, a kind means `manager.cache<T>()`. If the reconcile reads another cache,
/// such as one with a selector, pass that: only the cache that woke it is sure to show the change.
/// Caches and what the functions refer to must last until the manager's `run` returns. Predicates
/// and map functions run on a thread for each watch, and should be quick.
class ControllerBuilder {
 public:
  ControllerBuilder(ControllerBuilder&&) noexcept;
  ~ControllerBuilder();

  /// Reconciles an object's own key when it appears, changes or goes.
  template <class T>
  ControllerBuilder& reconciles(Predicate<T> when = {});
  template <class T>
  ControllerBuilder& reconciles(Cache<T>& cache, Predicate<T> when = {}) {
    return add_primary(cache, untyped<T>(std::move(when)));
  }

  /// Reconciles an object's controlling owner, if that is of the kind given to `reconciles`.
  template <class T>
  ControllerBuilder& owns(Predicate<T> when = {});
  template <class T>
  ControllerBuilder& owns(Cache<T>& cache, Predicate<T> when = {}) {
    return add_owned(cache, untyped<T>(std::move(when)));
  }

  /// Reconciles the keys that `keys` gives for an object, both before and after a change.
  template <class T>
  ControllerBuilder& watches(Cache<T>& cache, KeysOf<T> keys, Predicate<T> when = {}) {
    return add_watched(
        cache, [keys = std::move(keys)](const Object& object) { return keys(T(object)); },
        untyped<T>(std::move(when)));
  }

  /// How many keys are reconciled at a time. The default is 1.
  ControllerBuilder& workers(int count);

  /// At this interval, treats every cached object as if it were new: for state outside the cluster
  /// that may drift. It asks the server nothing. The default is never.
  ControllerBuilder& resync(Duration interval);

  /// Runs in place of the reconcile for an object of `reconciles` that is outside the manager's
  /// `Part`, as to drop what is remembered of it. By default nothing does. The key of an object
  /// that has gone is reconciled in every part.
  ControllerBuilder& elsewhere(std::function<Result<Next>(const Key&, std::stop_token)> observe);

  /// The handle that `run` will return, for a reconcile that enqueues other keys.
  [[nodiscard]] Controller handle() const;

  /// Hands the controller to the manager, which starts it once the caches are synced and this
  /// process leads. No key is reconciled twice at a time.
  Controller run(std::function<Result<Next>(const Key&)> reconcile);
  /// The token fires on shutdown, and when leadership is lost.
  Controller run(std::function<Result<Next>(const Key&, std::stop_token)> reconcile);

 private:
  friend class Manager;
  ControllerBuilder(Manager& manager, std::unique_ptr<detail::ControllerSpec> spec);

  template <class T>
  static Predicate<> untyped(Predicate<T> when) {
    if (!when) return {};
    return [when = std::move(when)](const Object& before, const Object& after) {
      return when(T(before), T(after));
    };
  }

  ControllerBuilder& add_primary(Informer& cache, Predicate<> when);
  ControllerBuilder& add_owned(Informer& cache, Predicate<> when);
  ControllerBuilder& add_watched(Informer& cache, KeysOf<> keys, Predicate<> when);

  Manager* manager_;
  std::unique_ptr<detail::ControllerSpec> spec_;
};

}  // namespace keelson
