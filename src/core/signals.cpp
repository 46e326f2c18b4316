#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <keelson/core/signals.h>

namespace keelson {
namespace {

constexpr std::array stop_signals{SIGINT, SIGTERM, SIGHUP};

/// Signal dispositions belong to the process, so all listeners share this.
struct SignalListeners {
  std::mutex mutex;
  int count = 0;
  std::array<struct sigaction, stop_signals.size()> before{};
  std::atomic<int> arrived = -1;  ///< An eventfd. Never closed: a handler may be about to write it.
  std::atomic<bool> seen = false;
};

constinit SignalListeners signal_listeners;

void on_stop_signal(int number) {
  const int saved = errno;
  if (signal_listeners.seen.exchange(true) && number != SIGHUP) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
  ::eventfd_write(signal_listeners.arrived, 1);
  errno = saved;
}

int open_signal_event() {
  const int fd = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (fd < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  return fd;
}

}  // namespace

StopOnSignal::StopOnSignal() : leave_(open_signal_event()) {
  const std::lock_guard lock(signal_listeners.mutex);
  if (signal_listeners.arrived < 0) signal_listeners.arrived = open_signal_event();
  if (signal_listeners.count++ == 0) {
    eventfd_t stale = 0;
    ::eventfd_read(signal_listeners.arrived, &stale);
    signal_listeners.seen = false;
    struct sigaction action{};
    action.sa_handler = on_stop_signal;
    action.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < stop_signals.size(); ++i) {
      ::sigaction(stop_signals[i], nullptr, &signal_listeners.before[i]);
      if (stop_signals[i] == SIGHUP && signal_listeners.before[i].sa_handler == SIG_IGN) continue;
      ::sigaction(stop_signals[i], &action, nullptr);
    }
  }
  watcher_ = std::thread([this] {
    std::array<pollfd, 2> waits{{{signal_listeners.arrived, POLLIN}, {leave_, POLLIN}}};
    while (::poll(waits.data(), waits.size(), -1) <= 0) {
    }
    if (waits[0].revents != 0) source_.request_stop();
  });
}

StopOnSignal::~StopOnSignal() {
  ::eventfd_write(leave_, 1);
  watcher_.join();
  ::close(leave_);
  const std::lock_guard lock(signal_listeners.mutex);
  if (--signal_listeners.count > 0) return;
  for (std::size_t i = 0; i < stop_signals.size(); ++i) {
    ::sigaction(stop_signals[i], &signal_listeners.before[i], nullptr);
  }
}

}  // namespace keelson
