#include <algorithm>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/file.h>

#include "support/cluster.h"

namespace keelson {
namespace {

using test::must;

class WatchPods : public test::ClusterTest {};

TEST_F(WatchPods, says_how_many_it_synced_and_keeps_watching) {
  kubectl({"run", "a", "--image=a"});
  kubectl({"run", "b", "--image=b"});
  const std::string log = test::cluster().directory() + "/watch-pods.log";
  Process watcher = must(Process::start(test::program("watch-pods"), log));
  const auto printed = [&](const std::string& text) {
    return test::eventually([&] { return must(read_file(log)) == text; });
  };
  ASSERT_TRUE(printed("synced 2 pods\n")) << must(read_file(log));
  kubectl({"patch", "pod", "a", "--subresource=status", "-p", R"({"status":{"phase":"Running"}})"});
  EXPECT_TRUE(printed("synced 2 pods\n" + ns() + "/a is Running\n")) << must(read_file(log));
  EXPECT_TRUE(watcher.stop(std::chrono::seconds(30)).ok());
}

TEST_F(WatchPods, fails_with_the_reason_when_it_may_not_list) {
  Command command = test::program("watch-pods");
  command.environment["KUBECONFIG"] = must(test::cluster().add_user("nobody"));
  const Output output = must(run_process(command));
  EXPECT_EQ(output.status.code, 1);
  EXPECT_THAT(output.err, testing::HasSubstr("forbidden"));
}

TEST(WatchPodsSource, has_at_most_forty_lines) {
  EXPECT_LE(std::ranges::count(must(read_file("examples/watch_pods.cpp")), '\n'), 40);
}

}  // namespace
}  // namespace keelson
