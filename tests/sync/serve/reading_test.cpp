// The pure parts: paths, terms, images, columns and diffs.
#include <random>

#include <keelson/core/yaml.h>

#include "small_mirror.h"
#include "sync/serve/columns.h"
#include "sync/serve/diff.h"
#include "sync/serve/images.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

Json from_yaml(const std::string& text) { return must(parse_yaml_document(text)); }

TEST(JsonPath, selects_what_kubectl_selects) {
  const Json object =
      from_yaml("{a.b: dot, list: [{k: x, v: 1}, {k: z, v: 2}, {v: 3, o: {k: q}}]}");
  const std::pair<const char*, const char*> cases[] = {
      {"{.a\\.b} {['a.b']}", "dot dot"},
      {"{.list[*].v}", "1 2 3"},
      {"{.list[-1].v}/{.list[1:].v}/{.list[9].v}/{.list[-9].v}", "3/2 3//"},
      {"{..k}", "x z q"},
      {"{.list[?(@.k==\"z\")].v} {.list[?(@.v >= 2)].v} {.list[?(@.o)].v}", "2 2 3 3"},
      {"{range .list[0:2]}{.k}{\"\\t}\"}{end}", "x\t}z\t}"},
      {"{.list[2].o}", R"({"k":"q"})"}};
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(must(serve::PathTemplate::parse(text)).render(object), expected) << text;
  }
  for (const char* text : {"{.a", "{.a[}", "{end}", "{range .a}", "{.a[x]}", "{..a..b}", "{a b}"}) {
    EXPECT_FALSE(serve::PathTemplate::parse(text)) << text;
  }
}

TEST(FieldSelector, reads_escapes_sets_and_quoted_keys) {
  using enum sync::FieldTerm::Operator;
  sync::Filter filter;
  must(serve::add_field_selector(
      filter, R"(a.b=x\,y\=z, c['d.e'][0] notin (1, 2),!f,g~=it's,metadata.name==n,h=,i[].j)"));
  EXPECT_THAT(filter.names, ElementsAre("n"));
  const auto is = [](const Words& path, auto op, const Words& values) {
    return testing::FieldsAre(path, op, values);
  };
  EXPECT_THAT(filter.fields,
              ElementsAre(is({"a", "b"}, in, {"x,y=z"}), is({"c", "d.e", "0"}, not_in, {"1", "2"}),
                          is({"f"}, does_not_exist, {}), is({"g"}, contains, {"it's"}),
                          is({"h"}, in, {""}), is({"i", "*", "j"}, exists, {})));
  for (const char* text : {"=a", "a in b", "a in ()", "a>1", "a[1:2]=b", "!", "a b"}) {
    EXPECT_FALSE(serve::add_field_selector(filter, text)) << text;
  }
}

TEST(Moment, is_a_time_a_date_a_timestamp_or_a_time_ago) {
  const Time now = must(parse_time("2024-05-08T00:00:00Z"));
  for (const char* text : {"2024-05-06T02:00:00+02:00", "2024-05-06", "2024-05-06 00:00:00",
                           "2024-05-06T00:00", "1714953600", "1714953600000", "2d", "47h60m"}) {
    EXPECT_EQ(must(serve::parse_moment(text, now)), now - 48h) << text;
  }
  for (const char* text :
       {"", "yesterday", "-5m", "5", "05/06/2024", "9999999999", "99999999d", "0001-01-01"}) {
    EXPECT_FALSE(serve::parse_moment(text, now)) << text;
  }
}

