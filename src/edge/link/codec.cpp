#include "link/codec.h"

#include <tuple>
#include <type_traits>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace keelson::edge {
namespace codec {
namespace {

/// An Object on the wire.
struct Body {
  std::string api_version;
  std::string kind;
  std::string json;
  std::string protobuf;
};

template <class M, class T>
concept Is = std::is_same_v<std::remove_const_t<M>, T>;

// The schema. A field's number is its position, from 1: only append.
auto fields(Is<Body> auto& m) { return std::tie(m.api_version, m.kind, m.json, m.protobuf); }
auto fields(Is<ObjectId> auto& m) { return std::tie(m.resource, m.ns, m.name); }
auto fields(Is<Holding> auto& m) { return std::tie(m.id, m.digest); }
auto fields(Is<Hello> auto& m) { return std::tie(m.held, m.cluster_network); }
auto fields(Is<Put> auto& m) { return std::tie(m.id, m.digest, m.object); }
auto fields(Is<Delivery> auto& m) { return std::tie(m.sequence, m.puts, m.removals, m.in_step); }
auto fields(Is<Ack> auto& m) { return std::tie(m.sequence); }
auto fields(Is<Request> auto& m) {
  return std::tie(m.id, m.method, m.path, m.query, m.content_type, m.accept, m.body,
                  m.discard_body);
}
auto fields(Is<Response> auto& m) { return std::tie(m.id, m.status, m.content_type, m.body); }
auto fields(Is<Heartbeat> auto& m) { return std::tie(m.lease_seconds); }
auto fields(Is<Backlog> auto& m) { return std::tie(m.statuses, m.deletions, m.events); }
auto fields(Is<CertificateWanted> auto& m) {
  return std::tie(m.public_key, m.node, m.token_secret);
}
auto fields(Is<CertificateIssued> auto& m) { return std::tie(m.certificate, m.authority); }
auto fields(Is<RenewalDue> auto& /*m*/) { return std::tie(); }

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

template <class M>
std::string write_fields(const M& message);

template <class T>
void write_field(protozero::pbf_writer& out, std::uint32_t number, const T& value) {
  if constexpr (std::is_integral_v<T>) {
    if (value != T{}) out.add_uint64(number, static_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (!value.empty()) out.add_bytes(number, value);
  } else if constexpr (is_list<T>) {
    for (const auto& entry : value) write_field(out, number, entry);
  } else if constexpr (std::is_same_v<T, Object>) {
    if (!value) return;
    Body body{std::string(value.api_version()), std::string(value.kind())};
    (value.encoding() == Encoding::json ? body.json : body.protobuf) = value.bytes();
    write_field(out, number, body);
  } else {
    out.add_message(number, write_fields(value));
  }
}

template <class M>
std::string write_fields(const M& message) {
  std::string bytes;
  protozero::pbf_writer out(bytes);
  std::uint32_t number = 0;
  std::apply([&](const auto&... field) { (write_field(out, ++number, field), ...); },
             fields(message));
  return bytes;
}

// Reading throws an Error, as protozero throws its own. Neither leaves this file.

template <class M>
void read_fields(protozero::pbf_reader in, M& message);

template <class T>
void read_field(protozero::pbf_reader& in, T& value) {
  using enum protozero::pbf_wire_type;
  if (in.wire_type() != (std::is_integral_v<T> ? varint : length_delimited)) {
    throw Error{Code::malformed, "a field of a message has the wrong type"};
  }
  if constexpr (std::is_integral_v<T>) {
    value = static_cast<T>(in.get_uint64());
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = in.get_bytes();
  } else if constexpr (is_list<T>) {
    if (value.size() == max_message_entries) {
      throw Error{Code::limit_exceeded,
                  "a message lists more than " + std::to_string(max_message_entries) + " objects"};
    }
    read_field(in, value.emplace_back());
  } else if constexpr (std::is_same_v<T, Object>) {
    Body body;
    read_field(in, body);
    Result<Object> object = body.json.empty()
                                ? Object::from_protobuf(body.api_version, body.kind, body.protobuf)
                                : Object::from_json_text(body.json, body.api_version, body.kind);
    if (!object) throw Error{Code::malformed, "a delivered object can't be read"};
    value = *std::move(object);
  } else {
    read_fields(in.get_message(), value);
  }
}

template <class M>
void read_fields(protozero::pbf_reader in, M& message) {
  while (in.next()) {
    std::uint32_t number = 0;
    const auto read_any = [&](auto&... field) {
      return ((++number == in.tag() && (read_field(in, field), true)) || ...);
    };
    if (!std::apply(read_any, fields(message))) in.skip();
  }
}

template <std::size_t Index = 0>
Message blank_message(std::size_t index) {
  if constexpr (Index == std::variant_size_v<Message>) {
    throw Error{Code::malformed, "no message has the number " + std::to_string(index)};
  } else {
    return index == Index ? Message(std::in_place_index<Index>) : blank_message<Index + 1>(index);
  }
}

}  // namespace
}  // namespace codec

std::string encode_message(const Message& message) {
  return std::visit([](const auto& one) { return codec::write_fields(one); }, message);
}

Result<Message> decode_message(std::size_t index, std::string_view bytes) {
  try {
    Message message = codec::blank_message(index);
    std::visit([&](auto& one) { codec::read_fields({bytes.data(), bytes.size()}, one); }, message);
    return message;
  } catch (const protozero::exception&) {
    return fail(Code::malformed, "a message is not protobuf");
  } catch (const Error& error) {
    return fail(error);
  }
}

}  // namespace keelson::edge
