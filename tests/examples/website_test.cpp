#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "support/cluster.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::must;

const bool complete_cluster = test::use_cluster(sandbox::ClusterOptions::complete(1));
const std::string operator_user = "system:serviceaccount:default:website-operator";

class WebsiteOperator : public test::ClusterTest {
 protected:
  WebsiteOperator() {
    kubectl({"apply", "-f", "examples/website/crd.yaml"});
    EXPECT_TRUE(test::kubectl({"apply", "-f", "examples/website/rbac.yaml"}).status.ok());
    // It takes both the kind and the role, and the server learns of each by a watch.
    EXPECT_TRUE(eventually([] {
      return test::kubectl({"get", "websites", "-A", "--as=" + operator_user}).status.ok();
    }));
    operator_ = start();
  }
  ~WebsiteOperator() override { EXPECT_TRUE(operator_->stop(60s).ok()); }

  // With only the rights that rbac.yaml gives.
  [[nodiscard]] Process start() const {
    Command command = test::program("website-operator");
    command.environment["KUBECONFIG"] = must(test::cluster().add_user(operator_user));
    return must(Process::start(command, test::cluster().directory() + "/website-operator.log"));
  }

  [[nodiscard]] testing::AssertionResult becomes(const std::string& object, const std::string& path,
                                                 const std::string& wanted) const {
    std::string seen;
    const auto matches = [&] {
      seen = kubectl({"get", object, "--ignore-not-found", "-o=jsonpath=" + path});
      return seen == wanted;
    };
    if (eventually(matches)) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << path << " is " << seen << "\n"
           << must(read_file(test::cluster().directory() + "/website-operator.log"));
  }

  [[nodiscard]] testing::AssertionResult blog_becomes(const std::string& state) const {
    return becomes("website/blog",
                   "{.status.conditions[0].reason} at {.status.conditions[0].observedGeneration}"
                   " with {.status.readyReplicas}",
                   state);
  }

  [[nodiscard]] std::string listed_url() const {
    return test::kubectl({"get", "configmap/site." + ns() + ".blog", "-o=jsonpath={.data.url}"})
        .out;
  }

  std::optional<Process> operator_;
};

TEST_F(WebsiteOperator, serves_follows_the_spec_repairs_drift_and_cleans_up) {
  kubectl({"apply", "-f", "examples/website/site.yaml"});
  ASSERT_TRUE(blog_becomes("Serving at 1 with 2"));
  const std::string url = "http://site-blog." + ns() + ".svc";
  EXPECT_EQ(listed_url(), url);
  EXPECT_TRUE(becomes("service/site-blog", "{.metadata.ownerReferences[0].name}", "blog"));
  EXPECT_TRUE(eventually([&] {
    return !kubectl({"get", "events", "--field-selector=reason=Serving", "-o=name"}).empty();
  }));

  const std::string env = "{.spec.template.spec.containers[0].env[*].name}";
  kubectl({"patch", "website/blog", "--type=merge", "-p",
           R"({"spec":{"replicas":0,"env":{"A":"1"}}})"});
  EXPECT_TRUE(blog_becomes("Serving at 2 with 0"));
  EXPECT_TRUE(becomes("deployment/site-blog", env, "A"));
  kubectl({"patch", "website/blog", "--type=merge", "-p", R"({"spec":{"env":null}})"});
  EXPECT_TRUE(becomes("deployment/site-blog", env, ""));

  kubectl({"scale", "deployment/site-blog", "--replicas=1"});
  kubectl({"delete", "service/site-blog"});
  test::kubectl({"delete", "configmap/site." + ns() + ".blog"});
  EXPECT_TRUE(becomes("deployment/site-blog", "{.spec.replicas}", "0"));
  EXPECT_TRUE(becomes("service/site-blog", "{.spec.ports[0].port}", "80"));
  EXPECT_TRUE(eventually([&] { return listed_url() == url; }));

  EXPECT_TRUE(operator_->stop(60s).ok());
  kubectl({"delete", "website/blog", "--wait=false"});
  EXPECT_EQ(listed_url(), url);
  operator_ = start();
  EXPECT_TRUE(becomes("website/blog", "{.metadata.name}", ""));
  EXPECT_EQ(listed_url(), "");
}

TEST_F(WebsiteOperator, a_standby_takes_over_and_writes_nothing_to_what_is_settled) {
  kubectl({"apply", "-f", "examples/website/site.yaml"});
  kubectl({"patch", "website/blog", "--type=merge", "-p", R"({"spec":{"env":{"A":"1","B":""}}})"});
  ASSERT_TRUE(blog_becomes("Serving at 2 with 2"));
  Process standby = start();
  EXPECT_TRUE(operator_->stop(60s).ok());
  const auto audit = test::cluster().audit_log().from_now();
  operator_ = std::move(standby);

  // A new site shows that the standby has been through the queue.
  const std::string other = test::fresh_namespace();
  test::kubectl({"apply", "-n", other, "-f", "examples/website/site.yaml"});
  ASSERT_TRUE(
      test::kubectl({"wait", "-n", other, "--for=condition=Ready", "--timeout=90s", "website/blog"})
          .status.ok());
  EXPECT_GT(must(audit.count({.user = operator_user, .ns = other})), 0U);
  EXPECT_EQ(must(audit.count({.user = operator_user, .ns = ns()})), 0U);
  EXPECT_EQ(must(audit.count({.user = operator_user, .name = "site." + ns() + ".blog"})), 0U);
}

TEST_F(WebsiteOperator, leaves_anothers_deployment_alone_and_says_so) {
  kubectl({"create", "deployment", "site-blog", "--image=theirs:1", "--replicas=0"});
  kubectl({"apply", "-f", "examples/website/site.yaml"});
  ASSERT_TRUE(blog_becomes("Failed at 1 with 0"));
  EXPECT_TRUE(
      becomes("deployment/site-blog", "{.spec.template.spec.containers[*].image}", "theirs:1"));
  kubectl({"delete", "deployment/site-blog"});
  EXPECT_TRUE(blog_becomes("Serving at 1 with 2"));
}

TEST(WebsiteCheck, passes_with_the_operator) {
  const Output output =
      must(run_process({test::built_program("website-check"),
                        {test::built_program("website-operator"), "examples/website/crd.yaml"}},
                       {.timeout = 3min}));
  EXPECT_EQ(output.out, "The site is served.\n") << output.err;
}

}  // namespace
}  // namespace keelson
