#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson::sync::serve {

/// kubectl's JSONPath: `.a.b`, `.a\.b`, `['a.b']`, `[0]`, `[-1]`, `[1:3]`, `[*]`, `..a` and
/// `[?(@.type=="Ready")]`.
class JsonPath {
 public:
  static constexpr std::size_t max_bytes = 1024;

  /// The braces around it and the first dot are optional.
  [[nodiscard]] static Result<JsonPath> parse(std::string_view text);

  /// The values point into `root`.
  [[nodiscard]] std::vector<const Json*> select(const Json& root) const;

  /// As the steps of a `FieldTerm`, unless it has a slice, a filter or `..`.
  [[nodiscard]] std::optional<std::vector<std::string>> plain_steps() const;

 private:
  struct Step {
    enum class Type { member, every, index, slice, descend, filter };
    Type type = Type::member;
    std::string name;
    std::int64_t from = 0;
    std::optional<std::int64_t> to;
    std::vector<Step> tested;  ///< For a filter, with `comparison` and `operand`.
    std::string comparison;
    Json operand;
  };

  static Result<Step> parse_bracket(std::string_view inside);
  static Result<Step> parse_filter(std::string_view condition);
  static std::vector<const Json*> follow(const std::vector<Step>& steps, const Json& root);
  static void take_step(const Step& step, const Json& value, std::vector<const Json*>& found);

  std::vector<Step> steps_;
};

/// What `-o jsonpath=` takes: text, `{PATH}`, `{"literal"}` and `{range PATH}`…`{end}`.
class PathTemplate {
 public:
  static constexpr std::size_t max_nesting = 16;

  [[nodiscard]] static Result<PathTemplate> parse(std::string_view text);
  [[nodiscard]] std::string render(const Json& root) const;

 private:
  struct Part {
    std::string literal;
    std::optional<JsonPath> path;
    bool repeats = false;
    std::vector<Part> body;
  };

  static void render(const std::vector<Part>& parts, const Json& value, std::string& out);

  std::vector<Part> parts_;
};

/// A string's content, or any other value's JSON.
[[nodiscard]] std::string plain_text(const Json& value);

/// Where the first of `characters` stands outside quotes, brackets and escapes, or `npos`.
[[nodiscard]] std::size_t find_outside(std::string_view text, std::string_view characters);

/// The trimmed parts between the commas that `find_outside` sees. Empty ones are left out.
[[nodiscard]] std::vector<std::string_view> split_outside(std::string_view text);

}  // namespace keelson::sync::serve
