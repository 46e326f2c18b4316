#include <optional>

#include <keelson/cache/event_stream.h>

#include "change_queue.h"

namespace keelson::detail {

struct ErasedStream::State {
  std::unique_ptr<Informer> own;
  Informer* cache = nullptr;
  std::shared_ptr<ChangeQueue> queue;
  std::optional<std::uint64_t> initial_end;  // How many pushes it takes to cover the first list.
  bool past_initial = false;
  Packed successor;  // Of an object that has just been reported as deleted.
};

ErasedStream::ErasedStream(Informer& shared) : state_(std::make_unique<State>()) {
  state_->cache = &shared;
  state_->queue = shared.follow(true);
}

ErasedStream::ErasedStream(std::unique_ptr<Informer> own) : ErasedStream(*own) {
  state_->own = std::move(own);
}

ErasedStream::ErasedStream(ErasedStream&&) noexcept = default;
ErasedStream& ErasedStream::operator=(ErasedStream&&) noexcept = default;
ErasedStream::~ErasedStream() = default;

Result<WatchEvent<>> ErasedStream::next(const std::stop_token& stop) {
  State& state = *state_;
  if (state.successor) return WatchEvent<>{EventType::added, unpack(std::move(state.successor))};
  if (!state.initial_end) {
    KEELSON_TRY(state.cache->wait_synced(stop, Duration::max()));
    state.initial_end = state.queue->pushed();
  }
  const auto change =
      state.queue->next(stop, state.past_initial ? std::nullopt : state.initial_end);
  if (!change) {
    if (stop.stop_requested()) return fail(Code::cancelled, "stopped");
    state.past_initial = true;
    return WatchEvent<>{.type = EventType::bookmark, .initial_events_end = true};
  }
  if (change->gone) {
    state.successor = change->after;
    return WatchEvent<>{EventType::deleted, unpack(change->gone)};
  }
  return WatchEvent<>{change->before ? EventType::modified : EventType::added,
                      unpack(change->after)};
}

std::size_t ErasedStream::backlog() const {
  return state_->queue->size() + (state_->successor ? 1 : 0);
}

const Informer& ErasedStream::cache() const { return *state_->cache; }

}  // namespace keelson::detail
