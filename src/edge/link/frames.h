#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "link/messages.h"

/// A frame is four bytes of length, big-endian, a byte of type, and that many bytes. The type's top
/// bit says that they are compressed. A frame of an unknown type is skipped.
namespace keelson::edge {

struct Frame {
  /// The hub has accepted the connection. The agent sends nothing before it.
  static constexpr std::uint8_t welcome = 1;
  /// The last frame: a byte for the kind of error, and its text.
  static constexpr std::uint8_t goodbye = 2;
  static constexpr std::uint8_t ping = 3;
  /// Plus the position in Message.
  static constexpr std::uint8_t first_message = 16;

  std::uint8_t type = 0;
  std::string payload;
};

[[nodiscard]] std::string write_frame(const Frame& frame);

/// Takes the first frame off `input`, or gives nothing if it isn't all there. One past `limit`
/// fails as soon as its length is known.
[[nodiscard]] Result<std::optional<Frame>> read_frame(std::string_view& input, std::size_t limit);

[[nodiscard]] Frame frame_of(const Message& message);
/// Nothing if the frame is no message that this build knows.
[[nodiscard]] Result<std::optional<Message>> message_in(const Frame& frame);

[[nodiscard]] Frame goodbye_for(const Error& why);
/// Its text is safe to print.
[[nodiscard]] Error reason_in(const Frame& goodbye);

}  // namespace keelson::edge
