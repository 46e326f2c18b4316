#pragma once

#include <memory>

#include <keelson/cache/informer.h>
#include <keelson/core/clock.h>
#include <keelson/core/key.h>

namespace keelson {

/// Remembers a controller's writes until a cache shows them, so that a reconcile doesn't act twice
/// on a view from before its own last step. Thread-safe. The cache must outlive it.
///
///     if (!expected.satisfied(key)) return Next::after(1s);
///     ...list the pods, and only then decide...
///     expected.expect_create(key, pod_key);
///     if (auto made = api.create(pod); !made) expected.write_failed(key, pod_key, made.error());
///
/// Expect before you write, and choose names yourself (`random_suffix`) in place of `generateName`.
class Expectations {
 public:
  /// After `timeout`, a write that never showed is given up on.
  explicit Expectations(Informer& cache, Duration timeout = std::chrono::minutes(5),
                        Clock& clock = Clock::system());
  Expectations(const Expectations&) = delete;
  Expectations& operator=(const Expectations&) = delete;
  ~Expectations();

  /// Met once the cache has held an object of that name, however briefly.
  void expect_create(const Key& owner, const Key& object);
  /// Met once the object with that UID is terminating or gone.
  void expect_delete(const Key& owner, const Object& object);
  /// Met once the cache has moved on from `read`, which came from it. The write must change
  /// something, and be conditional on that resource version.
  void expect_change(const Key& owner, const Object& read);

  /// Drops the expectation if `error` proves that the write had no effect. After a timeout or a
  /// lost connection it stays, since the write may yet show.
  void write_failed(const Key& owner, const Key& object, const Error& error);
  /// Drops all of an owner's, as when it is deleted.
  void forget(const Key& owner);

  /// Whether the cache shows all of the owner's writes. Ask before you read it.
  [[nodiscard]] bool satisfied(const Key& owner);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson
