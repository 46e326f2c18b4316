#include <algorithm>

#include <keelson/core/text.h>

#include "convert.h"
#include "wire.h"

namespace keelson::detail {
namespace {

Result<Json> message_json(const MessageType& type, std::string_view message, int depth);

Failure damaged_at(std::string_view where) {
  return fail(Code::malformed, "damaged protobuf in " + std::string(where));
}

bool well_framed(std::string_view message) {
  WireReader reader(message);
  while (reader.next()) {
  }
  return !reader.damaged();
}

WireType wire_type_of(ValueType type) {
  switch (type) {
    case ValueType::boolean:
    case ValueType::int32:
    case ValueType::int64:
      return WireType::varint;
    case ValueType::real:
      return WireType::fixed64;
    default:
      return WireType::length_delimited;
  }
}

// The scalars that are messages on the wire.
Result<Json> wrapped_json(const FieldType& field, const WireValue& value) {
  if (!well_framed(value.bytes)) return damaged_at(field.name);
  if (field.type == ValueType::quantity) return Json(bytes_at(value.bytes, 1));
  if (field.type == ValueType::int_or_string) return decode<IntOrString>(value).json();
  if (field.type == ValueType::raw) {
    auto json = RawJson(value.bytes).json();
    if (!json) return fail(Code::malformed, std::string(field.name) + ": " + json.error().message);
    return json;
  }
  const auto time = decode_scalar<Time>(value);
  if (!time) return Json();
  return Json(field.type == ValueType::time ? format_time(*time) : format_micro_time(*time));
}

Result<Json> value_json(const FieldType& field, const WireReader& reader, int depth) {
  if (reader.type() != wire_type_of(field.type)) return damaged_at(field.name);
  const WireValue& value = reader.value();
  switch (field.type) {
    case ValueType::string:
      return Json(value.bytes);
    case ValueType::bytes:
      return Json(base64_encode(value.bytes));
    case ValueType::boolean:
      return Json(decode<bool>(value));
    case ValueType::int32:
      return Json(decode<std::int32_t>(value));
    case ValueType::int64:
      return Json(decode<std::int64_t>(value));
    case ValueType::real:
      return Json(decode<double>(value));
    case ValueType::message:
      return message_json(field.message(), value.bytes, depth + 1);
    default:
      return wrapped_json(field, value);
  }
}

Result<> add_map_entry(const FieldType& field, const WireReader& outer, int depth, Json& map) {
  if (outer.type() != WireType::length_delimited) return damaged_at(field.name);
  Json& slot = map[bytes_at(outer.value().bytes, 1)];
  WireReader entry(outer.value().bytes);
  while (entry.next()) {
    if (entry.field() == 2) slot = KEELSON_TRY(value_json(field, entry, depth));
  }
  if (entry.damaged()) return damaged_at(field.name);
  // Go leaves out a nil slice of bytes.
  if (slot.is_null() && field.type == ValueType::bytes) slot = "";
  return {};
}

// Protobuf carries every scalar that isn't a pointer in Go, and JSON omits most that are zero.
bool omitted_as_zero(const FieldType& field, const WireValue& value) {
  if (field.shape == Shape::pointer) return field.type == ValueType::bytes && value.bytes.empty();
  const bool plain = field.type == ValueType::string || field.type == ValueType::bytes ||
                     wire_type_of(field.type) != WireType::length_delimited;
  return plain && !field.always && value.number == 0 && value.bytes.empty();
}

// Protobuf has no place for the type of a kind within another, as in `volumeClaimTemplates`.
void add_embedded_type(const FieldType& field, Json& item) {
  if (field.type != ValueType::message || !item.contains("metadata")) return;
  const auto kind = std::ranges::find(kind_types(), &field.message(), &KindType::message);
  if (kind == kind_types().end()) return;
  item["apiVersion"] = kind->api_version;
  item["kind"] = kind->kind;
}

Result<> add_field(const FieldType& field, const WireReader& reader, int depth, Json& out) {
  if (field.shape == Shape::map) return add_map_entry(field, reader, depth, out[field.name]);
  Json value = KEELSON_TRY(value_json(field, reader, depth));
  if (field.shape == Shape::list) {
    add_embedded_type(field, value);
    out[field.name].push_back(std::move(value));
  } else if (field.inlined) {
    out.edit_members().merge(value.edit_members());
  } else if (!value.is_null() && !omitted_as_zero(field, reader.value())) {
    out[field.name] = std::move(value);
  }
  return {};
}

// The last field that is set stands for a union.
Json union_value(const MessageType& type, Json fields) {
  for (auto field = type.fields.rbegin(); field != type.fields.rend(); ++field) {
    if (fields.contains(field->name)) return std::move(fields[field->name]);
  }
  return type.fields[0].type == ValueType::boolean ? Json(false) : Json::array();
}

Result<Json> message_json(const MessageType& type, std::string_view message, int depth) {
  if (depth > max_message_depth) {
    return fail(Code::limit_exceeded,
                "messages nest more than " + std::to_string(max_message_depth) + " deep");
  }
  Json out = Json::object();
  WireReader reader(message);
  while (reader.next()) {
    const auto field = std::ranges::find(type.fields, reader.field(), &FieldType::number);
    if (field != type.fields.end()) KEELSON_TRY(add_field(*field, reader, depth, out));
  }
  if (reader.damaged()) return damaged_at("a message's framing");
  if (type.is_union) return union_value(type, std::move(out));
  return out;
}

}  // namespace

Result<Json> protobuf_to_json(const MessageType& type, std::string_view message) {
  return message_json(type, message, 0);
}

}  // namespace keelson::detail
