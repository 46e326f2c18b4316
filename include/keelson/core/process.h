#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

namespace keelson {

/// A program and its arguments. No shell ever reads them. Errors name the program, but never its
/// arguments or environment, which may hold secrets.
struct Command {
  std::string program;  ///< Looked up on this process's PATH unless it holds a slash.
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  ///< Set on top of what is inherited.
  bool inherit_environment = true;
  std::string directory;  ///< Where it runs. Empty: where we do.
};

/// How a process ended.
struct ExitStatus {
  int code = 0;    ///< What it passed to exit(), or 128 + `signal`.
  int signal = 0;  ///< What killed it, or 0.

  [[nodiscard]] bool ok() const { return code == 0; }
  /// `exit status 3` or `signal 9`.
  [[nodiscard]] std::string text() const;
};

/// The absolute path of the executable file that `name` means, or `Code::not_found`.
[[nodiscard]] Result<std::string> find_program(std::string_view name);

/// The absolute path of the running program.
[[nodiscard]] Result<std::string> this_program();

struct RunOptions {
  std::string input;  ///< Its standard input, followed by end of file.
  std::chrono::milliseconds timeout = std::chrono::minutes(1);
  std::size_t output_limit = std::size_t{16} << 20;  ///< Bytes, for each of the two streams.
  bool inherit_stdin = false;   ///< Let it read our terminal instead of `input`.
  bool inherit_stderr = false;  ///< Let it write to ours; `Output::err` stays empty.
};

struct Output {
  ExitStatus status;
  std::string out;
  std::string err;
};

/// Runs a program to its end. An exit status other than 0 is not an error. Fails with
/// `Code::timeout`, `Code::limit_exceeded` or `Code::cancelled` after killing it.
[[nodiscard]] Result<Output> run_process(const Command& command, const RunOptions& options = {},
                                         std::stop_token stop = {});

/// A child that we own. It is killed when this object goes, and when our process dies for any
/// reason, SIGKILL included. It has its own process group, so a terminal's Ctrl-C reaches only us.
/// All methods are thread-safe.
class Process {
 public:
  /// Appends both output streams to the file `log` (mode 0600), or discards them if it is empty.
  [[nodiscard]] static Result<Process> start(const Command& command, const std::string& log = {});

  Process(Process&&) noexcept;
  Process& operator=(Process&&) noexcept;
  ~Process();

  [[nodiscard]] int pid() const;

  /// Does nothing once it has ended, so it never reaches a process that reuses the id.
  void signal(int number) const;

  /// How it ended, or nothing if it still runs after `timeout`.
  [[nodiscard]] std::optional<ExitStatus> wait(std::chrono::milliseconds timeout) const;
  [[nodiscard]] bool running() const { return !wait({}); }

  /// Sends SIGTERM, then SIGKILL after `grace`, and waits for the end.
  ExitStatus stop(std::chrono::milliseconds grace);

 private:
  struct State;
  explicit Process(std::unique_ptr<State> state);
  friend Result<Output> run_process(const Command&, const RunOptions&, std::stop_token);

  std::unique_ptr<State> state_;
};

/// Starts a program that outlives us, in a session of its own, and returns its process id.
/// `log` is as for `Process::start`.
[[nodiscard]] Result<int> start_detached(const Command& command, const std::string& log = {});

}  // namespace keelson
