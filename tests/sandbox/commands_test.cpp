#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/sandbox/background.h>

#include "support/cluster.h"

namespace keelson::sandbox {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::eventually;
using test::must;
using testing::HasSubstr;

bool all_ended(const BackgroundStatus& status) {
  return std::ranges::all_of(status.processes, [](const auto& process) {
    const auto stat = read_file("/proc/" + std::to_string(process.pid) + "/stat");
    return !stat || stat->find(") Z ") != std::string::npos;
  });
}

class SandboxCommands : public testing::Test {
 protected:
  SandboxCommands() { fs::create_directories(home); }
  ~SandboxCommands() override {
    EXPECT_TRUE(stop_background(folder));
    fs::remove_all(home);
  }

  [[nodiscard]] Command command(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "sandbox");
    return {test::built_program("keelson"),
            std::move(arguments),
            {{"XDG_STATE_HOME", home}, {"KUBECONFIG", home + "/own-kubeconfig"}}};
  }

  Output run(std::vector<std::string> arguments) const {
    return must(run_process(command(std::move(arguments)), {.timeout = 3min}));
  }

  // Its name needs quoting in a shell.
  std::string home = testing::TempDir() + "it's home " + std::to_string(::getpid());
  std::string folder = home + "/keelson/sandbox";
};

TEST_F(SandboxCommands, up_leaves_a_cluster_that_runs_pods_and_down_leaves_nothing) {
  const Output up = run({"up", "--nodes=2"});
  ASSERT_TRUE(up.status.ok()) << up.err;
  const BackgroundStatus status = background_status(folder);
  EXPECT_EQ(status.processes.size(), 5);

  const std::string session =
      up.out + "kubectl run web --image=web && kubectl wait --for=condition=Ready pod/web";
  const Output used =
      must(run_process({"sh", {"-c", session}, {{"KUBECACHEDIR", home + "/cache"}}}));
  EXPECT_TRUE(used.status.ok()) << used.err;
  EXPECT_FALSE(fs::exists(home + "/own-kubeconfig"));

  const Output again = run({"up"});
  EXPECT_EQ(again.out, up.out);
  EXPECT_THAT(again.err, HasSubstr("already running at " + status.server + ", with 2"));
  EXPECT_THAT(run({"status"}).out, testing::ContainsRegex("running(.|\n)*kube-scheduler +[0-9]+"));

  EXPECT_TRUE(run({"down"}).status.ok());
  EXPECT_TRUE(all_ended(status));
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_EQ(run({"status"}).status.code, 1);
  EXPECT_TRUE(run({"down"}).status.ok());
}

TEST_F(SandboxCommands, a_crash_of_any_process_ends_the_rest_and_the_next_up_starts_afresh) {
  for (const std::size_t victim : {0, 1}) {
    // Two at once must share one sandbox.
    const Process rival = must(Process::start(command({"up"})));
    const Output up = run({"up"});
    ASSERT_TRUE(up.status.ok()) << up.err;
    EXPECT_TRUE(rival.wait(1min).value().ok());

    const BackgroundStatus status = background_status(folder);
    ::kill(status.processes.at(victim).pid, SIGKILL);
    EXPECT_TRUE(eventually([&] { return all_ended(status); }));
    const Output after = run({"status"});
    EXPECT_EQ(after.status.code, 1);
    EXPECT_THAT(after.err, HasSubstr(victim == 0 ? "has stopped" : "etcd ended with signal 9"));
  }
}

TEST_F(SandboxCommands, down_spares_a_process_that_reuses_the_id_of_a_crashed_run) {
  const Process bystander = must(Process::start({"sleep", {"600"}}));
  fs::create_directories(folder);
  must(write_file(folder + "/.keelson-sandbox", ""));
  must(write_file(folder + "/ready.json",
                  R"({"processes":[{"pid":)" + std::to_string(bystander.pid()) + "}]}"));
  EXPECT_TRUE(run({"down"}).status.ok());
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_FALSE(bystander.wait(100ms));
}

TEST_F(SandboxCommands, an_interrupted_up_leaves_nothing) {
  const Process up = must(Process::start(command({"up"})));
  ASSERT_TRUE(eventually([&] { return fs::exists(folder + "/etcd.log"); }));
  up.signal(SIGINT);
  EXPECT_EQ(up.wait(1min).value().code, 1);
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(SandboxCommands, a_folder_of_other_files_is_neither_used_nor_removed) {
  must(write_file(home + "/thesis", "text"));
  const Output up = run({"up", "--dir", home});
  EXPECT_EQ(up.status.code, 1);
  EXPECT_THAT(up.err, HasSubstr("holds other files"));
  EXPECT_TRUE(run({"down", "--dir", home}).status.ok());
  EXPECT_EQ(must(read_file(home + "/thesis")), "text");
}

TEST_F(SandboxCommands, a_program_that_is_too_old_is_named_with_the_fix) {
  must(write_file(home + "/etcd", "#!/bin/sh\necho etcd Version: 3.3.25\n", 0700));
  Command up = command({"up"});
  up.environment.insert({{"PATH", home}, {"XDG_CACHE_HOME", home}});
  const Output output = must(run_process(up));
  EXPECT_EQ(output.status.code, 1);
  EXPECT_THAT(output.err, testing::ContainsRegex("3.3.25.*3.4.16 or later.*micromamba create"));
}

TEST_F(SandboxCommands, an_impossible_number_of_nodes_is_wrong_usage) {
  EXPECT_EQ(run({"up", "--nodes=-1"}).status.code, 2);
  EXPECT_FALSE(fs::exists(folder));
}

}  // namespace
}  // namespace keelson::sandbox
