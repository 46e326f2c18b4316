#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include <keelson/core/text.h>
#include <keelson/sync/derived.h>
#include <keelson/sync/kubernetes.h>

namespace keelson::sync {
namespace {

Json parsed(std::string_view text) { return Json::parse(text).value(); }

Json web_service() {
  return parsed(R"({
    "metadata": {"name": "web", "namespace": "shop", "uid": "1", "creationTimestamp": "then",
      "labels": {"BCSBALANCE": "source", "BCS-WEIGHT-v1": "7", "BCS-WEIGHT-v2": "much",
                 "io.tencent.bcs.cluster": "BCS-1"},
      "annotations": {"BCSGROUP": "outer, inner", "BCSBALANCE": "leastconn"}},
    "spec": {"ports": [{"name": "stats", "port": 90, "protocol": "UDP"},
                       {"name": "http", "port": 80, "protocol": "TCP"}]}})");
}

Json slice_of(const std::string& ns, const std::string& service, std::string_view endpoints) {
  Json slice = parsed(R"({"ports": [{"name": "http", "port": 8080}, {"name": "stats"}]})");
  slice["metadata"]["namespace"] = ns;
  slice["metadata"]["labels"]["kubernetes.io/service-name"] = service;
  slice["endpoints"] = parsed(endpoints);
  return slice;
}

TEST(ExportService, the_record_is_exact_whatever_the_order_of_its_inputs) {
  std::vector<Json> slices{
      slice_of("shop", "web", R"([{"addresses": ["10.0.0.2"], "conditions": {"ready": true}},
                                  {"addresses": ["10.0.0.3"], "conditions": {"ready": false}}])"),
      slice_of("shop", "web", R"([{"addresses": ["10.0.0.2"]}, {"addresses": ["10.0.0.1"]}])"),
      slice_of("shop", "other", R"([{"addresses": ["10.0.0.8"]}])"),
      slice_of("other", "web", R"([{"addresses": ["10.0.0.9"]}])")};
  const std::vector<Json> ingresses{
      parsed(R"({"metadata": {"namespace": "shop"}, "spec": {"rules": [
    {"host": "b.example", "http": {"paths": [
      {"path": "/", "backend": {"service": {"name": "web", "port": {"number": 80}}}},
      {"path": "/no", "backend": {"service": {"name": "other", "port": {"number": 80}}}}]}},
    {"host": "a.example", "http": {"paths": [
      {"path": "/cart", "backend": {"service": {"name": "web", "port": {"name": "http"}}}}]}}]}})")};

  Json expected = parsed(R"({
    "cluster": "BCS-1", "namespace": "shop", "serviceName": "web", "BCSGroup": ["outer", " inner"],
    "balance": "source", "serviceWeight": {"v1": 7, "v2": 0}, "sslcert": false, "maxconn": 0})");
  expected["metadata"] = web_service()["metadata"];
  expected["metadata"].erase("uid");
  expected["metadata"]["clusterName"] = "eu";
  for (const auto& [host, path] : std::vector<std::pair<std::string, std::string>>{
           {"", ""}, {"a.example", "/cart"}, {"b.example", "/"}}) {
    Json& port = expected["ports"].push_back(parsed(R"({
      "name": "http", "protocol": "TCP", "servicePort": 80, "backends": [
        {"targetIP": "10.0.0.1", "targetPort": 8080}, {"targetIP": "10.0.0.2", "targetPort": 8080}]})"));
    port["BCSVHost"] = host;
    port["path"] = path;
  }
  expected["ports"].push_back(parsed(R"({"name": "stats", "protocol": "UDP", "servicePort": 90,
                                         "BCSVHost": "", "path": "", "backends": null})"));
  std::mt19937 random(3);
  for (int i = 0; i < 10; ++i) {
    std::ranges::shuffle(slices, random);
    EXPECT_EQ(export_service("eu", web_service(), slices, ingresses).value(), expected);
  }
}

TEST(ExportService, only_a_service_with_a_group_has_one) {
  Json service = parsed(R"({"metadata": {"name": "x", "labels": {"BCSGROUP": ""}}})");
  EXPECT_FALSE(export_service("eu", service, {}, {}));
  service["metadata"]["labels"]["BCSGROUP"] = "outer";
  const Json record = export_service("eu", service, {}, {}).value();
  EXPECT_TRUE(record.contains("ports") && record["ports"].is_null());
  EXPECT_EQ(record["balance"], Json(""));

  service["spec"]["ports"] = parsed(R"([{"port": 80, "protocol": "TCP"}])");
  EXPECT_FALSE(export_service("eu", service, {}, {}).value().get("ports")[0].contains("name"));
}

