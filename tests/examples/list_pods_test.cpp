#include <gmock/gmock.h>

#include "support/cluster.h"

namespace keelson {
namespace {

class ListPods : public test::ClusterTest {};

TEST_F(ListPods, prints_a_line_for_each_pod_that_matches) {
  // No node has that label, so they stay pending.
  const std::string nowhere = R"(--overrides={"spec":{"nodeSelector":{"no":"such"}}})";
  kubectl({"run", "a", "--image=a:1", nowhere});
  kubectl({"run", "b", "--image=b:2", nowhere});
  EXPECT_EQ(test::must(run_process(test::program("list-pods", {ns()}))).out,
            ns() + "/a Pending a:1\n" + ns() + "/b Pending b:2\n");
  EXPECT_EQ(test::must(run_process(test::program("list-pods", {ns(), "run=b"}))).out,
            ns() + "/b Pending b:2\n");
}

TEST_F(ListPods, fails_with_the_reason_when_the_selector_is_bad) {
  const Output output = test::must(run_process(test::program("list-pods", {ns(), "a b"})));
  EXPECT_EQ(output.status.code, 1);
  EXPECT_THAT(output.err, testing::HasSubstr("unable to parse"));
}

}  // namespace
}  // namespace keelson
