#include "link/frames.h"

#include <algorithm>
#include <array>

#include <keelson/core/text.h>

#include "link/codec.h"
#include "link/compression.h"

namespace keelson::edge {
namespace {

constexpr std::size_t frame_header_size = 5;
constexpr std::uint8_t compressed_bit = 0x80;
constexpr std::size_t least_worth_compressing = 48;
constexpr std::size_t longest_goodbye = 500;

// By their numbers on the wire. Any other travels as the first.
constexpr std::array goodbye_codes{Code::unavailable,       Code::unauthorized,   Code::forbidden,
                                   Code::too_many_requests, Code::limit_exceeded, Code::malformed,
                                   Code::timeout,           Code::conflict,       Code::invalid};

std::string with_frame_header(std::uint8_t type, std::string_view payload) {
  std::string bytes;
  bytes.reserve(frame_header_size + payload.size());
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(payload.size() >> shift);
  bytes += static_cast<char>(type);
  bytes += payload;
  return bytes;
}

}  // namespace

std::string write_frame(const Frame& frame) {
  if (frame.payload.size() >= least_worth_compressing) {
    const Result<std::string> packed = compress(frame.payload);
    if (packed && packed->size() < frame.payload.size()) {
      return with_frame_header(frame.type | compressed_bit, *packed);
    }
  }
  return with_frame_header(frame.type, frame.payload);
}

Result<std::optional<Frame>> read_frame(std::string_view& input, std::size_t limit) {
  if (input.size() < frame_header_size) return std::nullopt;
  std::size_t size = 0;
  for (const char byte : input.substr(0, 4)) size = size << 8 | static_cast<std::uint8_t>(byte);
  if (size > limit) {
    return fail(Code::limit_exceeded, "a frame of " + std::to_string(size) +
                                          " bytes is past the limit of " + std::to_string(limit));
  }
  if (input.size() < frame_header_size + size) return std::nullopt;
  const auto type = static_cast<std::uint8_t>(input[4]);
  const std::string_view payload = input.substr(frame_header_size, size);
  input.remove_prefix(frame_header_size + size);
  if ((type & compressed_bit) == 0) return Frame{type, std::string(payload)};
  std::string expanded = KEELSON_TRY(expand(payload, limit));
  return Frame{static_cast<std::uint8_t>(type ^ compressed_bit), std::move(expanded)};
}

Frame frame_of(const Message& message) {
  return {static_cast<std::uint8_t>(Frame::first_message + message.index()),
          encode_message(message)};
}

Result<std::optional<Message>> message_in(const Frame& frame) {
  if (frame.type < Frame::first_message) return std::nullopt;
  const std::size_t index = frame.type - Frame::first_message;
  if (index >= std::variant_size_v<Message>) return std::nullopt;
  return KEELSON_TRY(decode_message(index, frame.payload));
}

Frame goodbye_for(const Error& why) {
  const std::size_t number = std::ranges::find(goodbye_codes, why.code) - goodbye_codes.begin();
  std::string payload(1, static_cast<char>(number % goodbye_codes.size()));
  payload += truncate(why.message, longest_goodbye);
  return {Frame::goodbye, std::move(payload)};
}

Error reason_in(const Frame& goodbye) {
  const std::string_view payload = goodbye.payload;
  if (payload.size() < 2) return {Code::unavailable, "the peer gave no reason"};
  const auto number = static_cast<std::uint8_t>(payload[0]);
  return {goodbye_codes.at(number < goodbye_codes.size() ? number : 0),
          printable(truncate(payload.substr(1), longest_goodbye))};
}

}  // namespace keelson::edge