TEST(Image, matches_whole_names_and_tags_only) {
  const Json pod = from_yaml(R"(
spec:
  containers: [{image: "nginx:1.25"}, {image: "host:5000/shop/web"}]
  ephemeralContainers: [{image: "debug@sha256:aa11"}]
status: {containerStatuses: [{imageID: "docker.io/library/nginx@sha256:bb22"}]})");
  for (const char* wanted : {"nginx", "nginx:1.25", "nginx:1.*", "docker.io/library/nginx",
                             "docker.io/nginx", "web:latest", "shop/web", "host:5000/*", "debug",
                             "debug@sha256:aa11", "sha256:bb22", "nginx:1.25@sha256:bb22"}) {
    EXPECT_TRUE(serve::runs_image(pod, wanted)) << wanted;
  }
  for (const char* wanted : {"nginx:1.2", "ginx", "ngin", "quay.io/nginx", "op/web", "shop",
                             "debug:latest", "web@sha256:bb22"}) {
    EXPECT_FALSE(serve::runs_image(pod, wanted)) << wanted;
  }
}

TEST(Columns, say_what_holds_a_pod_up) {
  const serve::Columns columns({.resource = {"", "v1", "Pod", "pods"}});
  const std::pair<const char*, const char*> cases[] = {
      {"initContainerStatuses: [{state: {running: {}}}]", "Init:0/1"},
      {"initContainerStatuses: [{state: {terminated: {exitCode: 3}}}]", "Init:ExitCode:3"},
      {"containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]", "ErrImagePull"},
      {"containerStatuses: [{state: {terminated: {exitCode: 137, signal: 9}}}]", "Signal:9"},
      {"reason: Evicted", "Evicted"},
      {"containerStatuses: 7", "Pending"}};
  for (const auto& [status, expected] : cases) {
    const Json pod = from_yaml(
        std::string("{spec: {initContainers: [{}]}, status: {phase: Pending, ") + status + "}}");
    EXPECT_EQ(serve::condition_of(columns.row(pod, {})), expected);
  }
}

std::size_t longest_common(const Words& a, const Words& b) {
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      table[i + 1][j + 1] =
          a[i] == b[j] ? table[i][j] + 1 : std::max(table[i][j + 1], table[i + 1][j]);
    }
  }
  return table.back().back();
}

// The lines before and after that a diff with all its context tells of, and how many are in both.
std::tuple<Words, Words, std::size_t> retold(const Words& before, const Words& after) {
  Words a;
  Words b;
  std::size_t common = 0;
  for (const serve::Hunk& hunk :
       serve::diff_lines(serve::joined(before, "\n"), serve::joined(after, "\n"), SIZE_MAX)) {
    for (const std::string& line : hunk.lines) {
      if (line[0] != '+') a.push_back(line.substr(1));
      if (line[0] != '-') b.push_back(line.substr(1));
      if (line[0] == ' ') ++common;
    }
  }
  return {a, b, common};
}

TEST(Diff, is_the_shortest_that_turns_one_text_into_the_other) {
  std::mt19937 random(5);
  const auto lines = [&] {
    Words text(random() % 12);
    for (std::string& line : text) line = std::to_string(random() % 3);
    return text;
  };
  for (int round = 0; round < 2000; ++round) {
    const Words a = lines();
    const Words b = lines();
    if (a != b) {
      ASSERT_EQ(retold(a, b), std::tuple(a, b, longest_common(a, b)));
    }
  }
  const Words many(serve::max_diff_distance, "a");
  const Words others(serve::max_diff_distance, "b");
  EXPECT_EQ(retold(many, others), std::tuple(many, others, 0U));
}

TEST(Diff, says_where_and_what_matters_most) {
  const Json before = from_yaml("{metadata: {generation: 1}, spec: {c: [{name: a, image: x}]}}");
  const Json after = from_yaml("{metadata: {generation: 2}, spec: {c: [{name: a, image: z}]}}");
  EXPECT_EQ(serve::summarize_change(before, after), "c[a].image: x → z, and 1 more");
  const auto hunks = serve::diff_lines(to_yaml(before), to_yaml(after), 0);
  ASSERT_EQ(hunks.size(), 2U);
  EXPECT_EQ(hunks[1].where, "spec.c");
  EXPECT_THAT(hunks[1].lines, ElementsAre("-  - image: x", "+  - image: z"));
}

}  // namespace
}  // namespace keelson::test
