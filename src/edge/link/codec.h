#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "link/messages.h"

namespace keelson::edge {

[[nodiscard]] std::string encode_message(const Message& message);

/// `index` is a position in Message. Fails with `Code::malformed` or `Code::limit_exceeded`.
[[nodiscard]] Result<Message> decode_message(std::size_t index, std::string_view bytes);

}  // namespace keelson::edge
