#include <algorithm>
#include <bit>

#include <keelson/api/view.h>

#include "wire.h"

namespace keelson {
namespace detail {
namespace {

std::optional<Time> decode_time(std::string_view message) {
  using std::chrono::seconds;
  if (message.empty()) return std::nullopt;  // Go's zero time, which is null in JSON.
  constexpr auto limit = std::chrono::floor<seconds>(Time::duration::max()).count() - 1;
  const auto whole = std::clamp<std::int64_t>(value_at<std::int64_t>(message, 1), -limit, limit);
  const auto nanos = std::clamp(value_at<std::int32_t>(message, 2), 0, 999'999'999);
  return Time(seconds(whole)) + std::chrono::floor<Time::duration>(Duration(nanos));
}

}  // namespace

bool take_field(std::string_view& rest, std::uint32_t field, WireValue& value) noexcept {
  for (WireReader reader(rest); reader.next();) {
    if (reader.field() != field) continue;
    value = reader.value();
    rest = reader.rest();
    return true;
  }
  return false;
}

bool has_field(std::string_view message, std::uint32_t field) noexcept {
  WireValue value;
  return take_field(message, field, value);
}

std::string_view bytes_at(std::string_view message, std::uint32_t field) noexcept {
  WireValue value;
  take_field(message, field, value);
  return value.bytes;
}

template <class V>
std::optional<V> decode_scalar(const WireValue& value) {
  if constexpr (std::is_same_v<V, Time>) {
    return decode_time(value.bytes);
  } else if constexpr (std::is_same_v<V, Quantity>) {
    const auto quantity = Quantity::parse(bytes_at(value.bytes, 1));
    return quantity ? std::optional(*quantity) : std::nullopt;
  } else if constexpr (std::is_same_v<V, IntOrString>) {
    if (value_at<bool>(value.bytes, 1)) return IntOrString(std::string(bytes_at(value.bytes, 3)));
    return IntOrString(value_at<std::int32_t>(value.bytes, 2));
  } else if constexpr (std::is_same_v<V, double>) {
    return std::bit_cast<double>(value.number);
  } else {
    return static_cast<V>(value.number);
  }
}

template <class V>
std::optional<V> optional_at(std::string_view message, std::uint32_t field) {
  WireValue value;
  return take_field(message, field, value) ? decode_scalar<V>(value) : std::nullopt;
}

template <class V>
V value_at(std::string_view message, std::uint32_t field) {
  return optional_at<V>(message, field).value_or(V());
}

#define KEELSON_SCALAR(V)                                                    \
  template std::optional<V> decode_scalar<V>(const WireValue&);              \
  template std::optional<V> optional_at<V>(std::string_view, std::uint32_t); \
  template V value_at<V>(std::string_view, std::uint32_t)
KEELSON_SCALAR(bool);
KEELSON_SCALAR(std::int32_t);
KEELSON_SCALAR(std::int64_t);
KEELSON_SCALAR(double);
KEELSON_SCALAR(Time);
KEELSON_SCALAR(Quantity);
KEELSON_SCALAR(IntOrString);
#undef KEELSON_SCALAR

std::size_t FieldRange::size() const {
  std::size_t count = 0;
  for (Cursor at = cursor(); at != Cursor(); at.advance()) ++count;
  return count;
}

WireValue FieldRange::nth(std::size_t index) const {
  Cursor at = cursor();
  for (; index > 0 && at != Cursor(); --index) at.advance();
  return at.value();
}

std::optional<std::string_view> FieldRange::find_entry(std::string_view key) const {
  for (WireReader reader(message_); reader.next();) {
    const std::string_view entry = reader.value().bytes;
    if (reader.field() == field_ && bytes_at(entry, 1) == key) return entry;
  }
  return std::nullopt;
}

}  // namespace detail

std::string_view RawJson::text() const { return detail::bytes_at(bytes_, 1); }

Result<Json> RawJson::json() const { return text().empty() ? Json() : Json::parse(text()); }

}  // namespace keelson
