#include <filesystem>

#include <keelson/core/file.h>

#include "fixture.h"
#include "support/cluster.h"

namespace keelson::sync::store_test {
namespace {

using FolderStoreExample = test::ClusterTest;

TEST_F(FolderStoreExample, follows_the_cluster_and_rewrites_nothing_unchanged) {
  const Scratch scratch;
  const auto copy = [&] {
    const Output output = must(run_process(test::program("folder-store", {scratch.path, "cm"})));
    ASSERT_TRUE(output.status.ok()) << output.err;
  };
  const auto file = [&](const std::string& name) {
    return scratch.path + "/default/configmaps/" + ns() + "/" + name + ".json";
  };
  for (const char* name : {"kept", "edited", "gone.v1"}) kubectl({"create", "configmap", name});
  copy();
  EXPECT_TRUE(std::filesystem::exists(file("gone.v1")));
  std::filesystem::create_hard_link(file("kept"), scratch.path + "/first");

  kubectl({"label", "configmap", "edited", "colour=blue"});
  kubectl({"delete", "configmap", "gone.v1"});
  copy();
  EXPECT_THAT(must(read_file(file("edited"))), HasSubstr(R"("colour":"blue")"));
  EXPECT_FALSE(std::filesystem::exists(file("gone.v1")));
  EXPECT_TRUE(std::filesystem::equivalent(file("kept"), scratch.path + "/first"));
}

}  // namespace
}  // namespace keelson::sync::store_test