TEST(IpPools, each_address_is_active_reserved_available_or_outside) {
  const IpPools pools =
      ip_pools("eu", {.pod_ranges = {{"node", "10.1.0.0/29"}, {"odd", "nonsense"}},
                      .service_ranges = {"10.96.0.2/31", "10.96.0.0/30"},
                      .pod_addresses = {"10.1.0.4", "10.1.0.2", "10.1.0.4", "10.1.0.8", "::1"},
                      .service_addresses = {"10.96.0.1"}});
  EXPECT_EQ(pools.summary,
            parsed(R"({"poolnum": 2, "activeip": 3, "availableip": 4, "reservedip": 5})"));
  EXPECT_EQ(pools.detail, parsed(R"([
    {"net": "10.1.0.0", "mask": 29, "gateway": "10.1.0.1", "cluster": "eu", "hosts": ["node"],
     "active": ["10.1.0.2", "10.1.0.4"], "reserved": ["10.1.0.0", "10.1.0.1", "10.1.0.7"],
     "available": ["10.1.0.3", "10.1.0.5", "10.1.0.6"]},
    {"net": "10.96.0.0", "mask": 30, "gateway": "", "cluster": "eu", "active": ["10.96.0.1"],
     "reserved": ["10.96.0.0", "10.96.0.3"], "available": ["10.96.0.2"]}])"));
  EXPECT_THAT(pools.outside, testing::ElementsAre("10.1.0.8", "::1"));
}

TEST(IpPools, a_huge_pool_is_not_enumerated_and_its_count_saturates) {
  for (const char* range : {"fd00::/64", "::/0"}) {
    const IpPools pools = ip_pools("eu", {.pod_ranges = {{"node", range}},
                                          .service_ranges = {range},
                                          .pod_addresses = {"fd00:0::5"}});
    EXPECT_EQ(pools.summary["availableip"].int_or(), INT64_MAX);
    EXPECT_EQ(pools.detail[0]["active"], Json::array({"fd00::5"}));
    EXPECT_EQ(pools.detail[0]["reserved"].size(), 2);
    EXPECT_FALSE(pools.detail[0].contains("available"));
  }
  EXPECT_EQ(ip_pools("eu", {.service_ranges = {"fd00::/108"}}).summary["availableip"].int_or(),
            (1 << 20) - 1);
}

TEST(IpPools, the_counts_add_up_and_order_never_shows) {
  std::mt19937 random(5);
  const auto address = [&] { return "10.0.0." + std::to_string(random() % 256); };
  for (int round = 0; round < 100; ++round) {
    IpFacts facts;
    for (int i = 0; i < 6; ++i) {
      facts.pod_ranges.push_back(
          {"n" + std::to_string(i), address() + "/" + std::to_string(26 + random() % 7)});
    }
    for (int i = 0; i < 40; ++i) facts.pod_addresses.push_back(address());
    const IpPools pools = ip_pools("eu", facts);
    std::int64_t available = 0;
    for (const Json& pool : pools.detail.items()) {
      ASSERT_EQ(pool["active"].size() + pool["reserved"].size() + pool["available"].size(),
                1U << (32 - pool["mask"].int_or()));
      available += std::ssize(pool["available"].items());
    }
    ASSERT_EQ(pools.summary["availableip"].int_or(), available);
    std::ranges::shuffle(facts.pod_ranges, random);
    std::ranges::shuffle(facts.pod_addresses, random);
    ASSERT_EQ(ip_pools("eu", facts).detail, pools.detail);
  }
}

TEST(Redaction, values_go_from_the_secret_and_its_copies_and_all_else_stays) {
  const auto secret_with = [](const std::string& data, const std::string& text) {
    Json secret = parsed(R"({"kind": "Secret", "type": "Opaque", "newer": {"field": 1},
                             "metadata": {"annotations": {"note": "{\"data\":{\"a\":1}}"}}})");
    Json copy = secret;
    copy["stringData"]["password"] = text;
    secret["data"]["password"] = data;
    Json& annotations = secret["metadata"]["annotations"];
    annotations["kubectl.kubernetes.io/last-applied-configuration"] = copy.dump() + "\n";
    annotations["kapp.k14s.io/original"] = copy.dump();
    return secret;
  };
  Json secret = secret_with(base64_encode("hunter2"), "hunter2");
  redact_secret(secret);
  EXPECT_EQ(secret, secret_with(base64_encode("REDACTED"), "REDACTED"));

  Json broken = parsed(R"({"metadata": {"annotations": {
    "kubectl.kubernetes.io/last-applied-configuration": "{\"stringData\": hunter2"}}})");
  redact_secret(broken);
  EXPECT_THAT(broken.dump(), testing::Not(testing::HasSubstr("hunter2")));
}

TEST(Redaction, a_copy_that_is_compressed_or_not_json_goes_whole) {
  Json secret = parsed(R"({"data": {"password": "aHVudGVyMg=="}, "metadata": {"annotations": {
    "objectset.rio.cattle.io/applied": "H4sIAAAAAAAA", "banzaicloud.com/last-applied": "UEsDBBQA",
    "source": "kind: Secret\nstringData: {password: older}", "patch": "password: aHVudGVyMg==",
    "owner": "the shop"}}})");
  redact_secret(secret);
  EXPECT_EQ(secret["metadata"]["annotations"].size(), 5);
  for (const auto& [key, value] : secret["metadata"]["annotations"].members()) {
    EXPECT_EQ(value.string_or(), key == "owner" ? "the shop" : "REDACTED") << key;
  }
}

}  // namespace
}  // namespace keelson::sync
