#include "label_codec.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

// Each label is, in varints: 2 * (its key's number) + 1, or else 2 * (its key's size) and the key;
// then its value's size and the value.

namespace keelson::detail {

std::string_view LabelCodec::encode(const Object& object) {
  encoded_.clear();
  for (const auto [key, value] : object.metadata().labels()) {
    auto known = numbers_.find(key);
    if (known == numbers_.end() && keys_.size() < most_keys) {
      keys_.emplace_back(key);
      known = numbers_.emplace(keys_.back(), keys_.size() - 1).first;
    }
    if (known != numbers_.end()) {
      protozero::add_varint_to_buffer(&encoded_, 2 * known->second + 1);
    } else {
      protozero::add_varint_to_buffer(&encoded_, 2 * key.size());
      encoded_ += key;
    }
    protozero::add_varint_to_buffer(&encoded_, value.size());
    encoded_ += value;
  }
  return encoded_;
}

std::optional<std::string_view> LabelCodec::find(std::string_view encoded,
                                                 std::string_view key) const {
  const char* at = encoded.data();
  const char* const end = at + encoded.size();
  const auto take = [&](std::size_t size) {
    at += size;
    return std::string_view(at - size, size);
  };
  while (at < end) {
    const std::size_t head = protozero::decode_varint(&at, end);
    const std::string_view name =
        head % 2 != 0 ? std::string_view(keys_[head / 2]) : take(head / 2);
    const std::string_view value = take(protozero::decode_varint(&at, end));
    if (name == key) return value;
  }
  return std::nullopt;
}

}  // namespace keelson::detail
