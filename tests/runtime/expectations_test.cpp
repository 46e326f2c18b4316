#include <keelson/runtime/expectations.h>

#include "scripted_cache.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;

class ExpectationsTest : public testing::Test {
 protected:
  const Key owner{"ns", "owner"};
  const Key a{"ns", "a"};
  ManualClock clock;
  test::ScriptedCache parts{"Part"};
  Expectations expected{parts.cache(), 5min, clock};
};

TEST_F(ExpectationsTest, every_create_of_an_owner_must_show) {
  expected.expect_create(owner, a);
  expected.expect_create(owner, {"ns", "b"});
  parts.show(EventType::added, "{namespace: ns, name: a, uid: a1}");
  EXPECT_FALSE(expected.satisfied(owner));
  EXPECT_TRUE(expected.satisfied({"ns", "another"}));
  parts.show(EventType::added, "{namespace: ns, name: b, uid: b1}");
  EXPECT_TRUE(expected.satisfied(owner));
}

TEST_F(ExpectationsTest, an_object_that_came_and_went_has_shown) {
  expected.expect_create(owner, a);
  parts.show(EventType::added, "{namespace: ns, name: a, uid: a1}");
  parts.show(EventType::deleted, "{namespace: ns, name: a, uid: a1}");
  EXPECT_TRUE(test::eventually([&] { return expected.satisfied(owner); }));
}

TEST_F(ExpectationsTest, an_earlier_object_of_the_same_name_does_not_count) {
  parts.show(EventType::added, "{namespace: ns, name: a, uid: a1}");
  parts.show(EventType::deleted, "{namespace: ns, name: a, uid: a1}");
  expected.expect_create(owner, a);
  EXPECT_TRUE(test::consistently([&] { return !expected.satisfied(owner); }, 50ms));
}

TEST_F(ExpectationsTest, a_delete_shows_as_terminating_or_as_another_uid) {
  expected.expect_delete(owner, parts.show(EventType::added, "{namespace: ns, name: a, uid: a1}"));
  parts.show(EventType::modified, "{namespace: ns, name: a, uid: a1, labels: {a: b}}");
  EXPECT_FALSE(expected.satisfied(owner));
  const Object second = parts.show(EventType::modified, "{namespace: ns, name: a, uid: a2}");
  EXPECT_TRUE(expected.satisfied(owner));

  expected.expect_delete(owner, second);
  parts.show(EventType::modified,
             "{namespace: ns, name: a, uid: a2, deletionTimestamp: '2024-01-01T00:00:00Z'}");
  EXPECT_TRUE(expected.satisfied(owner));
}

TEST_F(ExpectationsTest, a_change_shows_as_a_new_version) {
  expected.expect_change(owner, parts.show(EventType::added, "{namespace: ns, name: a, uid: a1}"));
  EXPECT_FALSE(expected.satisfied(owner));
  parts.show(EventType::modified, "{namespace: ns, name: a, uid: a1}");
  EXPECT_TRUE(expected.satisfied(owner));
}

TEST_F(ExpectationsTest, a_refused_write_is_not_awaited) {
  expected.expect_create(owner, a);
  expected.write_failed(owner, a, {.code = Code::forbidden});
  EXPECT_TRUE(expected.satisfied(owner));
}

TEST_F(ExpectationsTest, a_write_of_unknown_fate_is_awaited_until_the_timeout) {
  expected.expect_create(owner, a);
  expected.write_failed(owner, a, {.code = Code::timeout});
  clock.advance(5min - 1s);
  EXPECT_FALSE(expected.satisfied(owner));
  clock.advance(1s);
  EXPECT_TRUE(expected.satisfied(owner));
}

TEST_F(ExpectationsTest, forgetting_an_owner_leaves_the_others) {
  expected.expect_create(owner, a);
  expected.expect_create({"ns", "owner2"}, {"ns", "b"});
  expected.forget(owner);
  EXPECT_TRUE(expected.satisfied(owner));
  EXPECT_FALSE(expected.satisfied({"ns", "owner2"}));
}

}  // namespace
}  // namespace keelson
