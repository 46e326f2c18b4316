#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "runtime/certificate_rotation.h"
#include "runtime/webhook_endpoint.h"
#include "support/must.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using detail::Rotation;
using test::must;
using testing::HasSubstr;

Json review_of_a_pod() {
  return must(parse_yaml_document(R"({apiVersion: admission.k8s.io/v1, request: {uid: u,
      operation: CREATE, object: {apiVersion: v1, kind: Pod, spec: {future: [1]}}}})"));
}

TEST(Admission, a_patch_holds_the_edit_alone_and_a_denial_has_none) {
  bool allowed = true;
  Webhooks webhooks;
  webhooks.mutate("/m", [&](const Admission<>&, Json& object) {
    object["spec"]["nodeName"] = "n";
    return Verdict{.allowed = allowed};
  });
  const Json response = must(webhooks.answer("/m", review_of_a_pod()))["response"];
  EXPECT_EQ(response["uid"], "u");
  EXPECT_EQ(must(base64_decode(response["patch"].string_or())),
            R"([{"op":"add","path":"/spec/nodeName","value":"n"}])");
  allowed = false;
  EXPECT_FALSE(must(webhooks.answer("/m", review_of_a_pod()))["response"].contains("patch"));
  EXPECT_THROW(webhooks.mutate("/m", {}), std::invalid_argument);
  EXPECT_THROW(webhooks.mutate("m", {}), std::invalid_argument);
}

TEST(Admission, a_handler_never_sees_another_kind) {
  Webhooks webhooks;
  webhooks.validate<core::v1::Secret>("/v", [](const auto&) { return Verdict::allow(); });
  const Json response = must(webhooks.answer("/v", review_of_a_pod()))["response"];
  EXPECT_EQ(response["allowed"], false);
  EXPECT_THAT(response["status"]["message"].string_or(), HasSubstr("Secret"));
}

TEST(Admission, what_is_no_review_is_refused_and_makes_no_new_series) {
  const Metrics metrics;
  const detail::WebhookEndpoint endpoint(
      Webhooks().validate("/v", [](const auto&) { return Verdict::allow(); }), metrics);
  const std::string good = review_of_a_pod().dump();
  const auto post = [&](const char* path, const std::string& body, const char* type) {
    return endpoint.answer({"POST", path, "", {{"content-type", type}}, body}).status;
  };
  EXPECT_EQ(post("/v", good, "application/json; charset=utf-8"), 200);
  EXPECT_EQ(post("/other", good, "application/json"), 404);
  EXPECT_EQ(post("/v", good, "text/plain"), 415);
  EXPECT_EQ(endpoint.answer({"GET", "/v"}).status, 405);
  for (const std::string& bad : {good.substr(0, 40), std::string("{}"), std::string(99999, '[')}) {
    EXPECT_EQ(post("/v", bad, "application/json"), 400);
  }
  EXPECT_THAT(metrics.text(), HasSubstr(R"(webhook_requests_total{code="400",webhook="/v"} 3)"));
  EXPECT_THAT(metrics.text(), testing::Not(HasSubstr("/other")));
}

class RotationTest : public testing::Test {
 protected:
  /// Also passes the result through a Secret's data.
  [[nodiscard]] Rotation step(const Rotation& stored, Duration published_for, Duration age = 0s,
                              const Rotation& serving = {}) const {
    const Rotation result =
        must(detail::rotate(stored, serving, published_for, options, Time::clock::now() + age));
    Json data;
    result.store_in(data);
    EXPECT_TRUE(Rotation::from_data(data) == result);
    return result;
  }

  IssuedCertificates options{.hosts = {"a.test"}, .lifetime = 100h, .overlap = 1h};
  Rotation first = step({}, 0s);
};

TEST_F(RotationTest, an_authority_is_trusted_for_an_overlap_before_and_after_its_use) {
  EXPECT_TRUE(step(first, 49h, 49h) == first);
  const Rotation prepared = step(first, 51h, 51h);
  EXPECT_TRUE(prepared.current == first.current);
  EXPECT_EQ(prepared.bundle(), first.bundle() + prepared.next.value().authority);
  EXPECT_TRUE(step(prepared, 59min, 99h) == prepared);
  const Rotation switched = step(prepared, 1h);
  EXPECT_TRUE(switched.current == prepared.next);
  EXPECT_THAT(step(switched, 59min).bundle(), HasSubstr(first.bundle()));
  EXPECT_EQ(step(switched, 1h).bundle(), prepared.next.value().authority);
}

TEST_F(RotationTest, what_has_expired_or_is_damaged_is_replaced_at_once) {
  EXPECT_FALSE(step(first, 0s, 101h, first).current == first.current);
  const Rotation other = step({}, 0s);
  for (const char* key : {"ca.crt", "tls.crt", "tls.key"}) {
    Json data;
    Json others;
    first.store_in(data);
    other.store_in(others);
    data[key] = others[key];
    EXPECT_FALSE(Rotation::from_data(data).current) << key;
  }
  EXPECT_TRUE(step({.next = other.current}, 0s).current == other.current);
}

TEST_F(RotationTest, replicas_that_disagree_on_hosts_settle_on_all_of_them) {
  options.hosts = {"b.test"};
  const Rotation both = step(step(step(first, 0s), 1h), 1h);
  EXPECT_THAT(both.current.value().hosts, testing::ElementsAre("a.test", "b.test"));
  options.hosts = {"a.test"};
  EXPECT_TRUE(step(both, 1h) == both);
}

}  // namespace
}  // namespace keelson
