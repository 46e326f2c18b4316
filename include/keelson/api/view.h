#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include <keelson/core/int_or_string.h>
#include <keelson/core/json.h>
#include <keelson/core/quantity.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson {

/// The base of the generated views, such as `core::v1::PodSpec`.
///
/// A view is a `string_view` of a protobuf message. It borrows from the handle that it came from,
/// and so does all that it returns. Each call scans the message's own fields and skips what they
/// contain. Nothing fails: what is absent or damaged reads as empty, zero or `nullopt`, so calls
/// can be chained without checks.
class View {
 public:
  View() = default;
  explicit View(std::string_view bytes) : bytes_(bytes) {}

  /// Whether the message is there. `emptyDir: {}` is.
  explicit operator bool() const { return bytes_.data() != nullptr; }

 protected:
  std::string_view bytes_;
};

/// A field that holds JSON of any shape.
class RawJson : public View {
 public:
  using View::View;

  [[nodiscard]] std::string_view text() const;
  /// Null if absent.
  [[nodiscard]] Result<Json> json() const;
};

namespace detail {

/// The value of one protobuf field. `bytes` has a null `data()` unless it is length-delimited.
struct WireValue {
  std::uint64_t number = 0;
  std::string_view bytes;
};

/// Finds the next field with that number, and takes all up to its end off `rest`.
bool take_field(std::string_view& rest, std::uint32_t field, WireValue& value) noexcept;

bool has_field(std::string_view message, std::uint32_t field) noexcept;
std::string_view bytes_at(std::string_view message, std::uint32_t field) noexcept;

// These are defined for bool, the numbers, Time, Quantity and IntOrString.
template <class V>
std::optional<V> decode_scalar(const WireValue& value);
template <class V>
std::optional<V> optional_at(std::string_view message, std::uint32_t field);
template <class V>
V value_at(std::string_view message, std::uint32_t field);

template <class V>
V decode(const WireValue& value) {
  if constexpr (std::is_same_v<V, std::string_view> || std::is_base_of_v<View, V>) {
    return V(value.bytes);
  } else {
    return decode_scalar<V>(value).value_or(V());
  }
}

template <class V>
V decode_map_value(std::string_view entry) {
  WireValue value;
  take_field(entry, 2, value);
  return decode<V>(value);
}

/// Walks the occurrences of one field.
class Cursor {
 public:
  Cursor() = default;
  Cursor(std::string_view message, std::uint32_t field) : rest_(message), field_(field) {
    advance();
  }

  void advance() {
    if (!take_field(rest_, field_, value_)) *this = {};
  }
  [[nodiscard]] const WireValue& value() const { return value_; }
  bool operator==(const Cursor& other) const { return rest_.data() == other.rest_.data(); }

 private:
  std::string_view rest_;
  std::uint32_t field_ = 0;
  WireValue value_;
};

/// `Range::read` makes each element.
template <class Range>
class FieldIterator {
 public:
  using value_type = typename Range::value_type;
  using difference_type = std::ptrdiff_t;
  using reference = value_type;
  using pointer = void;
  using iterator_category = std::input_iterator_tag;
  using iterator_concept = std::forward_iterator_tag;

  FieldIterator() = default;
  explicit FieldIterator(Cursor cursor) : cursor_(cursor) {}

  value_type operator*() const { return Range::read(cursor_.value()); }
  FieldIterator& operator++() {
    cursor_.advance();
    return *this;
  }
  FieldIterator operator++(int) {
    const FieldIterator before = *this;
    cursor_.advance();
    return before;
  }
  bool operator==(const FieldIterator& other) const { return cursor_ == other.cursor_; }

 private:
  Cursor cursor_;
};

/// What Repeated and Map share, whatever they hold.
class FieldRange {
 public:
  FieldRange() = default;
  FieldRange(std::string_view message, std::uint32_t field) : message_(message), field_(field) {}

  [[nodiscard]] bool empty() const { return !has_field(message_, field_); }
  /// Takes linear time.
  [[nodiscard]] std::size_t size() const;

 protected:
  [[nodiscard]] Cursor cursor() const { return {message_, field_}; }
  [[nodiscard]] WireValue nth(std::size_t index) const;
  [[nodiscard]] std::optional<std::string_view> find_entry(std::string_view key) const;

 private:
  std::string_view message_;
  std::uint32_t field_ = 0;
};

}  // namespace detail

/// A view of a list.
template <class V>
class Repeated : public detail::FieldRange {
 public:
  using value_type = V;
  using iterator = detail::FieldIterator<Repeated>;
  using const_iterator = iterator;

  Repeated() = default;
  Repeated(std::string_view message, std::uint32_t field) : FieldRange(message, field) {}

  [[nodiscard]] iterator begin() const { return iterator(cursor()); }
  [[nodiscard]] iterator end() const { return {}; }

  /// Takes linear time. Past the end, the value reads as absent.
  V operator[](std::size_t index) const { return read(nth(index)); }

 private:
  friend iterator;
  static V read(const detail::WireValue& value) { return detail::decode<V>(value); }
};

/// A view of a map with string keys. The API server sends them sorted.
template <class V>
class Map : public detail::FieldRange {
 public:
  using value_type = std::pair<std::string_view, V>;
  using iterator = detail::FieldIterator<Map>;
  using const_iterator = iterator;

  Map() = default;
  Map(std::string_view message, std::uint32_t field) : FieldRange(message, field) {}

  [[nodiscard]] iterator begin() const { return iterator(cursor()); }
  [[nodiscard]] iterator end() const { return {}; }

  [[nodiscard]] bool contains(std::string_view key) const { return find_entry(key).has_value(); }
  [[nodiscard]] std::optional<V> get(std::string_view key) const {
    const auto entry = find_entry(key);
    if (!entry) return std::nullopt;
    return detail::decode_map_value<V>(*entry);
  }

 private:
  friend iterator;
  static value_type read(const detail::WireValue& entry) {
    return {detail::bytes_at(entry.bytes, 1), detail::decode_map_value<V>(entry.bytes)};
  }
};

}  // namespace keelson
