#include <gtest/gtest.h>

#include <keelson/core/json.h>
#include <keelson/core/json_patch.h>
#include <keelson/core/merge_patch.h>
#include <keelson/core/text.h>

#include "random_json.h"

namespace keelson {
namespace {

Json parsed(std::string_view text) { return Json::parse(text).value(); }

TEST(Json, builds_nested_values_and_sorts_keys) {
  Json value = Json::object({{"z", Json::array({1, "two", 3.5, true, nullptr})}});
  value["a"]["b"][1] = Json::array({Json::array()});
  EXPECT_EQ(value.dump(), R"({"a":{"b":[null,[[]]]},"z":[1,"two",3.5,true,null]})");
  EXPECT_EQ(parsed(R"({"a":[1],"b":{}})").pretty(2), "{\n  \"a\": [\n    1\n  ],\n  \"b\": {}\n}");
}

TEST(Json, reading_what_is_missing_or_mistyped_gives_the_fallback) {
  const Json value = parsed(R"({"n": 1.5, "s": "x"})");
  EXPECT_TRUE(value["a"]["b"][7]["c"].is_null());
  EXPECT_EQ(value["n"].int_or(9), 9);
  EXPECT_EQ(value["n"].string_or("none"), "none");
  EXPECT_TRUE(value["s"].items().empty());
  EXPECT_EQ(value.size(), 2U);
}

TEST(Json, integers_are_exact_to_64_bits) {
  EXPECT_EQ(parsed("9223372036854775807").int_or(), INT64_MAX);
  EXPECT_EQ(parsed("-9223372036854775808").dump(), "-9223372036854775808");
  EXPECT_NE(Json(9007199254740993), Json(9007199254740992.0));
  EXPECT_EQ(Json(1), Json(1.0));
  EXPECT_EQ(Json(1e6).dump(), "1000000");
}

TEST(Json, a_value_can_be_assigned_a_part_of_itself) {
  Json value = parsed(R"({"a": {"b": ["x"]}})");
  value["c"] = value["a"];
  value = value["c"];
  value = std::move(value["b"]);
  EXPECT_EQ(value, Json::array({"x"}));
}

TEST(Json, dump_is_valid_whatever_the_content) {
  EXPECT_EQ(Json(std::string("\0\x1b\xff\"", 4)).dump(), "\"\\u0000\\u001b\uFFFD\\\"\"");
  EXPECT_EQ(Json(std::nan("")).dump(), "null");
}

TEST(Json, malformed_text_is_an_error) {
  for (const char* text : {"", " ", "{", "[1,]", "{} {}", "\"\xff\"", "nul", "{'a':1}"}) {
    EXPECT_TRUE(failed_with(Json::parse(text), Code::invalid)) << text;
  }
}

TEST(Json, nesting_is_limited) {
  const auto nested = [](std::size_t n) { return std::string(n, '[') + '1' + std::string(n, ']'); };
  EXPECT_TRUE(Json::parse(nested(Json::max_depth)));
  EXPECT_TRUE(failed_with(Json::parse(nested(Json::max_depth + 1)), Code::limit_exceeded));
  EXPECT_TRUE(failed_with(Json::parse(nested(1'000'000)), Code::limit_exceeded));
}

TEST(Json, any_value_survives_dump_and_parse) {
  test::RandomJson random(1);
  for (int i = 0; i < 2000; ++i) {
    const Json value = random.value();
    ASSERT_EQ(parsed(value.dump()), value);
    ASSERT_EQ(parsed(value.pretty()), value);
  }
}

TEST(MergePatch, merges_objects_removes_nulls_and_replaces_the_rest) {
  EXPECT_EQ(apply_merge_patch(parsed(R"({"keep":1,"drop":2,"list":[1,2],"deep":{"a":1},"s":"x"})"),
                              parsed(R"({"drop":null,"list":[3],"deep":{"b":2},"s":{"n":null}})")),
            parsed(R"({"keep":1,"list":[3],"deep":{"a":1,"b":2},"s":{}})"));
}

TEST(MergePatch, a_diff_holds_only_what_changed_and_zero_is_a_change) {
  EXPECT_EQ(diff_merge_patch(parsed(R"({"same":{"a":1},"spec":{"x":1},"gone":1})"),
                             parsed(R"({"same":{"a":1},"spec":{"x":1,"replicas":0},"new":{}})")),
            parsed(R"({"spec":{"replicas":0},"gone":null,"new":{}})"));
}

TEST(MergePatch, applying_a_diff_gives_its_target) {
  test::RandomJson random(2, /*nulls=*/false);
  for (int i = 0; i < 2000; ++i) {
    const Json from = random.object();
    const Json to = random.object();
    ASSERT_EQ(apply_merge_patch(from, diff_merge_patch(from, to)), to) << from;
    ASSERT_EQ(diff_merge_patch(to, to), Json::object());
  }
}

// RFC 6902, as far as a diff uses it.
void apply_operation(Json& root, const Json& operation) {
  Json* parent = nullptr;
  Json* target = &root;
  std::string key;
  const std::string_view op = operation["op"].string_or();
  const auto parts = split(operation["path"].string_or(), '/');
  for (std::size_t i = 1; i < parts.size(); ++i) {
    key.clear();
    for (std::size_t at = 0; at < parts[i].size(); ++at) {
      key += parts[i][at] != '~' ? parts[i][at] : "~/"[parts[i][++at] == '1' ? 1 : 0];
    }
    parent = target;
    const bool adds = op == "add" && i + 1 == parts.size();
    if (parent->is_array()) {
      Json::Items& items = parent->edit_items();
      if (adds) items.emplace(items.begin() + std::stoi(key));
      target = &items.at(std::stoul(key));
    } else {
      target = adds ? &(*parent)[key] : &parent->edit_members().at(key);
    }
  }
  if (op != "remove") {
    *target = operation["value"];
  } else if (parent->is_array()) {
    parent->edit_items().erase(parent->edit_items().begin() + std::stoi(key));
  } else {
    parent->erase(key);
  }
}

TEST(JsonPatch, a_diff_escapes_keys_and_leaves_out_what_only_moved) {
  EXPECT_EQ(diff_json_patch(parsed(R"({"a/~b":1,"in":[1,3,4],"out":[1,2,3]})"),
                            parsed(R"({"a/~b":null,"in":[1,2,3,4],"out":[2,3]})")),
            parsed(R"([{"op":"replace","path":"/a~1~0b","value":null},
                       {"op":"add","path":"/in/1","value":2},{"op":"remove","path":"/out/0"}])"));
}

TEST(JsonPatch, applying_a_diff_gives_its_target) {
  test::RandomJson random(4);
  for (int i = 0; i < 2000; ++i) {
    Json value = Json::array({random.value(), random.object(), random.value()});
    const Json to = Json::array({random.value(), random.object(), i % 2, value[2]});
    const Json patch = diff_json_patch(value, to);
    for (const Json& operation : patch.items()) apply_operation(value, operation);
    ASSERT_EQ(value, to) << patch;
    ASSERT_EQ(diff_json_patch(to, to), Json::array());
  }
}

}  // namespace
}  // namespace keelson
