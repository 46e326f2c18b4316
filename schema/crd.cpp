#include "crd.h"

#include <algorithm>
#include <cctype>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

namespace keelson::schema {
namespace {

// Fields are numbered, and protobuf reserves the numbers from 19,000.
constexpr std::size_t max_properties = 10'000;

// How the pattern begins that controller-gen gives to a resource.Quantity.
constexpr std::string_view quantity_pattern = R"(^(\+|-)?(([0-9]+(\.[0-9]*)?))";

Failure wrong(const std::string& path, const std::string& problem) {
  return fail(Code::invalid, path + " " + problem);
}

// `Name` or `group.version.Name`.
bool is_class_title(std::string_view title) {
  const auto is_word = [](std::string_view word) {
    const auto alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
    return !word.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0 &&
           std::ranges::all_of(word, alphanumeric);
  };
  const std::vector<std::string_view> words = split(title, '.');
  return (words.size() == 1 || words.size() == 3) && std::ranges::all_of(words, is_word);
}

Result<CustomValue> read_value(const Json& schema, const std::string& path);

Result<CustomValue> read_range(const char* type, const Json& element, const std::string& path) {
  CustomValue range{.type = type};
  range.children.push_back(element == true ? CustomValue{.type = "raw"}
                                           : KEELSON_TRY(read_value(element, path)));
  return range;
}

Result<CustomValue> read_object(const Json& schema, const std::string& path, bool root) {
  const Json& properties = schema["properties"];
  if (!properties.is_null() && !properties.is_object()) {
    return wrong(path + ".properties", "must be a map from names to schemas");
  }
  if (properties.size() > max_properties) {
    return wrong(path, "has more than " + std::to_string(max_properties) + " properties");
  }
  const Json& others = schema["additionalProperties"];
  const bool has_others = !others.is_null() && others != false;
  if (properties.empty() && !root) {
    if (has_others) return read_range("map", others, path + ".additionalProperties");
    return CustomValue{.type = "raw"};
  }
  const bool open = has_others || schema["x-kubernetes-preserve-unknown-fields"].bool_or() ||
                    schema["x-kubernetes-embedded-resource"].bool_or();
  CustomValue object{.type = open && !root ? "open_object" : "object"};
  if (const std::string_view title = schema["title"].string_or(); title.starts_with("keelson:")) {
    object.class_name = title.substr(title.find(':') + 1);
    if (!is_class_title(object.class_name)) {
      return wrong(path + ".title", "is " + quote(title) +
                                        ": write keelson:Name, or keelson:core.v1.Name for a "
                                        "built-in type");
    }
  }
  for (const auto& [name, property] : properties.members()) {
    if (root && (name == "apiVersion" || name == "kind" || name == "metadata")) continue;
    CustomValue field = KEELSON_TRY(read_value(property, path + "." + printable(name)));
    field.name = name;
    field.description = property["description"].string_or();
    field.required = std::ranges::count(schema["required"].items(), Json(name)) > 0 &&
                     !property["nullable"].bool_or();
    object.children.push_back(std::move(field));
  }
  return object;
}

Result<CustomValue> read_value(const Json& schema, const std::string& path) {
  if (!schema.is_object()) return wrong(path, "must be a schema, such as {type: string}");
  if (schema.contains("$ref")) {
    return wrong(path, "uses $ref, which a CRD may not: write the schema out, or use an anchor");
  }
  if (schema["x-kubernetes-int-or-string"].bool_or()) {
    const bool quantity = schema["pattern"].string_or().starts_with(quantity_pattern);
    return CustomValue{.type = quantity ? "quantity" : "int_or_string"};
  }
  const std::string_view type = schema["type"].string_or();
  const std::string_view format = schema["format"].string_or();
  if (type == "object") return read_object(schema, path, false);
  if (type == "array") {
    if (!schema["items"].is_object())
      return wrong(path, "is an array, and needs one schema in items");
    return read_range("list", schema["items"], path + "[]");
  }
  if (type == "string") {
    if (format == "date-time" || format == "datetime") return CustomValue{.type = "time"};
    return CustomValue{.type = format == "byte" ? "bytes" : "string"};
  }
  if (type == "integer") return CustomValue{.type = format == "int32" ? "int32" : "int64"};
  if (type == "number") return CustomValue{.type = "real"};
  if (type == "boolean") return CustomValue{.type = "bool"};
  if (!schema["type"].is_null()) {
    return wrong(path, "has the type " + printable(truncate(schema["type"].dump(), 60)) +
                           ": use object, array, string, integer, number or boolean");
  }
  if (schema["x-kubernetes-preserve-unknown-fields"].bool_or()) return CustomValue{.type = "raw"};
  return wrong(path, "needs a type, or x-kubernetes-preserve-unknown-fields: true");
}

// Each of these must start with a letter or a digit and hold only those, `-` and `also`.
Result<std::string> read_name(const Json& value, const std::string& path,
                              std::string_view also = {}) {
  const std::string_view name = value.string_or();
  if (name.empty()) return wrong(path, "is missing, or isn't text");
  const auto alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto allowed = [&](char c) {
    return alphanumeric(c) || c == '-' || also.find(c) != std::string_view::npos;
  };
  if (!alphanumeric(name[0]) || !std::ranges::all_of(name, allowed)) {
    return wrong(path, "is " + quote(name) + ", which isn't a name of letters, digits and dashes");
  }
  return std::string(name);
}

Result<> read_crd(const Json& crd, std::vector<CustomKind>& kinds) {
  if (crd["apiVersion"] != "apiextensions.k8s.io/v1") {
    return wrong("apiVersion", "is " + quote(crd["apiVersion"].string_or()) +
                                   ": convert the CRD to apiextensions.k8s.io/v1");
  }
  const Json& spec = crd["spec"];
  CustomKind kind;
  kind.group = KEELSON_TRY(read_name(spec["group"], "spec.group", "."));
  kind.kind = KEELSON_TRY(read_name(spec["names"]["kind"], "spec.names.kind"));
  kind.plural = KEELSON_TRY(read_name(spec["names"]["plural"], "spec.names.plural"));
  if (std::isdigit(static_cast<unsigned char>(kind.kind[0]))) {
    return wrong("spec.names.kind", "must start with a letter");
  }
  kind.namespaced = spec["scope"] == "Namespaced";
  if (!kind.namespaced && spec["scope"] != "Cluster") {
    return wrong("spec.scope", "must be Namespaced or Cluster");
  }
  if (spec["versions"].items().empty()) return wrong("spec.versions", "must list a version");
  for (const Json& version : spec["versions"].items()) {
    kind.version = KEELSON_TRY(read_name(version["name"], "the name of each of spec.versions"));
    const Json& schema = version["schema"]["openAPIV3Schema"];
    if (schema["type"] != "object" && !schema["x-kubernetes-preserve-unknown-fields"].bool_or()) {
      return wrong("version " + kind.version, "needs a schema.openAPIV3Schema with type: object");
    }
    kind.root =
        KEELSON_TRY(read_object(schema, "version " + kind.version + ": " + kind.kind, true));
    kind.root.description = schema["description"].string_or();
    kinds.push_back(kind);
  }
  return {};
}

}  // namespace

Result<std::vector<CustomKind>> read_crds(const std::string& path) {
  const auto objects = parse_manifest(KEELSON_TRY(read_file(path)));
  if (!objects) return fail(objects.error().during(printable(path)));
  std::vector<CustomKind> kinds;
  for (const Json& object : *objects) {
    if (object["kind"] != "CustomResourceDefinition") continue;
    if (const auto read = read_crd(object, kinds); !read) {
      return fail(read.error().during(printable(path) + ": CRD " +
                                      quote(object["metadata"]["name"].string_or())));
    }
  }
  if (kinds.empty()) {
    return fail(Code::invalid, printable(path) + " holds no CustomResourceDefinition");
  }
  return kinds;
}

}  // namespace keelson::schema
