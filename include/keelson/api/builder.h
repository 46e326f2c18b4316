#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include <keelson/core/int_or_string.h>
#include <keelson/core/json.h>
#include <keelson/core/quantity.h>
#include <keelson/core/time.h>

namespace keelson {
namespace detail {

/// What a setter takes, on its way into the JSON.
class Buildable {
 public:
  operator Json() const { return json_; }

 protected:
  explicit Buildable(Json json) : json_(std::move(json)) {}

  Json json_;
};

}  // namespace detail

/// The base of the generated builders, such as `apps::v1::DeploymentBuilder`.
///
/// A builder is a value that owns its data, and holds exactly the fields that were set, zero or
/// not. It converts to `Json`, so it serves wherever a body does. It checks types; the server
/// checks the rest.
///
/// A setter replaces its field, and `add_x` adds to a list or a map. Both return a reference to
/// the builder, so keep the end of a chain as `auto`, never as `auto&`.
class Builder : public detail::Buildable {
 public:
  /// The typed handle of the kind that this builds. `void` for a part of an object.
  using Builds = void;

  [[nodiscard]] const Json& json() const { return json_; }

 protected:
  Builder();
  Builder(std::string_view api_version, std::string_view kind, std::string_view name,
          std::string_view ns);

  void put(std::string_view field, Json value);
  void put_item(std::string_view field, Json item);
  void put_entry(std::string_view field, std::string_view key, Json value);
};

// The parameters of setters. Each converts from what a caller has at hand, so none needs naming.

/// Any bytes. They are sent as base64.
class BytesValue : public detail::Buildable {
 public:
  template <std::convertible_to<std::string_view> Text>
  BytesValue(const Text& bytes) : Buildable(encode(bytes)) {}

 private:
  static Json encode(std::string_view bytes);
};

/// Sent in whole seconds.
class TimeValue : public detail::Buildable {
 public:
  TimeValue(Time time) : Buildable(format_time(time)) {}
};

class MicroTimeValue : public detail::Buildable {
 public:
  MicroTimeValue(Time time) : Buildable(format_micro_time(time)) {}
};

/// A `Quantity`, or text such as `"100m"`.
class QuantityValue : public detail::Buildable {
 public:
  QuantityValue(const Quantity& quantity) : Buildable(quantity.text()) {}
  template <std::convertible_to<std::string_view> Text>
  QuantityValue(const Text& text) : Buildable(std::string_view(text)) {}
};

/// An `IntOrString`, a number, or text such as `"25%"`.
class IntOrStringValue : public detail::Buildable {
 public:
  IntOrStringValue(const IntOrString& value) : Buildable(value.json()) {}
  IntOrStringValue(std::int32_t value) : Buildable(value) {}
  template <std::convertible_to<std::string_view> Text>
  IntOrStringValue(const Text& text) : Buildable(std::string_view(text)) {}
};

/// `{a, b}`, or any range of what converts to `V`, such as a vector or a view's list.
template <class V>
class ListOf : public detail::Buildable {
 public:
  ListOf(std::initializer_list<V> items) : Buildable(Json::array()) {
    for (const V& item : items) add(item);
  }
  template <class Range>
    requires requires(const Range& range) {
      { *range.begin() } -> std::convertible_to<V>;
    }
  ListOf(const Range& items) : Buildable(Json::array()) {
    for (const auto& item : items) add(item);
  }

 private:
  void add(const V& item) { json_.push_back(item); }
};

/// `{{"key", value}}`, or any range of such pairs, such as a `std::map` or a view's map.
template <class V>
class MapOf : public detail::Buildable {
 public:
  struct Entry {
    std::string_view key;
    V value;
  };

  MapOf(std::initializer_list<Entry> entries) : Buildable(Json::object()) {
    for (const Entry& entry : entries) add(entry.key, entry.value);
  }
  template <class Range>
    requires requires(const Range& range) {
      { (*range.begin()).second } -> std::convertible_to<V>;
    }
  MapOf(const Range& entries) : Buildable(Json::object()) {
    for (const auto& [key, value] : entries) add(key, value);
  }

 private:
  void add(std::string_view key, const V& value) {
    Json converted = value;
    json_[key] = std::move(converted);
  }
};

}  // namespace keelson
