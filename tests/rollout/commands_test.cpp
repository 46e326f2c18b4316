#include <algorithm>
#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "fixture.h"

namespace keelson::rollout {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Commands : public RolloutTest {
 protected:
  // That second also bounds the first read of the group, which a busy server may miss.
  [[nodiscard]] Output status_after_a_second() const {
    Output output;
    std::ignore = test::eventually([&] {
      output = keelson({"rollout", "status", "sg/g", "--timeout", "1s"});
      return output.err.find("not done after") != std::string::npos;
    });
    return output;
  }
};

TEST_F(Commands, status_follows_a_rollout_and_history_and_undo_take_it_back) {
  deploy(group_manifest({{"a", 4}, {"b", 4}}));
  EXPECT_THAT(keelson({"rollout", "undo", "sg/g"}).err, HasSubstr("no earlier revision"));
  group["metadata"]["annotations"]["kubernetes.io/change-cause"] = "try \x1b[2Jtwo";
  roll("index:2");
  const Output status = keelson({"rollout", "status", "shardgroup/g"});
  EXPECT_EQ(status.status.code, 0) << status.err;
  EXPECT_THAT(status.out, HasSubstr("Complete: 8/8 ready on the newest version, capacity 100%"));
  EXPECT_TRUE(observer->report().complete(promise(), full_image("index:2")));

  const Output history = keelson({"rollout", "history", "shardgroup/g"});
  EXPECT_THAT(history.out, ContainsRegex("\n1 .* index:1 .*\n2 \\(current\\) .* index:2 +try "));
  EXPECT_THAT(history.out, testing::Not(HasSubstr("\x1b")));

  EXPECT_EQ(keelson({"rollout", "undo", "sg/g"}).out, "shardgroup/g rolled back to revision 1\n");
  EXPECT_TRUE(completes_on("index:1"));
  EXPECT_THAT(keelson({"rollout", "undo", "sg/g", "--to-revision", "1"}).out, HasSubstr("already"));
  EXPECT_THAT(keelson({"rollout", "undo", "sg/g", "--to-revision", "9"}).err,
              HasSubstr("no revision 9"));
  EXPECT_THAT(keelson({"rollout", "undo", "rollingset/g.a"}).err, HasSubstr("use shardgroup/g"));
}

TEST_F(Commands, history_keeps_ten_versions_and_their_templates) {
  deploy(group_manifest({{"a", 1}}, 1));
  for (int version = 2; version <= 13; ++version) {
    roll("index:" + std::to_string(version));
    ASSERT_TRUE(reaches("Complete"));
  }
  EXPECT_TRUE(test::eventually([&] {
    return std::ranges::count(kubectl({"get", "controllerrevisions", "-o", "name"}), '\n') == 20;
  }));
  EXPECT_EQ(keelson({"rollout", "undo", "sg/g", "--to-revision", "4"}).status.code, 0);
  EXPECT_TRUE(completes_on("index:4"));
}

TEST_F(Commands, pause_holds_a_change_and_status_times_out_until_resume) {
  deploy(group_manifest({{"a", 2}}, 1));
  EXPECT_EQ(keelson({"rollout", "pause", "sg/g"}).out, "shardgroup/g paused\n");
  roll("index:2");
  ASSERT_TRUE(reaches("Paused"));
  const Output waited = status_after_a_second();
  EXPECT_EQ(waited.status.code, 1);
  EXPECT_THAT(waited.err, HasSubstr("not done after 1s: Paused"));
  EXPECT_EQ(count("index:2"), 0);
  EXPECT_EQ(keelson({"rollout", "resume", "sg/g"}).out, "shardgroup/g resumed\n");
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Commands, status_fails_past_the_deadline_and_undo_heals_the_rollout) {
  Json manifest =
      group_manifest({{"a", 4}}, "25%", 0, {{sandbox::annotations::never_ready, "index:2"}});
  deploy(manifest);
  roll("index:2");
  // A short deadline would also bind the undo, so the last progress is moved into the past instead.
  const Patch long_ago = Patch::merge(test::must(
      Json::parse(R"({"status": {"ledger": {"headway": {"since": "2001-01-01T00:00:00Z"}}}})")));
  ASSERT_TRUE(test::eventually([&] {
    return std::ranges::any_of(restarts(), [](const auto& pod) { return pod.second == 1; });
  }));
  ASSERT_TRUE(test::eventually([&] {
    if (condition("Progressing").get("reason") == "ProgressDeadlineExceeded") return true;
    test::must(test::client().api(shard_groups(), ns()).patch_status("g", long_ago));
    return false;
  }));
  const Output status = keelson({"rollout", "status", "sg/g"});
  EXPECT_EQ(status.status.code, 1);
  EXPECT_THAT(status.err,
              HasSubstr("ProgressDeadlineExceeded: no progress for 10m: shard a: 1 restarting"));
  EXPECT_EQ(keelson({"rollout", "undo", "sg/g"}).status.code, 0);
  EXPECT_EQ(keelson({"rollout", "status", "sg/g"}).status.code, 0) << "the fix starts afresh";
  EXPECT_TRUE(completes_on("index:1"));
  EXPECT_TRUE(test::eventually([&] {
    return testing::Value(kubectl({"get", "events"}),
                          ContainsRegex("Warning +ProgressDeadlineExceeded"));
  }));
}

TEST_F(Commands, mistakes_name_their_cause) {
  EXPECT_EQ(keelson({"rollout", "status", "deployment/web"}).status.code, 2);
  const Output missing = keelson({"rollout", "status", "sg/nothing"});
  EXPECT_EQ(missing.status.code, 1);
  EXPECT_THAT(missing.err, HasSubstr("not found"));

  group = group_manifest({{"a", 1}});
  apply();
  EXPECT_THAT(status_after_a_second().err, HasSubstr("is `keelson run` running?"));
  EXPECT_THAT(keelson({"install"}).out, HasSubstr("shardgroups.carbon.taobao.com applied"));
}

// Each of the demo's processes works in its folder.
int processes_in(const std::string& folder) {
  int found = 0;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    if (std::filesystem::read_symlink(entry.path() / "cwd", error).string().starts_with(folder))
      ++found;
  }
  return found;
}

