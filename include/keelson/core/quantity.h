#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

/// An amount of a resource: `100m`, `1.5Gi`, `1e3`. It is exact to 10^-9 and compares by value.
/// Finer amounts round away from zero, and larger ones than 2^63 - 1 saturate.
class Quantity {
 public:
  Quantity() = default;

  /// Takes at most 128 characters.
  [[nodiscard]] static Result<Quantity> parse(std::string_view text);
  /// Manifests hold both strings and numbers.
  [[nodiscard]] static Result<Quantity> from_json(const Json& value);
  [[nodiscard]] static Quantity from_units(std::int64_t units);
  [[nodiscard]] static Quantity from_millis(std::int64_t millis);

  /// Rounded away from zero.
  [[nodiscard]] std::int64_t units() const;
  [[nodiscard]] std::int64_t millis() const;

  /// The canonical form, which the API server stores: `1.5Gi` is `1536Mi`.
  [[nodiscard]] std::string text() const;

  /// The result keeps the notation of the left side, unless that is zero.
  Quantity& operator+=(const Quantity& other);
  Quantity& operator-=(const Quantity& other);
  friend Quantity operator+(Quantity a, const Quantity& b) { return a += b; }
  friend Quantity operator-(Quantity a, const Quantity& b) { return a -= b; }

  friend bool operator==(const Quantity& a, const Quantity& b) { return a.nanos_ == b.nanos_; }
  friend std::strong_ordering operator<=>(const Quantity& a, const Quantity& b) {
    return a.nanos_ <=> b.nanos_;
  }

 private:
  enum class Notation : std::uint8_t { decimal, binary, exponent };

  __int128_t nanos_ = 0;
  Notation notation_ = Notation::decimal;
};

}  // namespace keelson
