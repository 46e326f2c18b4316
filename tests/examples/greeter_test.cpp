#include <algorithm>

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "support/cluster.h"
#include "support/must.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;

class GreeterTest : public test::ClusterTest {
 protected:
  [[nodiscard]] std::string pods(const std::string& field) const {
    return kubectl({"get", "pods", "-o=jsonpath={.items[*].metadata." + field + "}"});
  }
};

TEST_F(GreeterTest, keeps_a_pod_for_each_labelled_map_and_then_writes_nothing) {
  Process greeter = test::must(Process::start(test::program("greeter")));
  kubectl({"create", "configmap", "ignored"});
  kubectl({"create", "configmap", "world"});
  kubectl({"label", "configmap", "world", "greet=yes"});
  ASSERT_TRUE(test::eventually([&] { return pods("name") == "world"; }));
  EXPECT_EQ(pods("ownerReferences[0].kind"), "ConfigMap");

  kubectl({"delete", "pod", "world", "--wait=false"});
  ASSERT_TRUE(test::eventually(
      [&] { return kubectl({"get", "events", "-o=jsonpath={.items[*].count}"}) == "2"; }));
  EXPECT_EQ(pods("name"), "world");
  EXPECT_TRUE(greeter.stop(60s).ok());
  const Output lease = test::kubectl({"get", "lease", "greeter", "-o=jsonpath={.spec}"});
  EXPECT_THAT(lease.out, testing::HasSubstr("renewTime"));
  EXPECT_THAT(lease.out, testing::Not(testing::ContainsRegex(R"("holderIdentity":"[^"])")));

  const auto audit = test::cluster().audit_log().from_now();
  greeter = test::must(Process::start(test::program("greeter")));
  ASSERT_TRUE(
      test::eventually([&] { return test::must(audit.count({.resource = "leases"})) > 1; }));
  EXPECT_EQ(test::must(audit.count({.ns = ns()})), 0U);
}

TEST(Greeter, fits_in_40_lines_and_is_what_the_guide_shows) {
  const std::string source = test::must(read_file("examples/greeter.cpp"));
  EXPECT_LE(std::ranges::count(source, '\n'), 40);
  EXPECT_THAT(test::must(read_file("docs/controllers.md")), testing::HasSubstr(source));
}

}  // namespace
}  // namespace keelson
