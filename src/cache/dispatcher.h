#pragma once

#include <memory>
#include <thread>

#include <keelson/cache/informer.h>

#include "change_queue.h"

namespace keelson::detail {

/// The thread that turns a queue of changes into calls of handlers, and one for resyncs if they
/// are wanted.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<ChangeQueue> queue, Handlers<> handlers, std::weak_ptr<Store> store,
             Clock& clock);

  [[nodiscard]] ChangeQueue& queue() const { return *queue_; }

 private:
  void deliver(const Change& change) const;

  std::shared_ptr<ChangeQueue> queue_;
  Handlers<> handlers_;
  std::jthread thread_;
  std::jthread resync_thread_;
};

}  // namespace keelson::detail
