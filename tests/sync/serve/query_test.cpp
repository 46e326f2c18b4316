#include <filesystem>

#include "small_mirror.h"

namespace keelson::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class QueryCommand : public EitherStore {
 protected:
  std::string found(Words words) const {
    words.emplace_back("-ojson");
    const Output output = query(std::move(words));
    EXPECT_TRUE(output.status.ok()) << output.err;
    return found_in(must(Json::parse(output.out)));
  }
};
KEELSON_ON_BOTH_STORES(QueryCommand);

using QueryOutput = SmallMirror;

TEST_P(QueryCommand, finds_by_name_namespace_label_field_owner_and_image_across_clusters) {
  const std::pair<Words, const char*> cases[] = {
      {{"po"}, "prod/vault prod/web-a staging/cache staging/web-a"},
      {{"pod", "web-a"}, "prod/web-a staging/web-a"},
      {{"Pod/cache", "deploy/web"}, "staging/cache prod/web"},
      {{"all", "--cluster", "prod", "-n", "shop"}, "prod/web-a prod/web prod/web-1"},
      {{"nodes,pods", "-n", "bank,other"}, "prod/node-1 prod/vault"},
      {{"pods", "--name", "ach"}, "staging/cache"},
      {{"pods", "--name", "%"}, ""},
      {{"pods", "-l", "app notin (web),tier!=db"}, "prod/vault staging/cache"},
      {{"pods", "--field-selector", "spec.containers.image=redis:7"}, "staging/cache"},
      {{"pods", "--field-selector", "spec.hostNetwork=false,metadata.namespace!=shop"},
       "prod/vault"},
      {{"pods", "--field-selector", "metadata.namespace=bank", "-n", "shop"}, ""},
      {{"pods", "--owner", "deploy/web"}, "prod/web-a"},
      {{"pods", "--owner", "deploy/other"}, ""},
      {{"pods", "--image", "web"}, "prod/web-a staging/web-a"},
      {{"pods", "--image", "web:1.2"}, ""},
      {{"pods", "--image", "busybox"}, "prod/vault"},
      {{"pods", "--sort-by", ".spec.containers[0].image"},
       "staging/cache staging/web-a prod/web-a prod/vault"},
      {{"pods", "--limit", "1"}, "prod/vault"}};
  for (const auto& [words, expected] : cases) {
    EXPECT_EQ(found(words), expected) << serve::joined(words, " ");
  }
}

TEST_P(QueryCommand, shows_the_past_and_says_when_that_is_in_doubt) {
  EXPECT_EQ(found({"pods", "--image", "web:1.2", "--at", minute(5)}), "prod/web-a prod/web-b");
  EXPECT_EQ(found({"pods", "--owner", "deploy/web", "--at", minute(15)}), "prod/web-a prod/web-b");
  EXPECT_EQ(found({"pods", "--image", "web:1.2", "--at", minute(25)}), "");
  EXPECT_EQ(query({"pods", "--at", minute(25)}).err, "Data: as of " + minute(25) + ".\n");
  EXPECT_THAT(query({"pods", "--at", minute(32)}).err, HasSubstr("may have changed unseen"));
  EXPECT_THAT(query({"pods", "--at", "3h"}).err, HasSubstr("begins only at"));
}

TEST_P(QueryCommand, a_time_before_a_cluster_joined_the_mirror_is_in_doubt) {
  put("staging", "nodes", yaml("metadata: {name: old-but-seen-only-now}"));
  const Output output = query({"nodes", "--at", minute(25)});
  EXPECT_THAT(output.err, HasSubstr("nodes of staging were not yet mirrored"));
  EXPECT_THAT(output.err, testing::Not(HasSubstr("of prod")));
}

TEST_P(QueryCommand, an_object_that_is_nested_too_deeply_to_show_says_so) {
  const std::string json = R"({"spec":)" + std::string(300, '[') + std::string(300, ']') + "}";
  must(store->apply(claims["prod"],
                    {.kind = "pods", .changes = {{{"shop", "deep"}, "", "", json}}}));
  EXPECT_THAT(query({"pods", "deep", "-o", "yaml"}).out, HasSubstr("keelson.dev/not-shown"));
}

