#include <array>
#include <bit>
#include <limits>

#include <simdjson.h>

#include <keelson/core/text.h>

#include "convert.h"
#include "json_span.h"
#include "json_tree.h"
#include "wire.h"

namespace keelson::detail {
namespace {

using simdjson::dom::element;

Result<std::string> encode_message(const MessageType& type, element json, int depth);

// The path to the field grows in `operation` as the error passes outward.
Failure expected(std::string_view what) {
  return fail(Code::malformed, "must be " + std::string(what));
}

Failure within(std::string_view name, Error error) {
  error.operation = printable(name) + (error.operation.empty() ? "" : ".") + error.operation;
  return fail(std::move(error));
}

template <class V>
Result<V> as(element json, std::string_view what) {
  V value;
  if (json.get(value) != simdjson::SUCCESS) return expected(what);
  return value;
}

Result<std::uint64_t> encode_integer(element json, ValueType type) {
  const auto value = KEELSON_TRY(as<std::int64_t>(json, "an integer"));
  if (type == ValueType::int32 && !std::in_range<std::int32_t>(value)) {
    return expected("an integer of 32 bits");
  }
  return static_cast<std::uint64_t>(value);
}

Result<std::string> encode_time(element json) {
  const auto time = parse_time(KEELSON_TRY(as<std::string_view>(json, "a time")));
  if (!time) return expected("a time in the form of RFC 3339");
  const auto whole = std::chrono::floor<std::chrono::seconds>(time->time_since_epoch());
  const Duration fraction = time->time_since_epoch() % std::chrono::seconds(1);
  const Duration nanos = fraction < Duration() ? fraction + std::chrono::seconds(1) : fraction;
  std::string out;
  append_number(out, 1, static_cast<std::uint64_t>(whole.count()));
  append_number(out, 2, static_cast<std::uint64_t>(nanos.count()));
  return out;
}

// The scalars that are messages on the wire.
Result<std::string> encode_wrapped(ValueType type, element json) {
  if (type == ValueType::time || type == ValueType::micro_time) return encode_time(json);
  std::string out;
  if (type == ValueType::raw || (type == ValueType::quantity && json.is_number())) {
    append_bytes(out, 1, simdjson::minify(json));
  } else if (type == ValueType::quantity) {
    append_bytes(out, 1, KEELSON_TRY(as<std::string_view>(json, "a quantity")));
  } else if (json.is_string()) {
    append_number(out, 1, 1);
    append_bytes(out, 3, json.get_string().value_unsafe());
  } else {
    append_number(out, 2, KEELSON_TRY(encode_integer(json, ValueType::int32)));
  }
  return out;
}

Result<> append_value(std::string& out, std::uint32_t number, const FieldType& field, element json,
                      int depth) {
  switch (field.type) {
    case ValueType::string:
      append_bytes(out, number, KEELSON_TRY(as<std::string_view>(json, "a string")));
      break;
    case ValueType::bytes: {
      const auto bytes = base64_decode(KEELSON_TRY(as<std::string_view>(json, "base64")));
      if (!bytes) return expected("base64");
      append_bytes(out, number, *bytes);
      break;
    }
    case ValueType::boolean:
      append_number(out, number, KEELSON_TRY(as<bool>(json, "true or false")) ? 1 : 0);
      break;
    case ValueType::int32:
    case ValueType::int64:
      append_number(out, number, KEELSON_TRY(encode_integer(json, field.type)));
      break;
    case ValueType::real: {
      const auto bits = std::bit_cast<std::uint64_t>(KEELSON_TRY(as<double>(json, "a number")));
      append_varint(out, protozero::tag_and_type(number, WireType::fixed64));
      for (int shift = 0; shift < 64; shift += 8) out += static_cast<char>(bits >> shift);
      break;
    }
    case ValueType::message:
      append_bytes(out, number, KEELSON_TRY(encode_message(field.message(), json, depth + 1)));
      break;
    default:
      append_bytes(out, number, KEELSON_TRY(encode_wrapped(field.type, json)));
  }
  return {};
}

// As in Go, a null within a list or a map is the zero value.
Result<> append_element(std::string& out, std::uint32_t number, const FieldType& field,
                        element json, int depth) {
  if (!json.is_null()) return append_value(out, number, field, json, depth);
  append_bytes(out, number, {});
  return {};
}

Result<> append_field(std::string& out, const FieldType& field, element json, int depth) {
  if (field.shape == Shape::list) {
    const auto items = KEELSON_TRY(as<simdjson::dom::array>(json, "a list"));
    for (const element item : items) {
      KEELSON_TRY(append_element(out, field.number, field, item, depth));
    }
  } else if (field.shape == Shape::map) {
    const auto members = KEELSON_TRY(as<simdjson::dom::object>(json, "an object"));
    std::string entry;
    for (const auto [key, value] : members) {
      entry.clear();
      append_bytes(entry, 1, key);
      const auto added = append_element(entry, 2, field, value, depth);
      if (!added) return within(key, added.error());
      append_bytes(out, field.number, entry);
    }
  } else {
    return append_value(out, field.number, field, json, depth);
  }
  return {};
}

Result<std::string> encode_union(const MessageType& type, element json, int depth) {
  std::string out;
  for (const FieldType& field : type.fields) {
    if (field.type == ValueType::boolean) {
      // "A schema or a boolean": a schema allows.
      append_number(out, field.number, !json.is_bool() || json.get_bool().value_unsafe() ? 1 : 0);
      if (json.is_bool()) return out;
    } else if ((field.shape == Shape::list) == json.is_array()) {
      KEELSON_TRY(append_field(out, field, json, depth));
      return out;
    }
  }
  return expected(json.is_array() ? "an object" : "a list");
}

Result<std::string> encode_message(const MessageType& type, element json, int depth) {
  if (depth > max_message_depth) {
    return fail(Code::limit_exceeded,
                "nests more than " + std::to_string(max_message_depth) + " deep");
  }
  if (type.is_union) return encode_union(type, json, depth);
  const auto members = KEELSON_TRY(as<simdjson::dom::object>(json, "an object"));
  // Those of the object itself stay in the text. A template has none worth the name.
  const bool skip_managed = depth == 1 && &type == &object_meta_type();
  std::string out;
  for (const FieldType& field : type.fields) {
    element value = json;
    if (field.inlined) {
      KEELSON_TRY(append_field(out, field, value, depth));
    } else if (members.at_key(field.name).get(value) == simdjson::SUCCESS && !value.is_null() &&
               !(skip_managed && field.name == "managedFields")) {
      const auto added = append_field(out, field, value, depth);
      if (!added) return within(field.name, added.error());
    }
  }
  return out;
}

Result<std::string> encode_metadata(element root) {
  std::string out;
  element metadata;
  if (root["metadata"].get(metadata) != simdjson::SUCCESS || metadata.is_null()) return out;
  const auto encoded = encode_message(object_meta_type(), metadata, 1);
  if (!encoded) return within("metadata", encoded.error());
  append_bytes(out, 1, *encoded);
  return out;
}

std::string string_member(element root, std::string_view name, std::string_view fallback) {
  std::string_view value;
  const bool found = root[name].get(value) == simdjson::SUCCESS && !value.empty();
  return std::string(found ? value : fallback);
}

// The server may hold objects from before a change of the schema, so nothing here fails.
class CustomEncoder {
 public:
  explicit CustomEncoder(const SchemaNode* schema) : schema_(schema) {}

  // The message that stands for an object, or for a list or a map within another.
  [[nodiscard]] std::string message(const SchemaNode& node, element json) const {
    std::string out;
    if (node.type == Type::list || node.type == Type::map) {
      field(out, 1, node, json);
      return out;
    }
    for (std::uint32_t i = 0; i < node.children; ++i) {
      const SchemaNode& child = schema_[node.first_child + i];
      element member;
      if (json.at_key(child.name).get(member) == simdjson::SUCCESS && !member.is_null()) {
        field(out, i + 1, child, member);
      }
    }
    if (node.type == Type::open_object) scalar(out, node.children + 1, Type::raw, json);
    return out;
  }

 private:
  using Type = SchemaNode::Type;

  void field(std::string& out, std::uint32_t number, const SchemaNode& node, element json) const {
    simdjson::dom::array items;
    simdjson::dom::object members;
    if (node.type == Type::list) {
      if (json.get(items) != simdjson::SUCCESS) return;
      for (const element item : items) {
        // An item that doesn't fit keeps its place.
        if (!value(out, number, schema_[node.first_child], item)) append_number(out, number, 0);
      }
    } else if (node.type == Type::map) {
      if (json.get(members) != simdjson::SUCCESS) return;
      for (const auto [key, member] : members) {
        std::string entry;
        append_bytes(entry, 1, key);
        value(entry, 2, schema_[node.first_child], member);
        append_bytes(out, number, entry);
      }
    } else {
      value(out, number, node, json);
    }
  }

  bool value(std::string& out, std::uint32_t number, const SchemaNode& node, element json) const {
    if (node.type < Type::object) return scalar(out, number, node.type, json);
    if (node.type == Type::list ? !json.is_array() : !json.is_object()) return false;
    append_bytes(out, number, message(node, json));
    return true;
  }

  static bool scalar(std::string& out, std::uint32_t number, Type type, element json) {
    using enum ValueType;
    // In the order of Type.
    constexpr std::array types = {string, bytes, boolean,  int32,         int64,
                                  real,   time,  quantity, int_or_string, raw};
    const FieldType as_field{.type = types.at(static_cast<std::size_t>(type))};
    return append_value(out, number, as_field, json, 0).has_value();
  }

  const SchemaNode* schema_;
};

}  // namespace

std::string transcode_custom(std::string_view text, const SchemaNode* schema) {
  if (text.empty()) return {};
  const JsonTree tree(text);
  if (tree.error() != simdjson::SUCCESS) return {};
  return CustomEncoder(schema).message(*schema, tree.root());
}

Result<JsonParts> take_json_apart(std::string_view text, std::string_view api_version,
                                  std::string_view kind) {
  if (text.empty()) return fail(Code::malformed, "not JSON: there is no text");
  const JsonTree tree(text);
  if (const auto error = tree.error()) {
    return fail(Code::malformed, std::string("not JSON: ") + simdjson::error_message(error));
  }
  const element root = tree.root();
  if (!root.is_object()) return fail(Code::malformed, "not a JSON object");

  JsonParts parts{.api_version = string_member(root, "apiVersion", api_version),
                  .kind = string_member(root, "kind", kind),
                  .managed = find_managed_fields(text)};
  const KindType* type = find_kind_type(parts.api_version, parts.kind);
  auto message = type != nullptr ? encode_message(*type->message, root, 0) : encode_metadata(root);
  if (!message) {
    return fail(message.error().code, message.error().operation + " " + message.error().message);
  }
  parts.message = std::move(*message);
  return parts;
}

}  // namespace keelson::detail
