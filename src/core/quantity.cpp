#include <algorithm>
#include <array>

#include <keelson/core/quantity.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

using Nanos = __int128_t;

constexpr Nanos nanos_per_unit = 1'000'000'000;
constexpr Nanos most_nanos = nanos_per_unit * INT64_MAX;
constexpr std::array<std::string_view, 10> decimal_suffixes{"n", "u", "m", "",  "k",
                                                            "M", "G", "T", "P", "E"};
constexpr std::array<std::string_view, 7> binary_suffixes{"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

void multiply_digits(std::string& digits, int factor) {
  int carry = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    carry += (*digit - '0') * factor;
    *digit = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  if (carry != 0) digits.insert(0, std::to_string(carry));
}

// digits * 10^exponent, rounded up and saturating.
Nanos scale_digits(std::string_view digits, std::int64_t exponent) {
  const std::int64_t whole = std::ssize(digits) + exponent;
  Nanos value = 0;
  for (std::int64_t i = 0; i < whole && value < most_nanos; ++i) {
    value = value * 10 + (i < std::ssize(digits) ? digits[i] - '0' : 0);
  }
  const auto rest = static_cast<std::size_t>(std::max<std::int64_t>(whole, 0));
  if (digits.find_first_not_of('0', rest) != std::string_view::npos) ++value;
  return std::min(value, most_nanos);
}

std::int64_t divide_away_from_zero(Nanos value, Nanos unit) {
  const Nanos quotient = (value + (value < 0 ? 1 - unit : unit - 1)) / unit;
  return static_cast<std::int64_t>(std::clamp<Nanos>(quotient, INT64_MIN, INT64_MAX));
}

std::string wide_text(Nanos value) {
  std::string text;
  for (Nanos rest = value < 0 ? -value : value; rest != 0; rest /= 10) {
    text.insert(text.begin(), static_cast<char>('0' + rest % 10));
  }
  return value < 0 ? '-' + text : text;
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  const auto refuse = [text] {
    return fail(Code::invalid, quote(text) + " is not a quantity such as 250m, 2, 1.5Gi or 1e3");
  };
  if (text.size() > 128) return refuse();
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);

  std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
  const std::string_view suffix = text.substr(digits.size());
  std::int64_t exponent = 9;
  if (const auto point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty() || digits.find('.') != std::string::npos) return refuse();

  Quantity result;
  const auto decimal = std::ranges::find(decimal_suffixes, suffix) - decimal_suffixes.begin();
  const auto binary = std::ranges::find(binary_suffixes, suffix) - binary_suffixes.begin();
  if (decimal < std::ssize(decimal_suffixes)) {
    exponent += 3 * decimal - 9;
  } else if (binary < std::ssize(binary_suffixes)) {
    result.notation_ = Notation::binary;
    for (int i = 0; i < binary; ++i) multiply_digits(digits, 1024);
  } else {
    const auto power = parse_int(suffix.substr(1));
    if (!power || (suffix[0] != 'e' && suffix[0] != 'E')) return refuse();
    result.notation_ = Notation::exponent;
    // Anything further out saturates just the same.
    exponent += std::clamp<std::int64_t>(*power, -200, 200);
  }
  result.nanos_ = scale_digits(digits, exponent) * (negative ? -1 : 1);
  return result;
}

Result<Quantity> Quantity::from_json(const Json& value) {
  return value.is_string() ? parse(trim(value.string_or())) : parse(value.dump());
}

Quantity Quantity::from_units(std::int64_t units) {
  Quantity result;
  result.nanos_ = std::max(units * nanos_per_unit, -most_nanos);
  return result;
}

Quantity Quantity::from_millis(std::int64_t millis) {
  Quantity result;
  result.nanos_ = millis * (nanos_per_unit / 1000);
  return result;
}

std::int64_t Quantity::units() const { return divide_away_from_zero(nanos_, nanos_per_unit); }

std::int64_t Quantity::millis() const {
  return divide_away_from_zero(nanos_, nanos_per_unit / 1000);
}

std::string Quantity::text() const {
  if (nanos_ == 0) return "0";
  // Fractions and amounts below 1Ki have no binary form.
  const bool binary = notation_ == Notation::binary && nanos_ % nanos_per_unit == 0 &&
                      nanos_ / nanos_per_unit / 1024 != 0;
  const int base = binary ? 1024 : 1000;
  Nanos mantissa = binary ? nanos_ / nanos_per_unit : nanos_;
  int steps = 0;
  for (; mantissa % base == 0; mantissa /= base) ++steps;

  std::string text = wide_text(mantissa);
  if (binary) return text.append(binary_suffixes[steps]);
  if (notation_ != Notation::exponent) return text.append(decimal_suffixes[steps]);
  return steps == 3 ? text : text + 'e' + std::to_string(3 * steps - 9);
}

Quantity& Quantity::operator+=(const Quantity& other) {
  if (nanos_ == 0) notation_ = other.notation_;
  nanos_ = std::clamp(nanos_ + other.nanos_, -most_nanos, most_nanos);
  return *this;
}

Quantity& Quantity::operator-=(const Quantity& other) {
  Quantity negated = other;
  negated.nanos_ = -other.nanos_;
  return *this += negated;
}

}  // namespace keelson
