#include <keelson/core/hex.h>

namespace keelson {
namespace {

constexpr std::string_view hex_alphabet = "0123456789abcdef";

}  // namespace

std::string hex_encode(std::string_view bytes) {
  std::string text;
  text.reserve(2 * bytes.size());
  for (const unsigned char byte : bytes) text += {hex_alphabet[byte >> 4], hex_alphabet[byte & 15]};
  return text;
}

std::optional<std::string> hex_decode(std::string_view text) {
  if (text.size() % 2 != 0 || text.find_first_not_of(hex_alphabet) != std::string_view::npos) {
    return std::nullopt;
  }
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes += static_cast<char>(hex_alphabet.find(text[i]) << 4 | hex_alphabet.find(text[i + 1]));
  }
  return bytes;
}

}  // namespace keelson
