#include "descriptors.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#define ZLIB_CONST
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <zlib.h>

// The field numbers here are those of google/protobuf/descriptor.proto.

namespace keelson::schema {
namespace {

using protozero::pbf_reader;

constexpr std::uint32_t bytes_tag(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t varint_tag(std::uint32_t number) {
  return protozero::tag_and_type(number, protozero::pbf_wire_type::varint);
}

std::optional<bool> bool_option(pbf_reader options, std::uint32_t number) {
  if (!options.next(number, protozero::pbf_wire_type::varint)) return std::nullopt;
  return options.get_uint64() != 0;
}

std::string string_field(pbf_reader message, std::uint32_t number) {
  return message.next(number, protozero::pbf_wire_type::length_delimited) ? message.get_string()
                                                                          : std::string();
}

ProtoField read_proto_field(pbf_reader reader) {
  constexpr int label_repeated = 3;
  constexpr std::uint32_t gogoproto_nullable = 65001;
  ProtoField field{.name = string_field(reader, 1), .type_name = string_field(reader, 6)};
  if (field.type_name.starts_with('.')) field.type_name.erase(0, 1);
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case varint_tag(3):
        field.number = reader.get_uint32();
        break;
      case varint_tag(4):
        field.repeated = reader.get_enum() == label_repeated;
        break;
      case varint_tag(5):
        field.type = reader.get_enum();
        break;
      case bytes_tag(8):
        field.by_value = !bool_option(reader.get_message(), gogoproto_nullable).value_or(true);
        break;
      default:
        reader.skip();
    }
  }
  return field;
}

void read_proto_message(pbf_reader reader, const std::string& scope, int depth, Descriptors& out) {
  if (depth > 32) throw std::runtime_error("messages are nested more than 32 deep");
  const std::string name = scope + "." + string_field(reader, 1);
  ProtoMessage message;
  while (reader.next()) {
    switch (reader.tag_and_type()) {
      case bytes_tag(2):
        message.fields.push_back(read_proto_field(reader.get_message()));
        break;
      case bytes_tag(3):
        read_proto_message(reader.get_message(), name, depth + 1, out);
        break;
      case bytes_tag(7):
        message.map_entry = bool_option(reader.get_message(), 7).value_or(false);
        break;
      default:
        reader.skip();
    }
  }
  std::ranges::sort(message.fields, {}, &ProtoField::number);
  out[name] = std::move(message);
}

// The gzip stream at the start of `bytes`, or nothing if there is none that fits `buffer`.
std::string_view gunzip(std::string_view bytes, std::string& buffer) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(std::min(bytes.size(), buffer.size()));
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = static_cast<uInt>(buffer.size());
  const bool whole = inflate(&stream, Z_FINISH) == Z_STREAM_END;
  const std::size_t size = whole ? stream.total_out : 0;
  inflateEnd(&stream);
  return {buffer.data(), size};
}

}  // namespace

Descriptors read_descriptor_set(std::string_view set) {
  Descriptors descriptors;
  try {
    pbf_reader files(set.data(), set.size());
    while (files.next(1, protozero::pbf_wire_type::length_delimited)) {
      pbf_reader file = files.get_message();
      const std::string package = string_field(file, 2);
      while (file.next(4, protozero::pbf_wire_type::length_delimited)) {
        read_proto_message(file.get_message(), package, 0, descriptors);
      }
    }
  } catch (const protozero::exception& error) {
    throw std::runtime_error(std::string("not a FileDescriptorSet: ") + error.what());
  }
  return descriptors;
}

std::string extract_descriptor_set(std::string_view program) {
  constexpr std::string_view gzip_magic = "\x1f\x8b\x08";
  std::string buffer(std::size_t{4} << 20, '\0');
  std::string set;
  protozero::pbf_writer files(set);
  for (std::size_t at = program.find(gzip_magic); at != std::string_view::npos;
       at = program.find(gzip_magic, at + 1)) {
    // A FileDescriptorProto starts with the file's name.
    const std::string_view file = gunzip(program.substr(at), buffer);
    if (!file.starts_with('\n') || file.substr(0, 200).find("/generated.proto") == file.npos) {
      continue;
    }
    files.add_message(1, file.data(), file.size());
  }
  if (set.empty()) {
    throw std::runtime_error("it embeds no generated.proto; try kube-apiserver 1.34, or protoc");
  }
  return set;
}

}  // namespace keelson::schema
