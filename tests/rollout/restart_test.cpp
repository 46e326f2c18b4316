#include "rollout/restart.h"

#include <gtest/gtest.h>

namespace keelson::rollout {
namespace {

using std::chrono::seconds;

// Container c1 ran index:1 when the spec was changed to index:2, as generation 2.
class Witness : public testing::Test {
 protected:
  ContainerFacts& container() { return restart.containers.front(); }
  void runs(std::string id, std::string reported, std::string image_id) {
    container().id = std::move(id);
    container().reported = std::move(reported);
    container().image_id = std::move(image_id);
  }
  bool done_after(Duration time = {}) { return witness.judge(restart, now += time).done; }

  Restart restart{.containers = {{.name = "main",
                                  .wanted = "index:2",
                                  .reported = "index:1",
                                  .id = "c1",
                                  .image_id = "one",
                                  .running = true,
                                  .before = ContainerRun{"c1", "one", "index:1"}}},
                  .generation = 2,
                  .observed_generation = 1};
  RestartWitness witness;
  Instant now;
};

TEST_F(Witness, a_new_container_of_the_wanted_image_is_proof) {
  EXPECT_FALSE(done_after());
  runs("c2", "docker.io/library/index:2", "two");
  EXPECT_TRUE(done_after());
  container().running = false;
  EXPECT_FALSE(done_after());
}

TEST_F(Witness, the_old_container_never_counts_even_under_the_wanted_name) {
  restart.observed_generation = 2;
  runs("c1", "index:2", "one");
  EXPECT_FALSE(done_after());
  EXPECT_FALSE(done_after(seconds(3600)));
}

TEST_F(Witness, a_crash_before_the_kubelet_saw_the_change_does_not_count) {
  runs("c2", "index:1", "one");
  EXPECT_FALSE(done_after());
  EXPECT_FALSE(done_after(seconds(3600)));
  restart.observed_generation = 2;
  EXPECT_FALSE(done_after());
  runs("c3", "index:1", "one");
  EXPECT_TRUE(done_after()) << "it was started after the kubelet saw the change";
}

TEST_F(Witness, without_proof_a_new_container_counts_once_it_has_outlived_the_grace_period) {
  restart.observed_generation = 0;
  runs("c2", "index:1", "one");
  EXPECT_EQ(witness.judge(restart, now).ask_again, seconds(40));
  EXPECT_FALSE(done_after(seconds(39)));
  EXPECT_TRUE(done_after(seconds(1)));
}

TEST_F(Witness, a_reverted_edit_needs_no_restart_once_the_kubelet_has_seen_it) {
  const Json record =
      Json::parse(restart.annotation(Json::object({{"main", "index:1"}}), {})).value();
  EXPECT_EQ(record["containers"]["main"]["image"], "index:1") << "what c1 was started from";
  container().wanted = "index:1";
  restart.generation = 3;
  restart.observed_generation = 2;
  EXPECT_FALSE(done_after(seconds(3600)));
  restart.observed_generation = 3;
  EXPECT_TRUE(done_after());
}

TEST(ImageNames, are_compared_as_runtimes_spell_them) {
  EXPECT_TRUE(names_image("nginx", "docker.io/library/nginx:latest", ""));
  EXPECT_TRUE(names_image("team/app:1", "docker.io/team/app:1", ""));
  EXPECT_TRUE(names_image("localhost:5000/app", "localhost:5000/app:latest", ""));
  EXPECT_TRUE(names_image("app:1@sha256:abc", "sha256:def", "docker.io/library/app@sha256:abc"));
  EXPECT_FALSE(names_image("app:1", "docker.io/library/app:11", ""));
  EXPECT_FALSE(names_image("app:1", "example.com/app:1", ""));
  EXPECT_FALSE(names_image("app@sha256:abc", "app:1", "app@sha256:def"));
}

}  // namespace
}  // namespace keelson::rollout
