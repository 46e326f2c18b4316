#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

enum class Round { down, up };

/// A field that holds a number, or a string such as a percentage or the name of a port.
class IntOrString {
 public:
  IntOrString() = default;
  IntOrString(std::int32_t value) : int_(value) {}
  explicit IntOrString(std::string value) : string_(std::move(value)) {}

  [[nodiscard]] static Result<IntOrString> from_json(const Json& value);

  [[nodiscard]] bool is_int() const { return !string_; }
  /// 0 for a string.
  [[nodiscard]] std::int32_t int_value() const { return int_; }
  /// 25 for `"25%"`, and nothing for what isn't a percentage.
  [[nodiscard]] std::optional<std::int32_t> percent() const;
  /// The number itself, or the percentage of `total`, computed exactly.
  [[nodiscard]] Result<std::int64_t> scaled(std::int32_t total, Round round) const;

  [[nodiscard]] std::string text() const;
  [[nodiscard]] Json json() const;

  friend bool operator==(const IntOrString&, const IntOrString&) = default;

 private:
  std::int32_t int_ = 0;
  std::optional<std::string> string_;
};

}  // namespace keelson
