#include "cli/progress_picture.h"

#include <gmock/gmock.h>

namespace keelson::cli {
namespace {

using rollout::Progress;

Progress halfway() {
  return {.reason = "RollingOut",
          .message = "6 of 15",
          .capacity_percent = 80,
          .floor_percent = 80,
          .shards = {{"a", 10, 10, {{"new", 4, 4}, {"old", 6, 6}}, "waits for shard b"},
                     {"b", 5, 5, {{"new", 2, 1}, {"old", 3, 3}}, "1 restarting"}}};
}

TEST(ProgressPicture, shows_each_shard_by_version_the_floor_and_why_shards_wait) {
  EXPECT_THAT(
      draw_progress(halfway(), "shardgroup/g", Terminal(), {80, 24}),
      testing::ElementsAre("shardgroup/g  RollingOut: 6 of 15", "",
                           "a         ############==================   4/10  waits for shard b",
                           "b         ######......==================   1/5   1 restarting", "",
                           "capacity  =======================|        80%, floor 80%", "",
                           "# newest  . not ready  = older"));
  EXPECT_EQ(summarise_progress(halfway()),
            "RollingOut: 5/15 ready on the newest version, capacity 80% (floor 80%); "
            "b: 1 restarting; 1 waits for shard b");
}

TEST(ProgressPicture, fits_the_window_keeps_the_awaited_shard_and_defuses_its_text) {
  Progress progress = halfway();
  progress.shards.insert(progress.shards.begin(), 500, progress.shards.front());
  progress.shards.back().name = "slow";
  progress.shards.back().waiting = progress.message = "\x1b[2J" + std::string(300, 'x');
  for (const int columns : {45, 80, 200}) {
    const auto lines = draw_progress(progress, "shardgroup/g", {.unicode = true}, {columns, 24});
    EXPECT_LT(lines.size(), 24);
    EXPECT_THAT(lines[2], testing::StartsWith("slow"));
    for (const std::string& line : lines) {
      EXPECT_LT(display_width(line), columns) << line;
      EXPECT_THAT(line, testing::Not(testing::HasSubstr("\x1b")));
    }
  }
}

}  // namespace
}  // namespace keelson::cli
