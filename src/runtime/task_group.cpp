#include "task_group.h"

#include <keelson/core/clock.h>

#include "catching.h"

namespace keelson::detail {

TaskGroup::TaskGroup(const std::stop_token& parent)
    : forward_(parent, [this] { source_.request_stop(); }) {}

TaskGroup::~TaskGroup() { source_.request_stop(); }

void TaskGroup::start(std::string name, std::function<Result<>(std::stop_token)> task) {
  threads_.emplace_back([this, name = std::move(name), task = std::move(task)] {
    const Result<> ended = catching([&] { return task(source_.get_token()); });
    if (ended || (source_.stop_requested() && ended.error().code == Code::cancelled)) return;
    {
      const std::lock_guard lock(mutex_);
      if (result_) result_ = fail(name.empty() ? ended.error() : ended.error().during(name));
    }
    source_.request_stop();
  });
}

Result<> TaskGroup::wait() {
  Clock::system().sleep_until(Instant::max(), source_.get_token());
  threads_.clear();
  return result_;
}

}  // namespace keelson::detail
