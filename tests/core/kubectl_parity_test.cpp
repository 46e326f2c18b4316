// What kubectl makes of the same input is the specification. None of this needs a server.

#include <gtest/gtest.h>

#include <keelson/core/process.h>
#include <keelson/core/quantity.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "random_json.h"

namespace keelson {
namespace {

constexpr std::string_view sample_head = "apiVersion: test/v1\nkind: Sample\nmetadata: {name: a}\n";

// The objects that a local kubectl command prints, or nothing if it refuses the input.
std::optional<Json> through_kubectl(std::vector<std::string> arguments, const std::string& input) {
  arguments.insert(arguments.end(), {"--local", "--filename=-", "--output=json"});
  const Output output = run_process({.program = "kubectl",
                                     .arguments = std::move(arguments),
                                     .environment = {{"KUBECONFIG", "/dev/null"}}},
                                    {.input = input})
                            .value();
  if (!output.status.ok()) return std::nullopt;
  return Json(parse_yaml(output.out).value());
}

std::optional<Json> as_kubectl_reads(const std::string& manifest) {
  return through_kubectl({"patch", "--type=merge", "--patch={}"}, manifest);
}

void expect_same_reading(const std::string& manifest) {
  const auto theirs = as_kubectl_reads(manifest);
  ASSERT_TRUE(theirs) << manifest;
  const Json ours = parse_manifest(manifest).value();
  ASSERT_EQ(ours.size(), theirs->size());
  for (std::size_t i = 0; i < ours.size(); ++i) {
    EXPECT_EQ(ours[i].size(), (*theirs)[i].size());
    for (const auto& [key, value] : (*theirs)[i].members()) EXPECT_EQ(ours[i][key], value) << key;
  }
}

TEST(KubectlParity, scalars_resolve_alike) {
  std::string manifest(sample_head);
  for (const std::string_view scalar : split(
           "0644 0o17 0O17 089 0x1F 0X1f -0x10 0b101 -0b11 0b2 0x 0o 00 -0 +1 +-1 1_000 _1 1_ 0_7 "
           "1. .5 -.5 +.5 ._5 .5_0 1_0.5 1e3 1E+3 1e-3 1e e3 1e999 1e-999 0x1p3 1.10 1.2.3 . + "
           "9223372036854775807 -9223372036854775808 9223372036854775808 -9223372036854775809 "
           "1e30 y Y n N yes Yes YES yEs no on ON oN off true tRUE False ~ null Null nULL inf +inf "
           "nan .Nan 1:30 2024-01-02 2024-01-02T03:04:05Z = << 100m 1Gi 25% 1,000",
           ' ')) {
    manifest.append("is ").append(scalar).append(" ?: ").append(scalar).append("\n");
  }
  expect_same_reading(manifest);
}

TEST(KubectlParity, tags_keys_anchors_and_merges_resolve_alike) {
  expect_same_reading(std::string(sample_head) + R"(
tags: [!!str 1, !!int "7", !!float 1, !!bool "yes", !!null "", !!binary aGk=, !!binary aJk=, !mine 1, ! 2]
keys: {1: a, 0x10: b, yes: c, 1.5: d, 1e10: e, 100000.0: f, "<<": g, 2024-01-02: h}
twice: {a: 1, a: 2}
base: &base {a: 1, b: {c: 1}}
other: &other {a: 2, d: 2}
before: {a: 0, <<: *base}
after: {<<: *base, b: {e: 3}}
several: {<<: [*base, *other]}
inline: {<<: {a: 1}}
again: [&x 1, *x, &x 2, *x]
folded: >-
  a
  b

  c
kept: |+
  a

escapes: "\x41\u00e9\_\
  b"
)");
}

TEST(KubectlParity, documents_and_lists_split_alike) {
  const std::string object = R"({"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}})";
  expect_same_reading("\uFEFF---\r\n# none\r\n--- # one\r\n" + std::string(sample_head) +
                      "---\n---\napiVersion: v1\nkind: List\nitems: [" + object + ", " + object +
                      "]\n---\n");
  expect_same_reading(object + object + '\n' + object);
}

TEST(KubectlParity, the_same_mistakes_are_refused) {
  for (const char* mistake : {"a: .inf", "~: 1", "a: {<<: 1}", "a: *b", "a: !!int b", "a: b: c"}) {
    const std::string manifest = std::string(sample_head) + mistake;
    EXPECT_FALSE(as_kubectl_reads(manifest)) << mistake;
    EXPECT_FALSE(parse_manifest(manifest)) << mistake;
  }
}

TEST(KubectlParity, kubectl_reads_what_to_yaml_writes) {
  test::RandomJson random(4);
  Json object = parse_yaml_document(sample_head).value();
  for (int i = 0; i < 1000; ++i) {
    // Kubectl rounds large reals through decimal text.
    Json value = random.value(0);
    if (value.type() != Json::Type::real)
      object["value " + std::to_string(i)] = Json::array({value});
  }
  EXPECT_EQ(as_kubectl_reads(to_yaml(object)), Json::array({object}));
}

TEST(KubectlParity, quantities_have_the_same_canonical_form) {
  Json limits;
  for (const std::string_view number : split("0 0.5 1.50 1000.0 1024.0 .0000000001 7.001", ' ')) {
    for (const std::string_view suffix : split(",n,u,m,k,M,G,Ki,Mi,Gi,e3,e-3,E4", ',')) {
      const std::string text = std::string(number).append(suffix);
      limits[text] = text;
    }
  }
  Json pod = parse_yaml_document("{apiVersion: v1, kind: Pod, metadata: {name: a}}").value();
  pod["spec"]["containers"][0]["resources"]["limits"] = limits;
  const Json theirs = through_kubectl({"set", "resources", "--requests=cpu=1"}, pod.dump()).value();
  const Json& canonical = theirs[0]["spec"]["containers"][0]["resources"]["limits"];
  ASSERT_EQ(canonical.size(), limits.size());
  for (const auto& [text, form] : canonical.members()) {
    // Kubectl keeps the spelling of a plain fraction whose digits it has no need to shift.
    if (form == text && text.find('.') != std::string::npos) continue;
    EXPECT_EQ(Quantity::parse(text).value().text(), form.string_or()) << text;
  }
}

}  // namespace
}  // namespace keelson
