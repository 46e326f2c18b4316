#include <keelson/core/int_or_string.h>
#include <keelson/core/text.h>

namespace keelson {

Result<IntOrString> IntOrString::from_json(const Json& value) {
  if (value.is_string()) return IntOrString(std::string(value.string_or()));
  const std::int64_t number = value.int_or(INT64_MAX);
  if (std::in_range<std::int32_t>(number)) return IntOrString(static_cast<std::int32_t>(number));
  return fail(Code::invalid, quote(value.dump()) + " is neither a 32-bit integer nor a string");
}

std::optional<std::int32_t> IntOrString::percent() const {
  if (!string_ || !string_->ends_with('%')) return std::nullopt;
  const auto number = parse_int(std::string_view(*string_).substr(0, string_->size() - 1));
  if (!number || !std::in_range<std::int32_t>(*number)) return std::nullopt;
  return static_cast<std::int32_t>(*number);
}

Result<std::int64_t> IntOrString::scaled(std::int32_t total, Round round) const {
  if (is_int()) return int_;
  const auto share = percent();
  if (!share) {
    return fail(Code::invalid, quote(*string_) +
                                   " is not a whole percentage such as \"25%\"; write a number "
                                   "without quotes");
  }
  const std::int64_t hundredths = std::int64_t{*share} * total;
  const std::int64_t rest = hundredths % 100;
  if (round == Round::up) return hundredths / 100 + (rest > 0 ? 1 : 0);
  return hundredths / 100 - (rest < 0 ? 1 : 0);
}

std::string IntOrString::text() const { return string_ ? *string_ : std::to_string(int_); }

Json IntOrString::json() const { return string_ ? Json(*string_) : Json(int_); }

}  // namespace keelson