TEST_P(QueryCommand, history_has_diffs_deletions_and_gaps_in_order) {
  const Output output = query({"pods", "-l", "app=web", "--cluster", "prod", "--history"});
  EXPECT_THAT(output.out,
              ContainsRegex("ADDED +prod pods shop/web-b\n.*MODIFIED +prod pods shop/web-a\n"
                            "@@ spec.containers\n.*-  - image: [^\n]*web:1.2\n"
                            "\\+  - image: [^\n]*web:1.3\n.*DELETED +prod pods shop/web-b\n"
                            ".*GAP .*the watch expired\n$"));
  EXPECT_THAT(output.out, Not(HasSubstr("resourceVersion")));
  EXPECT_THAT(query({"pod", "cache", "--history"}).out, Not(HasSubstr("GAP")));
  const Output deleted =
      query({"pod", "web-b", "--history", "--since", minute(15), "--at", minute(25), "-ojson"});
  const Json entry = must(Json::parse(deleted.out));
  EXPECT_EQ(entry["type"], "DELETED");
  EXPECT_EQ(entry["object"]["spec"]["nodeName"], "node-1");
}

TEST_F(QueryOutput, has_kubectls_formats) {
  EXPECT_THAT(
      query({"pods", "--image", "redis"}).out,
      testing::MatchesRegex("CLUSTER +NAMESPACE +NAME +READY +STATUS +RESTARTS +AGE +IMAGES\n"
                            "staging +shop +cache +0/1 +Running +0 +6.m +redis:7\n"));
  EXPECT_THAT(query({"pod", "cache", "-owide", "--no-headers", "--show-labels"}).out,
              testing::MatchesRegex("staging .* node-1 .* app=cache\n"));
  EXPECT_EQ(query({"deploy,no", "-o", "name"}).out, "deployment.apps/web\nnode/node-1\n");
  EXPECT_EQ(yaml(query({"pods", "-o", "yaml"}).out).get("items").size(), 4U);
  EXPECT_EQ(query({"no", "-o", "custom-columns=N:.metadata.name,X:.x"}).out,
            "N        X\nnode-1   <none>\n");
  EXPECT_EQ(query({"ns", "-o", "jsonpath={.items[*].metadata.name}"}).out, "bank shop");
}

TEST_F(QueryOutput, says_how_fresh_each_cluster_is) {
  must(store->open_kind(claims["staging"], {.resource = {"", "v1", "Secret", "secrets"}}));
  must(store->report(
      claims["staging"],
      {.kinds = {
           {.kind = "pods", .state = "failed", .message = "forbidden", .current = clock.wall()}}}));
  EXPECT_THAT(query({"pods"}).err,
              ContainsRegex("warning: the copy of staging is as of .* ago \\(pods: forbidden\\)\n"
                            "Data: prod as of [0-9]+s ago"));
  EXPECT_THAT(query({"secrets"}).err, ContainsRegex("staging is incomplete.*prod not mirrored"));
}

TEST_F(QueryOutput, names_what_exists_when_something_is_unknown) {
  const std::tuple<Words, int, const char*> cases[] = {
      {{"pods", "--cluster", "prd"}, 1, "no cluster \"prd\"; it has prod, staging"},
      {{"secrets"}, 1, "no kind \"secrets\"; it has configmaps, events, "},
      {{"pod", "web-b"}, 1, "pods \"web-b\" not found; --history"},
      {{"pods", "--at", "noon"}, 2, "is no time"},
      {{"pods", "--at", "2200-01-01"}, 2, "in the future"},
      {{"pods", "-l", "a in"}, 2, "selector"},
      {{"pods", "-o", "xml"}, 2, "is no format"},
      {{"pods", "--context", "prod"}, 2, "--from and --cluster"},
      {{"pods", "--from", "sqlite:" + folder + "/typo.db"}, 1, "typo.db"}};
  for (const auto& [words, status, message] : cases) {
    const Output output = query(words);
    EXPECT_EQ(output.status.code, status) << message;
    EXPECT_THAT(output.err, HasSubstr(message));
    EXPECT_EQ(output.out, "");
  }
  EXPECT_FALSE(std::filesystem::exists(folder + "/typo.db"));
}

TEST_F(QueryOutput, lets_no_object_write_to_the_terminal) {
  put("staging", "pods", pod("shop", "cache", "\x1b[2Jredis"));
  for (const char* flag : {"--image=*redis", "--history"}) {
    const std::string out = query({"pod", "cache", flag}).out;
    EXPECT_THAT(out, HasSubstr("[2Jredis"));
    EXPECT_THAT(out, Not(HasSubstr("\x1b")));
  }
}

}  // namespace
}  // namespace keelson::test
