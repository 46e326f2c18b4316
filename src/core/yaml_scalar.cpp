#include "yaml_scalar.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <optional>

namespace keelson::detail {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

// Go's integer literals: 0x1F, 0o17, 017 and 0b11.
std::optional<Json> resolve_integer(std::string_view digits, bool negative) {
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const char prefix = static_cast<char>(digits[1] | 0x20);
    base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
    if (base != 8 || prefix == 'o') digits.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  if (!negative) return value <= INT64_MAX ? Json(value) : Json(static_cast<double>(value));
  if (value > std::uint64_t{1} << 63) return std::nullopt;
  return Json(0 - value);
}

std::optional<Json> resolve_real(std::string_view digits, bool negative) {
  // from_chars would also take "inf" and a second sign.
  if (digits.find_first_of(".0123456789") != 0) return std::nullopt;
  double value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (end != digits.end()) return std::nullopt;
  const bool underflow = digits.find('-') != std::string_view::npos;
  if (error != std::errc() && !underflow) return std::nullopt;
  return Json(negative ? -value : value);
}

std::optional<Json> resolve_number(std::string_view text) {
  std::string compact(text);
  std::erase(compact, '_');
  std::string_view digits = compact;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  if (auto integer = resolve_integer(digits, negative)) return integer;
  return resolve_real(digits, negative);
}

}  // namespace

Json resolve_plain_scalar(std::string_view text) {
  using Limits = std::numeric_limits<double>;
  if (text.size() <= 5) {
    if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return {};
    if (is_one_of(text,
                  {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})) {
      return true;
    }
    if (is_one_of(text,
                  {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})) {
      return false;
    }
    if (is_one_of(text, {".nan", ".NaN", ".NAN"})) return Limits::quiet_NaN();
    if (is_one_of(text, {".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"})) {
      return Limits::infinity();
    }
    if (is_one_of(text, {"-.inf", "-.Inf", "-.INF"})) return -Limits::infinity();
  }
  if (text.substr(0, 1).find_first_of("+-.0123456789") == 0 && !text.starts_with("._")) {
    if (auto number = resolve_number(text)) return *std::move(number);
  }
  return text;
}

}  // namespace keelson::detail
