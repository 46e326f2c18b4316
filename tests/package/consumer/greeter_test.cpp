#include <gtest/gtest.h>

#include <keelson/api/core/v1.h>
#include <keelson/sandbox/fixture.h>

using keelson::core::v1::Pod;

struct Greeter : testing::Test, keelson::sandbox::Fixture {};

TEST_F(Greeter, gives_a_labelled_map_a_pod) {
  keelson::Process greeter = start({"./greeter"});
  kubectl({"create", "configmap", "world"});
  kubectl({"label", "configmap", "world", "greet=yes"});

  ASSERT_TRUE(eventually([&] { return client().api<Pod>(ns()).get("world").has_value(); }));
  EXPECT_TRUE(greeter.stop(std::chrono::minutes(1)).ok());
}
