#include "spawn.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

namespace keelson {
namespace {

using Kinship = detail::SpawnOptions::Kinship;

/// What a child tells its parent between fork and exec.
struct SpawnReport {
  int pid = 0;
  int error = 0;
  bool entering_directory = false;
};

/// Everything that the child needs, made beforehand: after fork it may not allocate.
struct SpawnPlan {
  const char* path;
  char* const* arguments;
  char* const* environment;
  const char* directory;
  detail::SpawnOptions options;
  pid_t parent;
  int report;
};

constexpr int report_descriptor = 3;

Failure errno_failure(int error, const std::string& what) {
  return fail(error == ENOENT ? Code::not_found : Code::unknown,
              what + ": " + std::generic_category().message(error));
}

[[noreturn]] void report_and_exit(int fd, SpawnReport report) {
  const bool told = ::write(fd, &report, sizeof report) == sizeof report;
  ::_exit(told && report.error == 0 ? 0 : 127);
}

void close_descriptors_from(int first) {
  if (::syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  for (int fd = first; fd < 65536; ++fd) ::close(fd);
}

[[noreturn]] void become(const SpawnPlan& plan) {
  if (plan.options.kinship == Kinship::detached) {
    // The second fork hands the program to init, so that nobody has to reap it.
    ::setsid();
    const pid_t grandchild = ::_Fork();
    if (grandchild < 0) report_and_exit(plan.report, {.error = errno});
    if (grandchild > 0) report_and_exit(plan.report, {.pid = grandchild});
  } else {
    if (plan.options.kinship == Kinship::owned) ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != plan.parent) ::_exit(127);  // It died before the line above.
  }

  // Lift all four out of the way first: a source may sit where another one has to go.
  std::array sources{plan.options.in, plan.options.out, plan.options.err, plan.report};
  for (int& fd : sources) fd = ::fcntl(fd, F_DUPFD, report_descriptor + 1);
  for (int fd = 0; fd <= report_descriptor; ++fd) ::dup2(sources[fd], fd);
  ::fcntl(report_descriptor, F_SETFD, FD_CLOEXEC);
  close_descriptors_from(report_descriptor + 1);

  if (*plan.directory != '\0' && ::chdir(plan.directory) != 0) {
    report_and_exit(report_descriptor, {.error = errno, .entering_directory = true});
  }
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);

  ::execve(plan.path, plan.arguments, plan.environment);
  report_and_exit(report_descriptor, {.error = errno});
}

std::vector<std::string> child_environment(const Command& command) {
  std::vector<std::string> entries;
  for (char** entry = environ; command.inherit_environment && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!command.environment.contains(name)) entries.emplace_back(text);
  }
  for (const auto& [name, value] : command.environment) {
    entries.emplace_back(name).append("=").append(value);
  }
  return entries;
}

Result<std::vector<char*>> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) {
    if (text.find('\0') != std::string::npos) {
      return fail(Code::invalid, "an argument or environment variable holds a NUL byte");
    }
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool is_executable_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

void reap(pid_t pid) {
  while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

}  // namespace

Result<std::string> find_program(std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    std::error_code ignored;
    if (is_executable_file(name)) return std::filesystem::absolute(name, ignored).string();
    return fail(Code::not_found, std::string(name) + " is not an executable file");
  }
  const char* variable = std::getenv("PATH");
  std::string_view rest = variable != nullptr ? variable : "/usr/local/bin:/usr/bin:/bin";
  while (!rest.empty()) {
    const std::filesystem::path folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.native().size() + 1));
    // A relative entry would run whatever happens to lie in the working directory.
    if (folder.is_absolute() && is_executable_file(folder / name)) return (folder / name).string();
  }
  return fail(Code::not_found, std::string(name) + " is not on PATH");
}

Result<std::string> this_program() {
  std::error_code error;
  const auto path = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return errno_failure(error.value(), "read /proc/self/exe");
  return path.string();
}

namespace detail {

Result<Descriptor> own_descriptor(int fd, const std::string& what) {
  if (fd < 0) return errno_failure(errno, what);
  return Descriptor(fd);
}

Result<Pipe> open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno_failure(errno, "open a pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<int> spawn(const Command& command, const SpawnOptions& options) {
  const std::string path = KEELSON_TRY(find_program(command.program));
  std::vector<std::string> arguments{command.program};
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  std::vector<std::string> environment = child_environment(command);
  const auto argv = KEELSON_TRY(null_terminated(arguments));
  const auto envp = KEELSON_TRY(null_terminated(environment));
  Pipe reports = KEELSON_TRY(open_pipe());
  const SpawnPlan plan{path.c_str(), argv.data(), envp.data(),         command.directory.c_str(),
                       options,      ::getpid(),  reports.writer.get()};

  // None of our signal handlers may run in the child.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = ::fork();
  if (child == 0) become(plan);
  const int fork_error = errno;
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) return errno_failure(fork_error, "fork");

  // A successful exec closes the pipe.
  reports.writer = Descriptor();
  int pid = child;
  SpawnReport failure;
  for (SpawnReport report;;) {
    const auto size = ::read(reports.reader.get(), &report, sizeof report);
    if (size < 0 && errno == EINTR) continue;
    if (size != sizeof report) break;
    if (report.error != 0) failure = report;
    if (report.pid != 0) pid = report.pid;
  }
  if (failure.error != 0 || options.kinship == Kinship::detached) reap(child);
  if (failure.error == 0) return pid;
  return errno_failure(
      failure.error, failure.entering_directory ? "enter " + command.directory : "execute " + path);
}

}  // namespace detail
}  // namespace keelson
