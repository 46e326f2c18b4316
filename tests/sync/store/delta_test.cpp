#include "sync/store/delta.h"

#include <random>

#include "fixture.h"

namespace keelson::sync::store_test {
namespace {

TEST(StoredDelta, any_edit_is_valid_json_and_rebuilds_its_target) {
  std::mt19937 random(7);
  const Names pieces{"\"", "\\", ",", "\n", "é", "è", "🚢", "🚣", "\"name\":\"web\",", "0", "1"};
  for (int round = 0; round < 500; ++round) {
    Names parts(random() % 200);
    for (std::string& part : parts) part = pieces[random() % pieces.size()];
    std::string base;
    std::string target;
    for (const std::string& part : parts) {
      base += part;
      if (random() % 30 != 0) target += part;
      if (random() % 30 == 0) target += pieces[random() % pieces.size()];
    }
    std::string delta;
    std::string rebuilt;
    ASSERT_TRUE(sql::make_delta(base, nullptr, target, SIZE_MAX, delta));
    ASSERT_TRUE(Json::parse(delta)) << delta;
    ASSERT_TRUE(sql::apply_delta(base, delta, rebuilt));
    ASSERT_EQ(rebuilt, target);
    ASSERT_FALSE(sql::make_delta(base, nullptr, target, delta.size() - 1, rebuilt));
    ASSERT_FALSE(sql::apply_delta(base, delta.substr(0, random() % delta.size()), rebuilt));
  }
}

TEST(StoredDelta, a_copy_from_outside_the_base_is_refused) {
  std::string text;
  for (const char* delta : {"[[0,5]]", "[[5,0]]", "[[1,18446744073709551615]]", "[[-1,1]]"}) {
    EXPECT_FALSE(sql::apply_delta("base", delta, text)) << delta;
  }
  EXPECT_TRUE(sql::apply_delta("base", R"(["c",[1,3]])", text));
  EXPECT_EQ(text, "case");
}

}  // namespace
}  // namespace keelson::sync::store_test
