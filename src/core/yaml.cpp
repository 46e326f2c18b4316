#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "yaml_reader.h"

namespace keelson {
namespace {

using detail::YamlDocument;

// Files joined with `cat` carry their BOMs into the middle.
std::string without_inner_boms(std::string text) {
  constexpr std::string_view mark = "\n\uFEFF";
  if (text.find(mark) == std::string::npos) return text;
  std::string out;
  std::size_t from = 0;
  for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, from)) {
    out.append(text, from, at + 1 - from);
    from = at + mark.size();
  }
  return out.append(text, from);
}

// The length of the JSON object that `text` starts with, going by brackets alone; else 0.
std::size_t json_object_length(std::string_view text, std::size_t max_depth) {
  const auto start = text.find_first_not_of(" \t\n");
  if (start == std::string_view::npos || text[start] != '{') return 0;
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t i = start; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') quoted = !quoted;
    if (quoted) {
      if (c == '\\') ++i;
      continue;
    }
    if ((c == '{' || c == '[') && ++depth > max_depth) return 0;
    if ((c == '}' || c == ']') && --depth == 0) return i + 1;
  }
  return 0;
}

Result<std::vector<YamlDocument>> read_documents(std::string_view bytes, const YamlLimits& limits) {
  if (bytes.size() > limits.bytes) {
    return fail(Code::limit_exceeded,
                "the text is longer than the limit of " + std::to_string(limits.bytes) + " bytes");
  }
  const std::string text = without_inner_boms(KEELSON_TRY(decode_text(bytes)));

  // JSON objects first. What follows them, or only looks like JSON, is YAML.
  std::vector<YamlDocument> documents;
  std::string_view rest = text;
  std::size_t line = 1;
  while (const std::size_t length = json_object_length(rest, limits.depth)) {
    const std::string_view object = rest.substr(0, length);
    auto value = Json::parse(object);
    if (!value) break;
    documents.push_back(
        {*std::move(value), line + std::ranges::count(object.substr(0, object.find('{')), '\n')});
    line += std::ranges::count(object, '\n');
    rest.remove_prefix(length);
  }
  if (trim(rest).empty()) return documents;
  auto others = KEELSON_TRY(detail::read_yaml_stream(rest, line, limits));
  for (YamlDocument& document : others) documents.push_back(std::move(document));
  return documents;
}

Result<> collect_objects(Json value, const std::string& place, std::vector<Json>& objects) {
  if (value.string_or().starts_with("//")) {
    return fail(Code::invalid, place + " starts with //, but comments start with #");
  }
  if (!value.is_object()) {
    return fail(Code::invalid, place + " is not a Kubernetes object: expected a map with " +
                                   "apiVersion and kind, and --- between objects");
  }
  for (const char* field : {"apiVersion", "kind"}) {
    if (value.get(field).string_or().empty()) {
      return fail(Code::invalid, place + " has no " + field);
    }
  }
  const std::string kind(value.get("kind").string_or());
  const Json& items = value.get("items");
  if (kind == "List" && !items.is_array() && !items.is_null()) {
    return fail(Code::invalid, place + " is a List whose items are not a list");
  }
  // A custom kind may end in "List", or have `items`, without being a list.
  if (kind != "List" && !(kind.ends_with("List") && value.contains("items"))) {
    objects.push_back(std::move(value));
    return {};
  }

  std::size_t number = 0;
  for (Json& item : value["items"].edit_items()) {
    // The items of a PodList leave out what the list implies.
    if (kind != "List" && item.is_object() && !item.contains("kind") &&
        !item.contains("apiVersion")) {
      item["kind"] = kind.substr(0, kind.size() - 4);
      item["apiVersion"] = value.get("apiVersion");
    }
    KEELSON_TRY(collect_objects(std::move(item),
                                "item " + std::to_string(++number) + " of " + place, objects));
  }
  return {};
}

}  // namespace

Result<std::vector<Json>> parse_yaml(std::string_view bytes, const YamlLimits& limits) {
  auto documents = KEELSON_TRY(read_documents(bytes, limits));
  std::vector<Json> values;
  values.reserve(documents.size());
  for (YamlDocument& document : documents) values.push_back(std::move(document.value));
  return values;
}

Result<Json> parse_yaml_document(std::string_view bytes, const YamlLimits& limits) {
  auto documents = KEELSON_TRY(read_documents(bytes, limits));
  if (documents.size() > 1) {
    return fail(Code::invalid, "line " + std::to_string(documents[1].line) +
                                   ": a second document starts here, but only one is expected");
  }
  return documents.empty() ? Json() : std::move(documents[0].value);
}

Result<std::vector<Json>> parse_manifest(std::string_view bytes, const YamlLimits& limits) {
  auto documents = KEELSON_TRY(read_documents(bytes, limits));
  std::vector<Json> objects;
  for (auto& [value, line] : documents) {
    KEELSON_TRY(
        collect_objects(std::move(value), "the document at line " + std::to_string(line), objects));
  }
  return objects;
}

}  // namespace keelson
