#include <gtest/gtest.h>

#include "rollout/feed.h"

namespace keelson::rollout {
namespace {

class OverlayTest : public testing::Test {
 protected:
  static Stamp stamp(const std::string& name, std::uint64_t version) {
    return {.key = {"ns", name}, .uid = name, .version = version, .family = "f"};
  }

  // What shows when the cache has reached `version` and holds `cached`, such as `a3 b5`.
  std::string seen(std::uint64_t version, const std::vector<Stamp>& cached) {
    std::vector<Shared<Stamp>> shared;
    shared.reserve(cached.size());
    for (const Stamp& each : cached) shared.push_back(std::make_shared<Stamp>(each));
    std::string text;
    for (const auto& each : overlay.over(shared, "f", version)) {
      text += (text.empty() ? "" : " ") + each->uid + std::to_string(each->version);
    }
    return text;
  }

  Overlay<Stamp> overlay;
};

TEST_F(OverlayTest, own_writes_show_until_the_cache_has_caught_up) {
  overlay.note(stamp("a", 5));
  overlay.note(stamp("c", 6));
  EXPECT_EQ(seen(3, {stamp("b", 1), stamp("c", 2)}), "a5 b1 c6");
  EXPECT_EQ(seen(5, {stamp("a", 5), stamp("c", 2)}), "a5 c6");
  EXPECT_EQ(seen(9, {stamp("c", 8)}), "c8") << "a was deleted since";
}

TEST_F(OverlayTest, an_answer_that_was_overtaken_changes_nothing) {
  overlay.note(stamp("a", 7));
  overlay.note(stamp("a", 5));
  EXPECT_EQ(seen(3, {stamp("a", 2)}), "a7");
}

TEST_F(OverlayTest, what_we_deleted_stays_gone_while_the_cache_still_has_it) {
  overlay.note_gone(std::make_shared<Stamp>(stamp("a", 5)));
  EXPECT_EQ(seen(4, {}), "");
  EXPECT_EQ(seen(5, {stamp("a", 5)}), "");
  EXPECT_EQ(seen(6, {stamp("a", 6)}), "");
}

TEST_F(OverlayTest, after_a_list_a_lagging_cache_brings_nothing_back) {
  overlay.note(stamp("a", 7));
  overlay.note_complete("f", 10);
  EXPECT_EQ(seen(2, {}), "a7");
  EXPECT_EQ(seen(8, {stamp("a", 7), stamp("b", 8)}), "a7");
  EXPECT_EQ(seen(11, {stamp("a", 7), stamp("c", 11)}), "a7 c11");
}

}  // namespace
}  // namespace keelson::rollout
