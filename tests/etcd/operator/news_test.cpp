#include "news.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/yaml.h>

namespace keelson::etcd {
namespace {

TEST(EtcdNews, each_change_is_told_once) {
  using testing::FieldsAre;
  const Json running = Json::object({{"phase", "Running"}});
  const Json troubled = parse_yaml_document(R"(
phase: Running
conditions:
- {type: SpecAccepted, status: "False", message: too large}
- {type: Degraded, status: "True", reason: MemberDown, message: one is down}
restore: {id: a, phase: Succeeded, message: restored}
rebuild: {id: b, phase: Succeeded, message: rebuilt}
)")
                            .value();
  EXPECT_THAT(news_between({}, running),
              testing::ElementsAre(FieldsAre("Running", testing::_, false)));
  EXPECT_THAT(news_between(running, troubled),
              testing::ElementsAre(FieldsAre("SpecRefused", "too large", true),
                                   FieldsAre("MemberDown", "one is down", true),
                                   FieldsAre("RestoreSucceeded", "restored", false),
                                   FieldsAre("RebuildSucceeded", "rebuilt", true)));
  EXPECT_THAT(news_between(troubled, troubled), testing::IsEmpty());
}

}  // namespace
}  // namespace keelson::etcd
