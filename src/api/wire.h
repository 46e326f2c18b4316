#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>

#include <keelson/api/view.h>

namespace keelson::detail {

using WireType = protozero::pbf_wire_type;

/// Walks the fields of a protobuf message. It stops where the bytes are damaged.
class WireReader {
 public:
  explicit WireReader(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next() noexcept {
    try {
      start_ = reader_.data().data();
      if (damaged_ || !reader_.next()) return false;
      field_ = reader_.tag();
      type_ = reader_.wire_type();
      value_ = {};
      if (type_ == WireType::length_delimited) {
        const protozero::data_view bytes = reader_.get_view();
        value_.bytes = {bytes.data(), bytes.size()};
      } else if (type_ == WireType::varint) {
        value_.number = reader_.get_uint64();
      } else {
        value_.number = type_ == WireType::fixed64 ? reader_.get_fixed64() : reader_.get_fixed32();
      }
      return true;
    } catch (const protozero::exception&) {
      damaged_ = true;
      return false;
    }
  }

  [[nodiscard]] bool damaged() const { return damaged_; }
  [[nodiscard]] std::uint32_t field() const { return field_; }
  [[nodiscard]] WireType type() const { return type_; }
  [[nodiscard]] const WireValue& value() const { return value_; }
  /// The current field with its tag.
  [[nodiscard]] std::string_view encoded() const { return {start_, reader_.data().data()}; }
  /// All that follows it.
  [[nodiscard]] std::string_view rest() const { return {reader_.data().data(), reader_.length()}; }

 private:
  protozero::pbf_reader reader_;
  const char* start_ = nullptr;
  std::uint32_t field_ = 0;
  WireType type_ = WireType::unknown;
  WireValue value_;
  bool damaged_ = false;
};

// protozero's writer drops an empty submessage, and `emptyDir: {}` must stay.

inline void append_varint(std::string& out, std::uint64_t value) {
  protozero::add_varint_to_buffer(&out, value);
}

inline void append_number(std::string& out, std::uint32_t field, std::uint64_t value) {
  append_varint(out, protozero::tag_and_type(field, WireType::varint));
  append_varint(out, value);
}

/// Starts a field whose `size` bytes the caller appends.
inline void append_header(std::string& out, std::uint32_t field, std::size_t size) {
  append_varint(out, protozero::tag_and_type(field, WireType::length_delimited));
  append_varint(out, size);
}

inline void append_bytes(std::string& out, std::uint32_t field, std::string_view bytes) {
  append_header(out, field, bytes.size());
  out += bytes;
}

}  // namespace keelson::detail
