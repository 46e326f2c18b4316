#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include <keelson/cache/informer.h>

namespace keelson {

namespace detail {

/// An EventStream, without its type.
class ErasedStream {
 public:
  explicit ErasedStream(Informer& shared);
  explicit ErasedStream(std::unique_ptr<Informer> own);
  ErasedStream(ErasedStream&& other) noexcept;
  ErasedStream& operator=(ErasedStream&& other) noexcept;
  ~ErasedStream();

  [[nodiscard]] Result<WatchEvent<>> next(const std::stop_token& stop);
  [[nodiscard]] std::size_t backlog() const;
  [[nodiscard]] const Informer& cache() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

/// The events of one kind, for a loop that pulls them. Unlike a Watch it never ends: a cache
/// beneath it reconnects and lists again, and turns what a new list shows into events.
///
///     keelson::EventStream<Pod> stream(client, {.ns = "shop"});
///     while (const auto event = stream.next(stop)) use(event->type, event->object);
///
/// A slow reader never holds up the watch. Past `CacheOptions::handler_backlog` events it gets
/// only the net change of each object. One thread reads at a time.
template <class T = Object>
class EventStream {
 public:
  /// With a cache of its own.
  explicit EventStream(const Client& client, const CacheOptions& options = {})
      : EventStream(client, T::resource(), options) {}
  EventStream(const Client& client, const Resource& resource, const CacheOptions& options = {})
      : erased_(std::make_unique<Informer>(client, resource, options)) {}
  /// Shares the watch of `cache`, which must outlive it.
  explicit EventStream(Informer& cache) : erased_(cache) {}

  /// Waits for an event. First comes an `added` for all that exists, and perhaps later changes too,
  /// then one bookmark with `initial_events_end` and an empty handle, then each change. A name that
  /// comes back with a new UID is `deleted`, then `added`.
  ///
  /// It fails with `Code::cancelled` when stopped and, until the first list is in, as
  /// `wait_synced` does on a refusal. Nothing is lost by that: it can be called again.
  [[nodiscard]] Result<WatchEvent<T>> next(std::stop_token stop = {}) {
    WatchEvent<> event = KEELSON_TRY(erased_.next(stop));
    return WatchEvent<T>{event.type, T(std::move(event.object)), event.initial_events_end};
  }

  /// The number of changes that wait to be read.
  [[nodiscard]] std::size_t backlog() const { return erased_.backlog(); }
  /// For `last_error()`, and the like. It may be ahead of the events.
  [[nodiscard]] const Informer& cache() const { return erased_.cache(); }

 private:
  detail::ErasedStream erased_;
};

}  // namespace keelson
