#include <keelson/core/file.h>

#include "small_mirror.h"

namespace keelson::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::MatchesRegex;

constexpr const char* clusterpedia = "/apis/clusterpedia.io/v1beta1/resources";

class ServedToKubectl : public EitherStore {
 protected:
  ServedToKubectl() { start(); }
};
KEELSON_ON_BOTH_STORES(ServedToKubectl);

class Served : public SmallMirror {
 protected:
  Served() { start(); }
};

TEST_P(ServedToKubectl, gets_and_describes_in_all_clusters_in_one_and_in_the_past) {
  const Output all = kubectl({"get", "po", "-n", "shop", "--chunk-size=2"});
  EXPECT_THAT(all.out, MatchesRegex("CLUSTER +NAME +READY +STATUS +RESTARTS +AGE\n"
                                    "prod +web-a +0/1 +Running +0 +60m\n"
                                    "staging +cache .*\nstaging +web-a .*\n"));
  EXPECT_EQ(all.err, "");
  EXPECT_THAT(kubectl({"describe", "pod", "web-a", "-n", "shop"}, "/clusters/prod").out,
              ContainsRegex("Image: +[^\n]*web:1.3\n.*Events:.*Warning +BackOff"));
  EXPECT_THAT(kubectl({"get", "pods", "-n", "shop"}, "/clusters/prod/at/55m").out,
              MatchesRegex("NAME .*\nweb-a .* 5m\nweb-b .* 5m\n"));
}

TEST_P(ServedToKubectl, takes_clusterpedias_search_labels_and_parameters) {
  const std::string ours = "search.clusterpedia.io/";
  EXPECT_THAT(kubectl({"get", "pods", "-A", "-l",
                       ours + "owner-name=web," + ours + "owner-seniority=1,app=web"},
                      clusterpedia + std::string("/clusters/prod"))
                  .out,
              MatchesRegex("NAMESPACE +CLUSTER +NAME [^\n]*\nshop +prod +web-a [^\n]*\n"));
  Json young = pod("shop", "young", "x");
  young["metadata"]["creationTimestamp"] = minute(50);
  put("staging", "pods", young);
  const auto label = [&](const std::string& text) {
    return "labelSelector=" + net::percent_encode(text);
  };
  const std::pair<std::string, const char*> cases[] = {
      {"clusters=prod", "prod/vault prod/web-a"},
      {label(ours + "clusters in (staging, prod)," + ours + "names=web-a"),
       "prod/web-a staging/web-a"},
      {label(ours + "namespaces in (bank)"), "prod/vault"},
      {label("internalstorage.clusterpedia.io/fuzzy-name in (ca,he)"), "staging/cache"},
      {label(ours + "orderby in (name_desc,cluster_desc)," + ours + "size=2," + ours + "offset=1"),
       "staging/web-a prod/web-a"},
      {label("search.keelson.dev/at=55m") + "&names=web-b", "prod/web-b"},
      {"orderby=created_at%20desc&limit=1", "staging/young"},
      {"since=" + minute(50), "staging/young"},
      {"before=" + minute(50) + "&limit=1&continue=3", "staging/web-a"},
      {"ownerUID=prod-web-1", "prod/web-a"},
      {"ownerName=web", ""},
      {"ownerName=web&ownerGR=deployments.apps&ownerSeniority=1", "prod/web-a"},
      {"ownerName=web&ownerGR=replicasets.apps&ownerSeniority=1", ""},
      {"fieldSelector=" + net::percent_encode("spec.containers[].image in (redis:7)"),
       "staging/cache"}};
  for (const auto& [parameters, expected] : cases) {
    EXPECT_EQ(found_in(get_json(clusterpedia + ("/api/v1/pods?" + parameters))), expected)
        << parameters;
  }
}

TEST_P(ServedToKubectl, pages_show_one_moment_while_objects_come_and_go) {
  const Json first = get_json("/api/v1/pods?limit=2&withRemainingCount=true");
  EXPECT_EQ(found_in(first), "prod/vault prod/web-a");
  EXPECT_EQ(first["metadata"]["remainingItemCount"], 2);
  put("staging", "pods", pod("shop", "cache", "redis:7"), true);
  put("staging", "pods", pod("shop", "new", "x"));
  const Json second = get_json("/api/v1/pods?limit=2&continue=" +
                               std::string(first["metadata"]["continue"].string_or()));
  EXPECT_EQ(found_in(second), "staging/cache staging/web-a");
  EXPECT_FALSE(second["metadata"].contains("continue"));
}

