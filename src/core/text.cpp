#include <algorithm>
#include <charconv>

#include <keelson/core/text.h>

#include "utf8.h"

namespace keelson {
namespace {

constexpr std::string_view ascii_space = " \t\n\r\f\v";
constexpr std::string_view base64_alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

Failure not_text(std::string_view decoded, std::string_view problem) {
  return fail(Code::invalid, "line " + std::to_string(std::ranges::count(decoded, '\n') + 1) +
                                 ": " + std::string(problem) + "; save the file as UTF-8");
}

Result<std::string> from_utf16(std::string_view bytes, bool big_endian) {
  const auto take_unit = [&]() -> char32_t {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? 0 : 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? 1 : 0]);
    bytes.remove_prefix(2);
    return high << 8 | low;
  };
  std::string out;
  while (bytes.size() >= 2) {
    char32_t code = take_unit();
    if (code >= 0xD800 && code < 0xE000) {
      const char32_t low = code < 0xDC00 && bytes.size() >= 2 ? take_unit() : 0;
      if (low < 0xDC00 || low >= 0xE000) return not_text(out, "the text is not valid UTF-16");
      code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    detail::append_utf8(out, code);
  }
  if (!bytes.empty()) return not_text(out, "the UTF-16 text ends within a character");
  return out;
}

Result<std::string> clean_utf8(std::string_view text) {
  while (text.starts_with("\uFEFF")) text.remove_prefix(3);
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = detail::first_char(text);
    if (size == 0) return not_text(out, "the text is not valid UTF-8");
    if (code == 0) return not_text(out, "there is a NUL byte, as in a binary file");
    if (code != '\r') {
      out += text.substr(0, size);
    } else if (!text.starts_with("\r\n")) {
      out += '\n';
    }
    text.remove_prefix(size);
  }
  return out;
}

bool steers_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

void append_escape(std::string& out, char32_t code, bool is_byte) {
  out += is_byte ? "\\x" : "\\u";
  for (int shift = is_byte ? 4 : 12; shift >= 0; shift -= 4) {
    out += "0123456789abcdef"[code >> shift & 15];
  }
}

}  // namespace

Result<std::string> decode_text(std::string_view bytes) {
  // Without a BOM, UTF-16 shows in the zero half of its first character.
  const bool big = bytes.starts_with("\xFE\xFF") || (bytes.size() >= 2 && bytes[0] == 0);
  const bool little = bytes.starts_with("\xFF\xFE") || (bytes.size() >= 2 && bytes[1] == 0);
  if (big || little) return clean_utf8(KEELSON_TRY(from_utf16(bytes, big)));
  return clean_utf8(bytes);
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, size] = detail::first_char(text);
    if (size == 0) {
      append_escape(out, static_cast<unsigned char>(text[0]), true);
    } else if (code == '\n' || code == '\t') {
      out += code == '\n' ? "\\n" : "\\t";
    } else if (steers_terminal(code)) {
      append_escape(out, code, size == 1);
    } else {
      out += text.substr(0, size);
    }
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out;
}

std::string quote(std::string_view text) {
  const std::string_view shown = truncate(text, 256);
  return '"' + printable(shown) + (shown.size() < text.size() ? "...\"" : "\"");
}

std::string_view truncate(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string_view trim(std::string_view text) {
  const auto first = text.find_first_not_of(ascii_space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(ascii_space) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (true) {
    const auto end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string to_lower(std::string_view text) {
  std::string out(text);
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return out;
}

std::optional<std::int64_t> parse_int(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string base64_encode(std::string_view bytes) {
  std::string out;
  out.reserve((bytes.size() + 2) / 3 * 4);
  std::uint32_t buffer = 0;
  int bits = 0;
  for (const char byte : bytes) {
    buffer = buffer << 8 | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) out += base64_alphabet[buffer >> (bits - 6) & 63];
  }
  if (bits > 0) out += base64_alphabet[buffer << (6 - bits) & 63];
  while (out.size() % 4 != 0) out += '=';
  return out;
}

Result<std::string> base64_decode(std::string_view text) {
  while (!text.empty() && (text.back() == '=' || trim(text.substr(text.size() - 1)).empty())) {
    text.remove_suffix(1);
  }
  std::string out;
  std::uint32_t buffer = 0;
  int bits = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto digit = base64_alphabet.find(text[i]);
    if (digit == std::string_view::npos) {
      if (ascii_space.find(text[i]) != std::string_view::npos) continue;
      return fail(Code::invalid, "not valid base64 at character " + std::to_string(i + 1));
    }
    buffer = buffer << 6 | static_cast<std::uint32_t>(digit);
    for (bits += 6; bits >= 8; bits -= 8) out += static_cast<char>(buffer >> (bits - 8));
  }
  if (bits == 6) return fail(Code::invalid, "not valid base64: it is cut short");
  return out;
}

}  // namespace keelson
