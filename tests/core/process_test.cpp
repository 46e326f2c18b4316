#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <keelson/core/process.h>
#include <keelson/core/signals.h>

namespace keelson {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Command shell_script(const std::string& script) { return {"sh", {"-c", script}}; }

/// A zombie counts as ended: in a container nobody may be there to reap it.
bool process_alive(int pid) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/stat");
  std::string line;
  return std::getline(file, line) && line[line.rfind(')') + 2] != 'Z';
}

template <class Condition>
bool comes_true(Condition condition) {
  for (int tries = 0; tries < 3000 && !condition(); ++tries) std::this_thread::sleep_for(10ms);
  return condition();
}

/// Runs `start` in a copy of this process, kills the copy, and returns the id that it started.
int orphaned_by_kill_9(int (*start)()) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  int child = 0;
  const pid_t parent = ::fork();
  if (parent == 0) {
    child = start();
    if (::write(ends[1], &child, sizeof child) > 0) std::raise(SIGKILL);
  }
  ::close(ends[1]);
  EXPECT_EQ(::read(ends[0], &child, sizeof child), sizeof child);
  ::close(ends[0]);
  ::waitpid(parent, nullptr, 0);
  return child;
}

TEST(RunProcess, captures_both_streams_and_the_exit_status) {
  const Output output = run_process(shell_script("echo out; echo err >&2; exit 3")).value();
  EXPECT_EQ(output.out, "out\n");
  EXPECT_EQ(output.err, "err\n");
  EXPECT_EQ(output.status.text(), "exit status 3");
  EXPECT_EQ(run_process(shell_script("kill -9 $$")).value().status.signal, SIGKILL);
}

TEST(RunProcess, arguments_reach_the_program_as_written) {
  EXPECT_EQ(run_process({"printf", {"%s|", "$HOME; `id` *", "", "a b"}}).value().out,
            "$HOME; `id` *||a b|");
  EXPECT_TRUE(failed_with(run_process({"true", {std::string("a\0b", 3)}}), Code::invalid));
}

TEST(RunProcess, environment_is_added_to_ours_or_replaces_it) {
  EXPECT_THAT(run_process({"env", {}, {{"A", "1"}}}).value().out,
              testing::AllOf(HasSubstr("A=1\n"), HasSubstr("PATH=")));
  EXPECT_EQ(run_process({"printenv", {"PATH"}, {{"PATH", "/x"}}}).value().out, "/x\n");
  EXPECT_EQ(run_process({"env", {}, {{"A", "1"}}, false}).value().out, "A=1\n");
}

TEST(RunProcess, input_larger_than_a_pipe_may_be_read_or_ignored) {
  const std::string input(1 << 20, 'x');
  EXPECT_TRUE(run_process({"cat"}, {.input = input}).value().out == input);
  EXPECT_TRUE(run_process({"true"}, {.input = input}).value().status.ok());
}

TEST(RunProcess, stops_at_the_timeout_the_output_limit_and_the_stop_token) {
  EXPECT_TRUE(failed_with(run_process({"sleep", {"600"}}, {.timeout = 20ms}), Code::timeout));
  EXPECT_TRUE(failed_with(run_process({"yes"}, {.output_limit = 1000}), Code::limit_exceeded));
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(failed_with(run_process({"sleep", {"600"}}, {}, stop.get_token()), Code::cancelled));
}

TEST(RunProcess, returns_although_a_daemon_keeps_the_pipes_open) {
  const Output output = run_process(shell_script("sleep 600 & echo $!")).value();
  const int daemon = std::stoi(output.out);
  EXPECT_TRUE(process_alive(daemon));
  ::kill(daemon, SIGKILL);
}

TEST(RunProcess, children_inherit_no_descriptor_but_the_standard_three) {
  const int leaky = ::fcntl(STDERR_FILENO, F_DUPFD, 200);
  EXPECT_FALSE(run_process({"test", {"-e", "/proc/self/fd/200"}}).value().status.ok());
  ::close(leaky);
}

TEST(RunProcess, errors_name_the_cause_but_no_argument) {
  const auto missing = run_process({"no-such-program", {"--token=secret"}});
  ASSERT_TRUE(failed_with(missing, Code::not_found));
  EXPECT_EQ(missing.error().text(), "run no-such-program: no-such-program is not on PATH");
  EXPECT_THAT(run_process({.program = "true", .directory = "/no/such"}).error().text(),
              HasSubstr("enter /no/such: No such file"));
  EXPECT_EQ(run_process({.program = "pwd", .directory = "/"}).value().out, "/\n");
}

TEST(FindProgram, accepts_only_executable_files) {
  EXPECT_THAT(find_program("sh").value(), testing::EndsWith("/sh"));
  EXPECT_EQ(find_program(this_program().value()).value(), this_program().value());
  for (const char* name : {"", "/", "/etc/passwd"}) {
    EXPECT_TRUE(failed_with(find_program(name), Code::not_found)) << name;
  }
}

TEST(Process, ends_with_its_owner_but_not_with_the_thread_that_started_it) {
  std::optional<Process> child;
  std::thread([&] { child = Process::start({"sleep", {"600"}}).value(); }).join();
  EXPECT_FALSE(child->wait(50ms));
  const int pid = child->pid();
  child.reset();
  EXPECT_FALSE(process_alive(pid));
}

TEST(Process, stop_escalates_when_sigterm_is_ignored) {
  EXPECT_EQ(Process::start({"sleep", {"600"}}).value().stop(1min).signal, SIGTERM);

  const std::string log = testing::TempDir() + "stubborn-" + std::to_string(::getpid());
  Process stubborn =
      Process::start(shell_script("trap '' TERM; echo ready; exec sleep 600"), log).value();
  ASSERT_TRUE(comes_true([&] { return std::filesystem::file_size(log) > 0; }));
  EXPECT_EQ(stubborn.stop(10ms).signal, SIGKILL);
  std::filesystem::remove(log);
}

TEST(Process, dies_when_its_parent_is_killed) {
  const int pid = orphaned_by_kill_9([] {
    static const Process child = Process::start({"sleep", {"600"}}).value();
    return child.pid();
  });
  ASSERT_GT(pid, 0);
  EXPECT_TRUE(comes_true([&] { return !process_alive(pid); }));
}

TEST(Process, a_detached_one_outlives_its_parent) {
  const int pid = orphaned_by_kill_9([] { return start_detached({"sleep", {"600"}}).value(); });
  ASSERT_GT(pid, 0);
  EXPECT_TRUE(process_alive(pid));
  EXPECT_NE(::getsid(pid), ::getsid(0));
  ::kill(pid, SIGKILL);
}

TEST(StopOnSignal, every_listener_sees_the_signal_and_a_later_one_starts_afresh) {
  for (int round = 0; round < 2; ++round) {
    const StopOnSignal first;
    const StopOnSignal second;
    std::this_thread::sleep_for(10ms);
    EXPECT_FALSE(first.token().stop_requested());
    std::raise(SIGTERM);
    EXPECT_TRUE(comes_true(
        [&] { return first.token().stop_requested() && second.token().stop_requested(); }));
  }
}

TEST(StopOnSignal, the_second_signal_ends_the_process) {
  const auto signalled_twice = [] {
    const StopOnSignal listener;
    std::raise(SIGTERM);
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(signalled_twice(), testing::KilledBySignal(SIGTERM), "");
}

}  // namespace
}  // namespace keelson