TEST_F(Served, a_list_without_a_limit_is_whole) {
  for (int i = 0; i < 1100; ++i) put("prod", "pods", pod("many", "p" + std::to_string(i), "x"));
  EXPECT_EQ(get_json("/api/v1/namespaces/many/pods").get("items").size(), 1100U);
  const net::Response response =
      get("/api/v1/pods?limit=1",
          {{"Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}});
  EXPECT_THAT(response.body, HasSubstr("\"PartialObjectMetadata\""));
  EXPECT_THAT(response.body, testing::Not(HasSubstr("spec")));
}

TEST_F(Served, collections_span_kinds) {
  EXPECT_THAT(kubectl({"get", "collectionresources"}).out,
              ContainsRegex("workloads +deployments.apps"));
  EXPECT_THAT(kubectl({"get", "collectionresources", "workloads"}).out,
              ContainsRegex("\nprod +apps +v1 +Deployment +shop +web +60m\n$"));
  const std::string any = "/apis/clusterpedia.io/v1beta1/collectionresources/any?";
  EXPECT_EQ(found_in(get_json(any + "groups=apps&resources=/nodes")),
            "prod/web prod/node-1 prod/web-1");
  const Json page = get_json(any + "resources=/v1/pods&limit=1&onlyMetadata=true");
  EXPECT_TRUE(page["continue"].is_string());
  EXPECT_THAT(page["items"][0].members(), testing::SizeIs(3));
}

TEST_F(Served, tells_kubectl_what_is_unknown_ambiguous_stale_or_refused) {
  EXPECT_THAT(kubectl({"get", "pods"}, "/clusters/prd").err, HasSubstr("it has prod, staging"));
  EXPECT_THAT(kubectl({"get", "pod", "web-a", "-n", "shop"}).err,
              HasSubstr("clusters prod, staging"));
  EXPECT_THAT(kubectl({"get", "pod", "web-b", "-n", "shop"}).err,
              HasSubstr("pods \"web-b\" not found"));
  EXPECT_THAT(kubectl({"delete", "pod", "cache", "-n", "shop"}).err, HasSubstr("read-only"));
  clock.advance(std::chrono::minutes(10));
  report("prod");
  EXPECT_EQ(kubectl({"get", "pods", "-A"}).err,
            "Warning: the copy of staging is as of 10m ago (no sync is running)\n");

  const std::tuple<const char*, int, const char*> cases[] = {
      {"/api/v1/secrets", 404, "it has configmaps, "},
      {"/api/v1/pods?clusters=prd", 404, "it has prod, staging"},
      {"/api/v1/pods?labelSelector=search.clusterpedia.io/cluster%3Dprod", 400, "no search label"},
      {"/api/v1/pods?whereSQL=1", 400, "not offered"},
      {"/api/v1/pods?orderby=uid", 400, "can't order"},
      {"/api/v1/pods?limit=-1", 400, "limit must be"},
      {"/api/v1/pods?continue=k1.nonsense", 400, ""},
      {"/api/v1/pods?ownerName=a&ownerSeniority=99", 400, "0 to 8"},
      {"/api/v1/namespaces/shop/pods/cache/log", 405, "only objects"}};
  for (const auto& [path, status, message] : cases) {
    const net::Response response = get(path);
    EXPECT_EQ(response.status, status) << path;
    EXPECT_THAT(response.body, HasSubstr(message));
  }
}

TEST_F(Served, never_passes_off_an_object_as_another_version) {
  for (const auto& [cluster, version] : {std::pair{"prod", "v1"}, {"staging", "v2"}}) {
    must(store->open_kind(claims[cluster], {.resource = {"x.dev", version, "Toy", "toys", false}}));
    put(cluster, "toys.x.dev", yaml("metadata: {name: top}"));
  }
  const net::Response response = get("/apis/x.dev/v2/toys");
  EXPECT_EQ(found_in(must(Json::parse(response.body))), "staging/top");
  EXPECT_THAT(net::find_header(response.headers, "warning"),
              HasSubstr("prod has them in x.dev/v1"));
  EXPECT_EQ(found_in(get_json("/apis/x.dev/v2/toys?clusters=prod")), "");
}

TEST_F(Served, offers_a_kind_whose_definition_is_gone_only_in_the_past) {
  must(store->open_kind(claims["prod"], {.resource = {"x.dev", "v1", "Toy", "toys"}}));
  EXPECT_EQ(get("/apis/x.dev/v1").status, 200);
  must(store->report(claims["prod"], {.kinds = {{.kind = "toys.x.dev", .state = "removed"}}}));
  EXPECT_EQ(get("/apis/x.dev/v1").status, 404);
  EXPECT_EQ(get("/at/1m/apis/x.dev/v1").status, 200);
}

TEST_P(ServedToKubectl, watches_until_interrupted) {
  const std::string log = folder + "/out";
  const Process watch =
      must(Process::start(kubectl_command({"get", "pods", "-n", "shop", "-l", "app=cache", "-w",
                                           "--output-watch-events"}),
                          log));
  const auto shows = [&](const char* pattern) {
    return eventually([&] { return testing::Value(must(read_file(log)), ContainsRegex(pattern)); })
           << must(read_file(log));
  };
  ASSERT_TRUE(shows("ADDED +staging +cache "));
  put("prod", "pods", pod("shop", "cache-1", "redis:7"));
  put("prod", "pods", pod("shop", "cache-1", "redis:8"));
  put("prod", "pods", pod("shop", "cache-1", "redis:8"), true);
  EXPECT_TRUE(shows("ADDED +prod +cache-1 .*MODIFIED +prod +cache-1 .*DELETED +prod +cache-1 "));
}

}  // namespace
}  // namespace keelson::test
