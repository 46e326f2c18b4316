#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

namespace keelson {

/// A mutable JSON value, for request bodies and for objects without a typed view. Copies are deep.
/// Integers are exact to 64 bits, and an object's keys are sorted. It is as thread-safe as a
/// standard container.
///
///     Json patch;
///     patch["spec"]["replicas"] = 3;
///     const Json& pod = ...;
///     std::string_view node = pod["spec"]["nodeName"].string_or();
class Json {
 public:
  enum class Type : std::uint8_t { null, boolean, integer, real, string, array, object };
  using Items = std::vector<Json>;
  using Members = std::map<std::string, Json, std::less<>>;
  struct Field;

  /// What `parse` accepts.
  static constexpr std::size_t max_depth = 256;
  static constexpr std::size_t max_bytes = std::size_t{256} << 20;

  Json() noexcept = default;
  Json(std::nullptr_t) noexcept {}
  template <std::same_as<bool> T>  // A template, so that pointers don't convert.
  Json(T value) noexcept : type_(Type::boolean), value_{.boolean = value} {}
  template <std::integral T>
    requires(!std::same_as<T, bool> && !std::same_as<T, char>)
  Json(T value) noexcept
      : type_(Type::integer), value_{.integer = static_cast<std::int64_t>(value)} {}
  template <std::floating_point T>
  Json(T value) noexcept : type_(Type::real), value_{.real = static_cast<double>(value)} {}
  Json(const char* value);
  Json(std::string_view value);
  Json(std::string value);
  Json(Items items);
  Json(Members members);

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  [[nodiscard]] static Json object();
  [[nodiscard]] static Json object(std::initializer_list<Field> fields);
  [[nodiscard]] static Json array();
  [[nodiscard]] static Json array(std::initializer_list<Json> items);

  /// Reads one value. Of two equal keys the last wins, as in the API server.
  [[nodiscard]] static Result<Json> parse(std::string_view text);

  /// Compact text, the same for equal values. Bytes that aren't UTF-8 become U+FFFD, and numbers
  /// that aren't finite become null.
  [[nodiscard]] std::string dump() const;
  /// The same, with one value a line.
  [[nodiscard]] std::string pretty(int indent = 4) const;

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] bool is_null() const { return type_ == Type::null; }
  [[nodiscard]] bool is_bool() const { return type_ == Type::boolean; }
  [[nodiscard]] bool is_int() const { return type_ == Type::integer; }
  [[nodiscard]] bool is_number() const { return is_int() || type_ == Type::real; }
  [[nodiscard]] bool is_string() const { return type_ == Type::string; }
  [[nodiscard]] bool is_array() const { return type_ == Type::array; }
  [[nodiscard]] bool is_object() const { return type_ == Type::object; }

  // Reading never fails: a value of another type gives the fallback, null or nothing. Views and
  // references last until that part of the value is changed or destroyed.

  [[nodiscard]] bool bool_or(bool fallback = false) const;
  /// A real counts if it is a whole number in range.
  [[nodiscard]] std::int64_t int_or(std::int64_t fallback = 0) const;
  [[nodiscard]] double double_or(double fallback = 0) const;
  [[nodiscard]] std::string_view string_or(std::string_view fallback = {}) const;
  [[nodiscard]] const Items& items() const;
  [[nodiscard]] const Members& members() const;
  /// The number of items or members.
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] bool contains(std::string_view key) const;
  /// Use `get` to read from a value that isn't const, where `[]` would insert.
  [[nodiscard]] const Json& get(std::string_view key) const;
  [[nodiscard]] const Json& operator[](std::string_view key) const { return get(key); }
  [[nodiscard]] const Json& operator[](std::size_t index) const;

  // Writing first turns a value of another type into an empty object or array. References to
  // members survive insertions; references to items don't.

  /// Inserts null if `key` is missing.
  Json& operator[](std::string_view key);
  /// Pads with null up to `index`.
  Json& operator[](std::size_t index);
  Json& push_back(Json item);
  Items& edit_items();
  Members& edit_members();
  /// Whether there was such a member.
  bool erase(std::string_view key);

  /// Numbers compare by value: 1 equals 1.0.
  friend bool operator==(const Json& a, const Json& b);
  friend std::ostream& operator<<(std::ostream& out, const Json& value);

 private:
  union Value {
    std::int64_t integer;
    bool boolean;
    double real;
    std::string* string;
    Items* items;
    Members* members;
  };

  Type type_ = Type::null;
  Value value_{};
};

/// A name and its value, in `Json::object({{"name", value}})` and in log records.
struct Json::Field {
  std::string_view key;
  Json value;
};

}  // namespace keelson
