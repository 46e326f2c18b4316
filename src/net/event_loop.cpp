#include "event_loop.h"

#include <csignal>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/basic_resolver.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/basic_descriptor.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <pthread.h>

namespace keelson::net::detail {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using AsioError = boost::system::error_code;

std::thread start_quiet_thread(const char* name, Task body) {
  struct Blocked {
    sigset_t before{};
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      // These belong to the thread that caused them, and to sanitizers and profilers.
      for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&all, own);
      pthread_sigmask(SIG_BLOCK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  return std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  });
}

struct EventLoop::State {
  asio::io_context context{1};
  asio::executor_work_guard<Executor> work{context.get_executor()};
  std::thread thread;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {
  // The first timer opens the reactor's descriptors. If there are none left, it throws here and
  // not on the I/O thread.
  const Timer first(*this);
  state_->thread = start_quiet_thread("keelson-io", [this] { state_->context.run(); });
}

EventLoop::~EventLoop() { stop(); }

void EventLoop::post(Task task) { asio::post(state_->context, std::move(task)); }

void EventLoop::stop() {
  state_->context.stop();
  if (state_->thread.joinable()) state_->thread.join();
}

struct Timer::State {
  using Clock = std::chrono::steady_clock;
  explicit State(const Executor& executor) : timer(executor) {}

  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer;
  // A wait that has expired but not yet run can't be cancelled, only recognised.
  std::uint64_t generation = 0;
};

Timer::Timer(EventLoop& loop)
    : state_(std::make_shared<State>(loop.state_->context.get_executor())) {}

Timer::~Timer() = default;

void Timer::set(Deadline when, Task task) {
  state_->timer.expires_at(when);
  state_->timer.async_wait([weak = std::weak_ptr(state_), generation = ++state_->generation,
                            task = std::move(task)](const AsioError&) {
    const auto state = weak.lock();
    if (state && state->generation == generation) task();
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->timer.cancel();
}

struct Readiness::State {
  using Descriptor = asio::posix::basic_stream_descriptor<Executor>;
  State(const Executor& executor, int handle) : descriptor(executor), number(handle) {}

  static void wait(const std::shared_ptr<State>& self, Descriptor::wait_type type,
                   Task State::* slot, Task task) {
    if ((*self).*slot) return;
    (*self).*slot = std::move(task);
    // If this fails, the wait ends at once and the owner's deadline has the last word.
    AsioError error;
    if (!self->descriptor.is_open()) std::ignore = self->descriptor.assign(self->number, error);
    self->descriptor.async_wait(type, [weak = std::weak_ptr(self), slot](const AsioError&) {
      if (const auto state = weak.lock()) std::exchange((*state).*slot, {})();
    });
  }

  Descriptor descriptor;
  int number;
  Task on_readable;
  Task on_writable;
};

Readiness::Readiness(EventLoop& loop, int descriptor)
    : state_(std::make_shared<State>(loop.state_->context.get_executor(), descriptor)) {}

Readiness::~Readiness() { state_->descriptor.release(); }

void Readiness::rest() {
  if (!state_->on_readable && !state_->on_writable) state_->descriptor.release();
}

void Readiness::when_readable(Task task) {
  State::wait(state_, State::Descriptor::wait_read, &State::on_readable, std::move(task));
}

void Readiness::when_writable(Task task) {
  State::wait(state_, State::Descriptor::wait_write, &State::on_writable, std::move(task));
}

struct Lookup::State {
  using Resolver = asio::ip::basic_resolver<asio::ip::tcp, Executor>;
  State(const Executor& executor, Done callback) : resolver(executor), done(std::move(callback)) {}

  Resolver resolver;
  Done done;
};

Lookup::Lookup(EventLoop& loop, const std::string& host, Done done)
    : state_(std::make_shared<State>(loop.state_->context.get_executor(), std::move(done))) {
  state_->resolver.async_resolve(
      host, "0", asio::ip::resolver_base::numeric_service,
      [weak = std::weak_ptr(state_)](const AsioError& error,
                                     const State::Resolver::results_type& found) {
        const auto state = weak.lock();
        if (!state) return;
        if (error) return state->done(fail(Code::unavailable, error.message()));
        std::vector<std::string> addresses;
        for (const auto& entry : found) addresses.push_back(entry.endpoint().address().to_string());
        state->done(std::move(addresses));
      });
}

Lookup::~Lookup() = default;

}  // namespace keelson::net::detail
