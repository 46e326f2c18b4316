#include "dispatcher.h"

#include "store.h"
#include "user_code.h"

namespace keelson {
namespace detail {

Dispatcher::Dispatcher(std::shared_ptr<ChangeQueue> queue, Handlers<> handlers,
                       std::weak_ptr<Store> store, Clock& clock)
    : queue_(std::move(queue)),
      handlers_(std::move(handlers)),
      thread_([this](const std::stop_token& stop) {
        while (const auto change = queue_->next(stop)) deliver(*change);
      }) {
  if (handlers_.resync <= Duration::zero() || !handlers_.updated) return;
  resync_thread_ =
      std::jthread([this, store = std::move(store), &clock](const std::stop_token& stop) {
        while (clock.sleep_for(handlers_.resync, stop) && queue_->wait_caught_up(stop)) {
          const auto objects = store.lock();
          if (!objects) return;
          objects->resync(*queue_);
        }
      });
}

void Dispatcher::deliver(const Change& change) const {
  constexpr std::string_view threw = "a cache's handler threw";
  if (change.gone && handlers_.deleted) {
    const Object gone = unpack(change.gone);
    run_user_code(threw, gone, [&] { handlers_.deleted(gone); });
  }
  const bool updated = change.before && !change.gone;
  if (!change.after || (updated ? !handlers_.updated : !handlers_.added)) return;
  const Object after = unpack(change.after);
  run_user_code(threw, after, [&] {
    if (updated) {
      handlers_.updated(unpack(change.before), after);
    } else {
      handlers_.added(after);
    }
  });
}

}  // namespace detail

Subscription::Subscription() = default;
Subscription::Subscription(Subscription&&) noexcept = default;
Subscription& Subscription::operator=(Subscription&&) noexcept = default;
Subscription::~Subscription() = default;

bool Subscription::wait_caught_up(std::stop_token stop) const {
  return !dispatcher_ || dispatcher_->queue().wait_caught_up(stop);
}

std::size_t Subscription::backlog() const { return dispatcher_ ? dispatcher_->queue().size() : 0; }

}  // namespace keelson
