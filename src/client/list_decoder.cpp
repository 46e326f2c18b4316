#include "list_decoder.h"

#include <keelson/core/json.h>

namespace keelson::detail {
namespace {

Failure broken_list() { return fail(Code::malformed, "the list is broken protobuf"); }
Failure not_a_list() { return fail(Code::malformed, "the answer is not a list"); }

}  // namespace

Result<std::optional<Object>> ListDecoder::next() {
  return encoding_ == Encoding::json ? next_json() : next_protobuf();
}

Result<PageEnd> ListDecoder::finish() {
  const bool at_boundary = encoding_ == Encoding::json ? members_.between_objects()
                                                       : expect_ == Expect::tag && shift_ == 0;
  // Taking part of a list, or something else, for the whole would delete the rest from a cache.
  if (!complete_ || !at_boundary) return fail(Code::malformed, "the list was cut short");
  // A CRD may give its lists any name.
  if (!has_metadata_ || !(named_list_ || members_.saw_items())) return not_a_list();
  return std::move(end_);
}

Result<std::optional<Object>> ListDecoder::next_json() {
  while (const auto part = KEELSON_TRY(members_.next(input_))) {
    if (complete_) return fail(Code::malformed, "there is more after the end of the list");
    if (part->type == JsonMembers::Part::Type::item) {
      return KEELSON_TRY(
          Object::from_json_text(part->value, item_type_.api_version, item_type_.kind));
    }
    if (part->type == JsonMembers::Part::Type::end) {
      complete_ = true;
    } else if (part->key == "\"kind\"") {
      named_list_ = part->value.ends_with("List\"");
    } else if (part->key == "\"items\"" && part->value != "null") {
      return not_a_list();
    } else if (part->key == "\"metadata\"") {
      const Json metadata = Json::parse(part->value).value_or(Json());
      end_ = {std::string(metadata["resourceVersion"].string_or()),
              std::string(metadata["continue"].string_or())};
      has_metadata_ = metadata.is_object();
    }
  }
  return std::nullopt;
}

Result<bool> ListDecoder::read_varint() {
  if (shift_ == 0) varint_ = 0;
  while (const auto byte = input_.take(1)) {
    if (shift_ > 63 || (in_list_ && list_left_-- == 0)) return broken_list();
    const auto bits = static_cast<unsigned char>(byte->front());
    varint_ |= std::uint64_t{bits & 0x7fU} << shift_;
    shift_ = bits < 0x80 ? 0 : shift_ + 7;
    if (shift_ == 0) return true;
  }
  return false;
}

// The envelope has the type in field 1 and the list in 2. A list has its metadata in 1 and an item
// in each 2. All but the list itself are taken whole.
Result<std::optional<Object>> ListDecoder::next_protobuf() {
  while (true) {
    if (expect_ == Expect::magic) {
      const auto magic = input_.take(protobuf_magic.size());
      if (!magic) return std::nullopt;
      if (*magic != protobuf_magic) return broken_list();
      expect_ = Expect::tag;
    } else if (expect_ == Expect::tag) {
      if (in_list_ && list_left_ == 0 && shift_ == 0) {
        in_list_ = false;
        complete_ = true;
      }
      if (!KEELSON_TRY(read_varint())) return std::nullopt;
      tag_ = varint_;
      expect_ = Expect::length;
    } else if (expect_ == Expect::length) {
      if (!KEELSON_TRY(read_varint())) return std::nullopt;
      KEELSON_TRY(begin_field(varint_));
    } else {
      const auto payload = input_.take(length_);
      if (!payload) return std::nullopt;
      expect_ = Expect::tag;
      if (auto item = KEELSON_TRY(end_field(*payload))) return item;
    }
  }
}

Result<> ListDecoder::begin_field(std::uint64_t length) {
  expect_ = Expect::tag;
  if ((tag_ & 7) == 0) return {};  // A number from a newer server, which has just been read.
  if ((tag_ & 7) != 2) return broken_list();
  if (!in_list_ && tag_ >> 3 == 2) {
    if (complete_) return broken_list();
    in_list_ = true;
    list_left_ = length;
    return {};
  }
  if (length > max_item_bytes) return item_too_large();
  if (in_list_) {
    if (length > list_left_) return broken_list();
    list_left_ -= length;
  }
  length_ = length;
  expect_ = Expect::payload;
  return {};
}

Result<std::optional<Object>> ListDecoder::end_field(std::string_view payload) {
  if (tag_ >> 3 == 2) {
    return KEELSON_TRY(Object::from_protobuf(item_type_.api_version, item_type_.kind, payload));
  }
  if (tag_ >> 3 != 1) return std::nullopt;
  const auto fields = Fields::of(payload);
  if (!fields) return broken_list();
  if (in_list_) {
    end_ = {std::string(fields->bytes[2]), std::string(fields->bytes[3])};
    has_metadata_ = true;
  } else {
    const std::string_view kind = fields->bytes[2];
    named_list_ = kind.ends_with("List");
    if (!named_list_) return not_a_list();
    item_type_ = {std::string(fields->bytes[1]), std::string(kind.substr(0, kind.size() - 4))};
  }
  return std::nullopt;
}

}  // namespace keelson::detail
