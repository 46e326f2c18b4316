#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <keelson/core/process.h>

#include "spawn.h"

namespace keelson {

/// The kernel ties a child's life to the thread that forked it, so each child gets a thread of its
/// own, which forks it, waits for it and ends only then.
struct Process::State {
  ~State() {
    if (!keeper.joinable()) return;
    send(SIGKILL, true);
    keeper.join();
  }

  Result<> launch(const Command& command, const detail::SpawnOptions& options) {
    ended = KEELSON_TRY(detail::own_descriptor(::eventfd(0, EFD_CLOEXEC), "eventfd"));
    leads_group = options.kinship == detail::SpawnOptions::Kinship::owned;
    std::optional<Result<int>> spawned;
    std::unique_lock lock(mutex);
    keeper = std::thread([&] {
      {
        const std::lock_guard held(mutex);
        spawned = detail::spawn(command, options);
        pid = spawned->value_or(0);
      }
      changed.notify_all();
      if (pid != 0) await_end();
    });
    changed.wait(lock, [&] { return spawned.has_value(); });
    if (!*spawned) return fail(spawned->error());
    return {};
  }

  void await_end() {
    // Reap only under the lock: until then the id is ours, and safe to signal.
    siginfo_t info{};
    while (::waitid(P_PID, pid, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    const std::lock_guard lock(mutex);
    ::waitpid(pid, nullptr, WNOHANG);
    status = info.si_code == CLD_EXITED
                 ? ExitStatus{.code = info.si_status}
                 : ExitStatus{.code = 128 + info.si_status, .signal = info.si_status};
    ::eventfd_write(ended.get(), 1);
    changed.notify_all();
  }

  void send(int number, bool to_its_children_too) {
    const std::lock_guard lock(mutex);
    if (pid == 0 || status) return;
    if (to_its_children_too && leads_group) ::kill(-pid, number);
    ::kill(pid, number);
  }

  std::mutex mutex;
  std::condition_variable changed;
  int pid = 0;
  bool leads_group = false;
  std::optional<ExitStatus> status;
  Descriptor ended;  ///< Readable once `status` is set.
  std::thread keeper;
};

namespace {

using detail::own_descriptor;

Result<Descriptor> open_null() {
  return own_descriptor(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
}

Result<Descriptor> open_process_log(const std::string& path) {
  if (path.empty()) return open_null();
  return own_descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600),
                        "open " + path);
}

/// A file in memory. Unlike a pipe it can neither fill up nor raise SIGPIPE.
Result<Descriptor> open_input(std::string_view text) {
  Descriptor file = KEELSON_TRY(own_descriptor(::memfd_create("input", MFD_CLOEXEC), "memfd"));
  for (off_t at = 0; !text.empty();) {
    const auto size = ::pwrite(file.get(), text.data(), text.size(), at);
    if (size < 0) return fail(Code::unknown, "no memory for its input");
    text.remove_prefix(size);
    at += size;
  }
  return file;
}

/// Reads what `stream` has ready, and takes it out of the poll set at its end.
Result<> collect_output(pollfd& stream, std::string& into, std::size_t limit) {
  if (stream.revents == 0) return {};
  std::array<char, 16384> buffer;
  const auto size = ::read(stream.fd, buffer.data(), buffer.size());
  if (size == 0) stream.fd = -1;
  if (size > 0) into.append(buffer.data(), size);
  if (into.size() <= limit) return {};
  return fail(Code::limit_exceeded, "it printed more than " + std::to_string(limit) + " bytes");
}

}  // namespace

std::string ExitStatus::text() const {
  return signal != 0 ? "signal " + std::to_string(signal) : "exit status " + std::to_string(code);
}

Result<Output> run_process(const Command& command, const RunOptions& options,
                           std::stop_token stop) {
  using std::chrono::steady_clock;
  const auto run = [&]() -> Result<Output> {
    const Descriptor input = KEELSON_TRY(open_input(options.input));
    const Descriptor stopped = KEELSON_TRY(own_descriptor(::eventfd(0, EFD_CLOEXEC), "eventfd"));
    const std::stop_callback on_stop(stop, [&] { ::eventfd_write(stopped.get(), 1); });
    detail::Pipe out = KEELSON_TRY(detail::open_pipe());
    detail::Pipe err = KEELSON_TRY(detail::open_pipe());

    detail::SpawnOptions how{.in = input.get(), .out = out.writer.get(), .err = err.writer.get()};
    if (options.inherit_stderr) how.err = STDERR_FILENO;
    if (options.inherit_stdin) {
      how.in = STDIN_FILENO;
      how.kinship = detail::SpawnOptions::Kinship::shares_terminal;
    }
    Process::State child;
    KEELSON_TRY(child.launch(command, how));
    out.writer = Descriptor();
    err.writer = Descriptor();

    Output output;
    const auto started = steady_clock::now();
    std::array<pollfd, 4> waits{{{out.reader.get(), POLLIN},
                                 {err.reader.get(), POLLIN},
                                 {child.ended.get(), POLLIN},
                                 {stopped.get(), POLLIN}}};
    for (bool ended = false;;) {
      const auto left = options.timeout - std::chrono::floor<std::chrono::milliseconds>(
                                              steady_clock::now() - started);
      if (left.count() <= 0) {
        return fail(Code::timeout,
                    "it didn't finish in " + std::to_string(options.timeout.count()) + " ms");
      }
      const int patience = static_cast<int>(std::min<std::int64_t>(left.count(), 60'000));
      if (::poll(waits.data(), waits.size(), patience) <= 0) continue;
      if (waits[3].revents != 0) return fail(Code::cancelled, "cancelled");
      // Don't wait for end of file: it may have left a daemon behind that holds the pipes.
      if (ended && waits[0].revents == 0 && waits[1].revents == 0) break;
      ended = waits[2].revents != 0;
      KEELSON_TRY(collect_output(waits[0], output.out, options.output_limit));
      KEELSON_TRY(collect_output(waits[1], output.err, options.output_limit));
    }
    const std::lock_guard lock(child.mutex);
    output.status = *child.status;
    return output;
  };
  return run().map_error(
      [&](const Error& error) { return error.during("run " + command.program); });
}

Result<Process> Process::start(const Command& command, const std::string& log) {
  const Descriptor in = KEELSON_TRY(open_null());
  const Descriptor out = KEELSON_TRY(open_process_log(log));
  auto state = std::make_unique<State>();
  const auto launched =
      state->launch(command, {.in = in.get(), .out = out.get(), .err = out.get()});
  if (!launched) return fail(launched.error().during("start " + command.program));
  return Process(std::move(state));
}

Process::Process(std::unique_ptr<State> state) : state_(std::move(state)) {}
Process::Process(Process&&) noexcept = default;
Process& Process::operator=(Process&&) noexcept = default;
Process::~Process() = default;

int Process::pid() const { return state_->pid; }

void Process::signal(int number) const { state_->send(number, false); }

std::optional<ExitStatus> Process::wait(std::chrono::milliseconds timeout) const {
  constexpr std::chrono::milliseconds longest = std::chrono::years(100);  // More would overflow.
  std::unique_lock lock(state_->mutex);
  state_->changed.wait_for(lock, std::min(timeout, longest),
                           [&] { return state_->status.has_value(); });
  return state_->status;
}

ExitStatus Process::stop(std::chrono::milliseconds grace) {
  signal(SIGTERM);
  if (const auto status = wait(grace)) return *status;
  state_->send(SIGKILL, true);
  return *wait(std::chrono::milliseconds::max());
}

Result<int> start_detached(const Command& command, const std::string& log) {
  const Descriptor in = KEELSON_TRY(open_null());
  const Descriptor out = KEELSON_TRY(open_process_log(log));
  return detail::spawn(command,
                       {detail::SpawnOptions::Kinship::detached, in.get(), out.get(), out.get()})
      .map_error([&](const Error& error) { return error.during("start " + command.program); });
}

}  // namespace keelson
