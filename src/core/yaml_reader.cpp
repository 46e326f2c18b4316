#include "yaml_reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <new>

#include <yaml.h>

#include <keelson/core/text.h>

#include "yaml_scalar.h"

namespace keelson::detail {
namespace {

std::string_view yaml_text(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

// For slips that libyaml's messages don't name. It often notices one only on the next line.
std::string likely_fix(std::string_view text, std::size_t line_index) {
  for (std::size_t index = 0; index <= line_index && !text.empty(); ++index) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (index != 0 && index + 1 < line_index) continue;
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (line.starts_with("```")) return "; remove the ``` lines that came along from Markdown";
    if (line.starts_with("// ")) return "; comments start with #, not //";
    if (line.starts_with('\t') && index == line_index) return "; indent with spaces, not tabs";
    if (line.find("\u00A0") != std::string_view::npos) {
      return "; replace the no-break spaces with plain ones";
    }
  }
  return "";
}

// A value, and what a copy of it would cost.
struct YamlNode {
  Json value;
  std::size_t weight = 64;
  std::size_t height = 0;

  void count(const YamlNode& child) {
    weight += child.weight;
    height = std::max(height, child.height + 1);
  }
};

class YamlReader {
 public:
  YamlReader(std::string_view text, std::size_t first_line, const YamlLimits& limits)
      : text_(text), first_line_(first_line), limits_(limits) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<std::vector<YamlDocument>> documents() {
    std::vector<YamlDocument> all;
    while (KEELSON_TRY(next()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      anchors_.clear();
      KEELSON_TRY(next());
      const std::size_t start = line();
      YamlNode root = KEELSON_TRY(node(0));
      if (!root.value.is_null()) all.push_back({std::move(root.value), start});
    }
    return all;
  }

 private:
  Result<yaml_event_type_t> next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) return syntax_error();
    return event_.type;
  }

  // Reads the node that starts at the current event.
  Result<YamlNode> node(std::size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return alias(depth);
    const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
    const bool is_sequence = event_.type == YAML_SEQUENCE_START_EVENT;
    if (!is_scalar && depth >= limits_.depth) return too_deep();
    const std::string anchor(yaml_text(is_scalar     ? event_.data.scalar.anchor
                                       : is_sequence ? event_.data.sequence_start.anchor
                                                     : event_.data.mapping_start.anchor));
    anchors_.erase(anchor);
    YamlNode result = KEELSON_TRY(is_scalar     ? scalar()
                                  : is_sequence ? sequence(depth + 1)
                                                : mapping(depth + 1));
    if (!anchor.empty()) {
      KEELSON_TRY(charge_copy(result));
      anchors_[anchor] = result;
    }
    return result;
  }

  Result<YamlNode> alias(std::size_t depth) {
    const auto found = anchors_.find(yaml_text(event_.data.alias.anchor));
    if (found == anchors_.end()) {
      return problem(
          "this alias has no complete anchor before it in its document; if it is text "
          "that starts with *, put it in quotes");
    }
    if (depth + found->second.height > limits_.depth) return too_deep();
    KEELSON_TRY(charge_copy(found->second));
    return found->second;
  }

  Result<YamlNode> sequence(std::size_t depth) {
    YamlNode result{.value = Json::array(), .height = 1};
    while (KEELSON_TRY(next()) != YAML_SEQUENCE_END_EVENT) {
      YamlNode item = KEELSON_TRY(node(depth));
      result.count(item);
      result.value.push_back(std::move(item.value));
    }
    return result;
  }

  Result<YamlNode> mapping(std::size_t depth) {
    YamlNode result{.value = Json::object(), .height = 1};
    while (KEELSON_TRY(next()) != YAML_MAPPING_END_EVENT) {
      const bool merges = at_merge_key();
      const YamlNode key = KEELSON_TRY(node(depth));
      const std::string name = KEELSON_TRY(key_text(key.value));
      KEELSON_TRY(next());
      YamlNode member = KEELSON_TRY(node(depth));
      result.count(key);
      result.count(member);
      if (merges) {
        KEELSON_TRY(merge(result.value, std::move(member.value)));
      } else {
        result.value[name] = std::move(member.value);
      }
    }
    return result;
  }

  [[nodiscard]] bool at_merge_key() const {
    return event_.type == YAML_SCALAR_EVENT && scalar_text() == "<<" &&
           (event_.data.scalar.plain_implicit != 0 ||
            yaml_text(event_.data.scalar.tag) == "tag:yaml.org,2002:merge");
  }

