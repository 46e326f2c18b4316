#include "link/poller.h"

#include <algorithm>
#include <array>
#include <csignal>

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace keelson::edge {

Result<Loop> Loop::start() {
  Descriptor epoll(::epoll_create1(EPOLL_CLOEXEC));
  Descriptor bell(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  epoll_event event{.events = EPOLLIN, .data = {.fd = bell.get()}};
  if (!epoll || !bell || ::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, bell.get(), &event) != 0) {
    return system_failure("start an event loop");
  }
  return Loop(std::make_shared<Poller>(std::move(epoll), std::move(bell)));
}

Traffic Loop::traffic() const { return {poller_->bytes_sent, poller_->bytes_received}; }

Poller::Poller(Descriptor epoll, Descriptor bell)
    : epoll_(std::move(epoll)), bell_(std::move(bell)), thread_([this](std::stop_token stop) {
        // OpenSSL writes without MSG_NOSIGNAL.
        sigset_t all;
        ::sigfillset(&all);
        ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
        ::pthread_setname_np(::pthread_self(), "edge-link");
        while (!stop.stop_requested()) turn();
      }) {}

Poller::~Poller() {
  thread_.request_stop();
  ring();
}

void Poller::ring() const { ::eventfd_write(bell_.get(), 1); }

void Poller::post(Task task) {
  const std::lock_guard lock(mutex_);
  if (posted_.empty()) ring();
  posted_.push_back(std::move(task));
}

void Poller::run(const Task& task) {
  if (std::this_thread::get_id() == thread_.get_id()) return task();
  std::mutex mutex;
  std::condition_variable changed;
  bool done = false;
  post([&] {
    task();
    const std::lock_guard lock(mutex);
    done = true;
    changed.notify_one();
  });
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return done; });
}

void Poller::run_aside(Task task) {
  const std::lock_guard lock(mutex_);
  aside_.push_back(std::move(task));
  aside_changed_.notify_one();
  if (!aside_thread_.joinable()) {
    aside_thread_ = std::jthread([this](std::stop_token stop) { serve_aside(stop); });
  }
}

void Poller::serve_aside(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!aside_changed_.wait(lock, stop, [&] { return !aside_.empty(); })) return;
    const Task task = std::move(aside_.front());
    aside_.pop_front();
    lock.unlock();
    task();
  }
}

Result<> Poller::watch(int descriptor, Task ready) {
  epoll_event event{.events = 0, .data = {.fd = descriptor}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) != 0) {
    return system_failure("watch a socket");
  }
  watched_[descriptor] = {std::move(ready)};
  return {};
}

void Poller::want(int descriptor, bool read, bool write) {
  epoll_event event{.events = (read ? EPOLLIN : 0U) | (write ? EPOLLOUT : 0U),
                    .data = {.fd = descriptor}};
  // With nothing wanted, a reset would be reported again and again.
  const std::uint32_t events = event.events == 0 ? EPOLLONESHOT : event.events;
  if (std::exchange(watched_.at(descriptor).events, events) == events) return;
  event.events = events;
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &event);
}

void Poller::forget(int descriptor) {
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
  watched_.erase(descriptor);
}

void Poller::at(Instant when, Task task) { timers_.emplace(when, std::move(task)); }

void Poller::turn() {
  using std::chrono::milliseconds;
  milliseconds wait = std::chrono::hours(1);
  if (!timers_.empty()) {
    const Duration left = timers_.begin()->first - Instant::clock::now();
    wait = std::clamp(std::chrono::ceil<milliseconds>(left), milliseconds(0), wait);
  }
  std::array<epoll_event, 128> events{};
  const int count =
      ::epoll_wait(epoll_.get(), events.data(), events.size(), static_cast<int>(wait.count()));
  for (int i = 0; i < count; ++i) {
    const int descriptor = events.at(i).data.fd;
    if (descriptor == bell_.get()) {
      eventfd_t ignored = 0;
      ::eventfd_read(descriptor, &ignored);
    } else if (const auto found = watched_.find(descriptor); found != watched_.end()) {
      const Task ready = found->second.ready;  // It may forget itself.
      ready();
    }
  }

  std::unique_lock lock(mutex_);
  const std::deque<Task> posted = std::exchange(posted_, {});
  lock.unlock();
  for (const Task& task : posted) task();

  const Instant now = Instant::clock::now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

}  // namespace keelson::edge
