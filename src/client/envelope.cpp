#include "envelope.h"

#include <protozero/pbf_reader.hpp>

#include <keelson/core/text.h>

namespace keelson::detail {

std::optional<Fields> Fields::of(std::string_view message) {
  Fields fields;
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      const std::uint32_t number = reader.tag();
      const bool wanted = number < fields.bytes.size();
      if (wanted && reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        fields.bytes[number] = {view.data(), view.size()};
      } else if (wanted && reader.wire_type() == protozero::pbf_wire_type::varint) {
        fields.numbers[number] = reader.get_uint64();
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return fields;
}

std::optional<Envelope> open_envelope(std::string_view body) {
  if (!body.starts_with(protobuf_magic)) return std::nullopt;
  const auto outer = Fields::of(body.substr(protobuf_magic.size()));
  // A body cut off just before its message would otherwise pass for an empty object.
  if (!outer || outer->bytes[2].data() == nullptr) return std::nullopt;
  const auto type = Fields::of(outer->bytes[1]);
  if (!type) return std::nullopt;
  return Envelope{type->bytes[1], type->bytes[2], outer->bytes[2]};
}

Result<Object> decode_object(std::string_view body, const TypeName& fallback) {
  if (const auto envelope = open_envelope(body)) {
    return Object::from_protobuf(envelope->api_version, envelope->kind, envelope->message);
  }
  if (trim(body).starts_with('{')) {
    return Object::from_json_text(body, fallback.api_version, fallback.kind);
  }
  return fail(Code::malformed, body.starts_with(protobuf_magic)
                                   ? "the answer is broken protobuf"
                                   : "the answer is no Kubernetes object; is this an API server?");
}

}  // namespace keelson::detail