  // As in kubectl, and unlike the YAML specification, `<<` overrides the keys above it.
  Result<> merge(Json& target, Json source) const {
    Json::Items maps;
    if (source.is_array()) {
      maps = std::move(source.edit_items());
    } else {
      maps.push_back(std::move(source));
    }
    for (auto map = maps.rbegin(); map != maps.rend(); ++map) {
      if (!map->is_object()) return problem("<< takes a map or a list of maps");
      for (auto& [key, value] : map->edit_members()) target[key] = std::move(value);
    }
    return {};
  }

  [[nodiscard]] Result<std::string> key_text(const Json& key) const {
    if (key.is_string()) return std::string(key.string_or());
    if (key.is_bool() || key.is_int()) return key.dump();
    if (key.is_number()) {
      std::array<char, 32> text{};
      return std::string(
          text.begin(), std::to_chars(text.begin(), text.end(), static_cast<float>(key.double_or()),
                                      std::chars_format::general)
                            .ptr);
    }
    if (key.is_null()) return problem("a key is empty or null; put it in quotes");
    return problem("a key is a map or a list; if this is a {{ template }}, render it first");
  }

  [[nodiscard]] std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  [[nodiscard]] Result<YamlNode> scalar() const {
    YamlNode result{.value = KEELSON_TRY(scalar_value())};
    if (!std::isfinite(result.value.double_or())) {
      return problem("JSON has no infinity or NaN; put the value in quotes");
    }
    result.weight += event_.data.scalar.length;
    return result;
  }

  [[nodiscard]] Result<Json> scalar_value() const {
    const std::string_view text = scalar_text();
    const std::string_view tag = yaml_text(event_.data.scalar.tag);
    if (tag.empty() && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
      return resolve_plain_scalar(text);
    }
    if (tag == "tag:yaml.org,2002:binary") {
      auto bytes = base64_decode(text);
      if (!bytes) return problem("a !!binary value is " + bytes.error().message);
      // As in kubectl, bytes that aren't UTF-8 become U+FFFD on their way into JSON.
      return Json::parse(Json(*std::move(bytes)).dump());
    }
    using Check = bool (Json::*)() const;
    constexpr std::array<std::pair<std::string_view, Check>, 4> typed{
        {{YAML_NULL_TAG, &Json::is_null},
         {YAML_BOOL_TAG, &Json::is_bool},
         {YAML_INT_TAG, &Json::is_int},
         {YAML_FLOAT_TAG, &Json::is_number}}};
    for (const auto& [name, fits] : typed) {
      if (tag != name) continue;
      Json value = resolve_plain_scalar(text);
      if (!(value.*fits)()) return problem("the value doesn't fit its tag");
      return value;
    }
    return Json(text);
  }

  Result<> charge_copy(const YamlNode& copied) {
    copied_ += copied.weight;
    if (copied_ <= limits_.alias_bytes) return {};
    return problem(
        "anchors and aliases expand to more than " + std::to_string(limits_.alias_bytes) + " bytes",
        Code::limit_exceeded);
  }

  [[nodiscard]] std::size_t line() const { return first_line_ + event_.start_mark.line; }

  [[nodiscard]] Failure problem(const std::string& message, Code code = Code::invalid) const {
    return fail(code, "line " + std::to_string(line()) + ": " + message);
  }

  [[nodiscard]] Failure too_deep() const {
    return problem("values are nested more than " + std::to_string(limits_.depth) + " deep",
                   Code::limit_exceeded);
  }

  [[nodiscard]] Failure syntax_error() const {
    std::size_t index = parser_.problem_mark.line;
    if (parser_.error == YAML_READER_ERROR) {
      index = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
    }
    std::string message = "line " + std::to_string(first_line_ + index) + ": " +
                          (parser_.problem != nullptr ? parser_.problem : "out of memory");
    if (parser_.context != nullptr && parser_.context_mark.line != index) {
      message += std::string(" ") + parser_.context + " from line " +
                 std::to_string(first_line_ + parser_.context_mark.line);
    }
    return fail(Code::invalid, message + likely_fix(text_, index));
  }

  std::string_view text_;
  std::size_t first_line_;
  YamlLimits limits_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, YamlNode, std::less<>> anchors_;
  std::size_t copied_ = 0;
};

}  // namespace

Result<std::vector<YamlDocument>> read_yaml_stream(std::string_view text, std::size_t first_line,
                                                   const YamlLimits& limits) {
  if (text.empty()) return {};
  return YamlReader(text, first_line, limits).documents();
}

}  // namespace keelson::detail