Command demo_in(const std::string& folder) {
  std::filesystem::create_directory(folder);
  return {.program = test::built_program("keelson"),
          .arguments = {"demo"},
          .environment = {{"TMPDIR", folder}}};
}

TEST(Demo, shows_shards_waiting_ends_with_a_summary_and_leaves_nothing) {
  const std::string folder = test::cluster().directory() + "/d1";
  const Output demo =
      test::must(run_process(demo_in(folder), {.timeout = std::chrono::minutes(4)}));
  ASSERT_EQ(demo.status.code, 0) << demo.err;
  EXPECT_THAT(demo.out, HasSubstr("wait for shard s5"));
  EXPECT_THAT(demo.out,
              HasSubstr("Lowest capacity   80% (floor 80%)\nPods recreated    0 of 200\n"));
  EXPECT_EQ(processes_in(folder), 0);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(Demo, ctrl_c_leaves_nothing_running) {
  const std::string folder = test::cluster().directory() + "/d2";
  const Process demo = test::must(Process::start(demo_in(folder), folder + ".log"));
  ASSERT_TRUE(test::eventually([&] {
    return read_file(folder + ".log").value_or("").find("Creating") != std::string::npos;
  }));
  EXPECT_EQ(processes_in(folder), 4);
  demo.signal(SIGINT);
  ASSERT_TRUE(demo.wait(std::chrono::seconds(30)));
  EXPECT_EQ(processes_in(folder), 0);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

}  // namespace
}  // namespace keelson::rollout
