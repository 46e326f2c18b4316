#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/yaml.h>

#include "random_json.h"

namespace keelson {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string documents_of(std::string_view text) { return Json(parse_yaml(text).value()).dump(); }

std::string refusal(std::string_view text) {
  const auto objects = parse_manifest(text);
  return objects ? "accepted" : objects.error().text();
}

TEST(Yaml, scalars_follow_yaml_1_1) {
  EXPECT_EQ(documents_of("[0644, yes, Off, '0644', 1_000, 1e3, ~, 1:30, 2024-01-02, !!str 1]"),
            R"([[420,true,false,"0644",1000,1000,null,"1:30","2024-01-02","1"]])");
}

TEST(Yaml, empty_documents_are_left_out) {
  EXPECT_EQ(documents_of("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n...\n---\n"),
            R"([{"a":1},{"b":2}])");
  EXPECT_EQ(documents_of(""), "[]");
  EXPECT_TRUE(parse_yaml_document("# nothing").value().is_null());
  EXPECT_FALSE(parse_yaml_document("a: 1\n---\nb: 2"));
}

TEST(Yaml, json_objects_may_follow_each_other_and_be_followed_by_yaml) {
  EXPECT_EQ(documents_of("{\"a\":\t\"}\\\"\\ud83d\\ude00\"}{\"b\":1}\n---\n{c: yes}"),
            "[{\"a\":\"}\\\"\U0001F600\"},{\"b\":1},{\"c\":true}]");
}

TEST(Yaml, files_from_windows_read_like_clean_ones) {
  const std::string clean = documents_of("a: |\n  x\n  y\n---\nb: 1\n");
  const std::string crlf = "a: |\r\n  x\r\n  y\r\n---\r\nb: 1\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : crlf) utf16 += {c, '\0'};
  EXPECT_EQ(documents_of(crlf), clean);
  EXPECT_EQ(documents_of(utf16), clean);
  EXPECT_EQ(documents_of("\uFEFFa: |\n  x\n  y\n---\n\uFEFFb: 1\n"), clean);
}

TEST(Yaml, errors_name_the_line_and_the_fix) {
  EXPECT_THAT(refusal("a: 1\n---\nb:\n\tc: 1\n"), AllOf(StartsWith("line 4:"), HasSubstr("tabs")));
  EXPECT_THAT(refusal("a: 1\nb: {{ .Values.b }}\n"),
              AllOf(StartsWith("line 2:"), HasSubstr("template")));
  EXPECT_THAT(refusal("{\"a\": 1}\n{\"b\": 1\n\"c\": 2}"), StartsWith("line 3:"));
  EXPECT_THAT(refusal("```yaml\na: 1\n```\n"), HasSubstr("Markdown"));
  EXPECT_THAT(refusal("a:\u00A01\nb: 2\n"), HasSubstr("no-break"));
  EXPECT_THAT(refusal("// note\n{\"a\":1}"), HasSubstr("comments start with #"));
  EXPECT_THAT(refusal("// note\n{\n\"a\": 1}"), HasSubstr("comments start with #"));
  EXPECT_THAT(refusal("a: 1\nb: \x01\n"), StartsWith("line 2:"));
  EXPECT_THAT(refusal("a: &x 1\n---\nb: *x\n"), StartsWith("line 3:"));
  EXPECT_THAT(refusal("a: &x [*x]\n"), HasSubstr("alias"));
  EXPECT_EQ(refusal("apiVersion: v1\nkind: A\n---\napiVersion: v1\n"),
            "the document at line 4 has no kind");
}

TEST(Yaml, errors_never_repeat_a_value) {
  for (const char* text : {"token: *hunter2", "token: !!int hunter2", "token: \"hunter2",
                           "token: !!binary hunter2!", "hunter2"}) {
    EXPECT_THAT(refusal(text), AllOf(HasSubstr("line 1"), Not(HasSubstr("hunter2"))));
  }
}

TEST(Yaml, size_depth_and_alias_expansion_are_limited) {
  const auto past_limit = [](const std::string& text, const YamlLimits& limits = {}) {
    return failed_with(parse_yaml(text, limits), Code::limit_exceeded);
  };
  std::string wide = "a0: &a0 [x]\n";
  std::string deep = wide;
  for (int i = 1; i < 300; ++i) {
    const std::string start = 'a' + std::to_string(i) + ": &a" + std::to_string(i) + " [";
    const std::string alias = "*a" + std::to_string(i - 1);
    wide.append(start).append(alias).append(", ").append(alias).append("]\n");
    deep.append(start).append(alias).append("]\n");
  }
  EXPECT_TRUE(past_limit(wide));
  EXPECT_TRUE(past_limit(deep));
  EXPECT_TRUE(past_limit(std::string(1'000'000, '[')));
  EXPECT_TRUE(past_limit("a: 12345", {.bytes = 7}));
  EXPECT_TRUE(past_limit(R"({"a": [[1]]})", {.depth = 2}));
  EXPECT_TRUE(parse_yaml(R"({"a": [1]})", {.depth = 2}));
}

TEST(Manifest, lists_are_replaced_by_their_items) {
  const auto objects = parse_manifest(R"(
apiVersion: v1
kind: List
items:
- {apiVersion: example.com/v1, kind: AllowList}
- {apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}]}
- {apiVersion: v1, kind: List, items: null}
)");
  EXPECT_EQ(Json(objects.value()).dump(),
            R"([{"apiVersion":"example.com/v1","kind":"AllowList"},)"
            R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"}}])");
}

TEST(ToYaml, uses_the_layout_of_kubectl) {
  const std::string text = R"(data:
  empty: {}
  mode: "0644"
  "on": "yes"
  script: |
    a
    b
  time: "2024-05-06T07:08:09Z"
items:
- name: a
  port: 80
)";
  EXPECT_EQ(to_yaml(parse_yaml_document(text).value()), text);
}

TEST(ToYaml, any_value_reads_back_the_same) {
  test::RandomJson random(3);
  for (int i = 0; i < 5000; ++i) {
    const Json value = random.value();
    const auto read = parse_yaml_document(to_yaml(value));
    ASSERT_TRUE(read) << read.error().text() << '\n' << value << '\n' << to_yaml(value);
    ASSERT_EQ(*read, value) << to_yaml(value);
  }
}

}  // namespace
}  // namespace keelson
