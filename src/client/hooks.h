#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include <keelson/client/client.h>

namespace keelson::detail {

/// Functions that any thread may call while others add and remove them.
template <class Function>
class HookList {
 public:
  Hook add(Function function) {
    auto entry = std::make_shared<Entry>();
    entry->function = std::move(function);
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [](const auto& other) { return other.expired(); });
    entries_.push_back(entry);
    return Hook(entry.get(), [entry](void*) {
      const std::unique_lock alone(entry->running);
      entry->function = nullptr;
    });
  }

  template <class Visit>
  void for_each(const Visit& visit) {
    std::unique_lock lock(mutex_);
    const auto entries = entries_;
    lock.unlock();
    for (const auto& weak : entries) {
      const auto entry = weak.lock();
      if (!entry) continue;
      const std::shared_lock running(entry->running);
      if (entry->function) visit(entry->function);
    }
  }

 private:
  struct Entry {
    std::shared_mutex running;
    Function function;
  };

  std::mutex mutex_;
  std::vector<std::weak_ptr<Entry>> entries_;
};

struct Hooks {
  HookList<std::function<void(const RequestInfo&)>> observers;
  HookList<std::function<Result<>()>> guards;
};

}  // namespace keelson::detail
