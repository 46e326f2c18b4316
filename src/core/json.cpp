#include <cmath>
#include <optional>
#include <ostream>
#include <utility>

#include <keelson/core/json.h>

namespace keelson {
namespace {

template <class T>
const T& shared_empty() {
  // Never destroyed, so that it can be read while the process exits.
  static const T* const value = new T();
  return *value;
}

std::optional<std::int64_t> whole_number(double value) {
  if (!(value >= -0x1p63 && value < 0x1p63) || std::trunc(value) != value) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

}  // namespace

Json::Json(const char* value) : Json(value != nullptr ? Json(std::string(value)) : Json()) {}
Json::Json(std::string_view value)
    : type_(Type::string), value_{.string = new std::string(value)} {}
Json::Json(std::string value)
    : type_(Type::string), value_{.string = new std::string(std::move(value))} {}
Json::Json(Items items) : type_(Type::array), value_{.items = new Items(std::move(items))} {}
Json::Json(Members members)
    : type_(Type::object), value_{.members = new Members(std::move(members))} {}

Json::Json(const Json& other) : type_(other.type_), value_(other.value_) {
  if (is_string()) value_.string = new std::string(*other.value_.string);
  if (is_array()) value_.items = new Items(*other.value_.items);
  if (is_object()) value_.members = new Members(*other.value_.members);
}

Json::Json(Json&& other) noexcept
    : type_(std::exchange(other.type_, Type::null)), value_(other.value_) {}

Json& Json::operator=(const Json& other) {
  if (this != &other) *this = Json(other);
  return *this;
}

Json& Json::operator=(Json&& other) noexcept {
  // `other` may be a part of this value, so take it before anything is freed.
  Json taken(std::move(other));
  std::swap(type_, taken.type_);
  std::swap(value_, taken.value_);
  return *this;
}

Json::~Json() {
  if (is_string()) delete value_.string;
  if (is_array()) delete value_.items;
  if (is_object()) delete value_.members;
}

Json Json::object() { return Members(); }

Json Json::object(std::initializer_list<Field> fields) {
  Json result = object();
  for (const Field& field : fields) result[field.key] = field.value;
  return result;
}

Json Json::array() { return Items(); }
Json Json::array(std::initializer_list<Json> items) { return Items(items); }

bool Json::bool_or(bool fallback) const { return is_bool() ? value_.boolean : fallback; }

std::int64_t Json::int_or(std::int64_t fallback) const {
  if (is_int()) return value_.integer;
  return type_ == Type::real ? whole_number(value_.real).value_or(fallback) : fallback;
}

double Json::double_or(double fallback) const {
  if (is_int()) return static_cast<double>(value_.integer);
  return type_ == Type::real ? value_.real : fallback;
}

std::string_view Json::string_or(std::string_view fallback) const {
  return is_string() ? std::string_view(*value_.string) : fallback;
}

const Json::Items& Json::items() const {
  return is_array() ? *value_.items : shared_empty<Items>();
}

const Json::Members& Json::members() const {
  return is_object() ? *value_.members : shared_empty<Members>();
}

std::size_t Json::size() const { return is_array() ? items().size() : members().size(); }

bool Json::contains(std::string_view key) const { return members().contains(key); }

const Json& Json::get(std::string_view key) const {
  const auto found = members().find(key);
  return found != members().end() ? found->second : shared_empty<Json>();
}

const Json& Json::operator[](std::size_t index) const {
  return index < items().size() ? items()[index] : shared_empty<Json>();
}

Json& Json::operator[](std::string_view key) {
  Members& all = edit_members();
  auto place = all.lower_bound(key);
  if (place == all.end() || place->first != key) place = all.emplace_hint(place, key, Json());
  return place->second;
}

Json& Json::operator[](std::size_t index) {
  Items& all = edit_items();
  if (index >= all.size()) all.resize(index + 1);
  return all[index];
}

Json& Json::push_back(Json item) { return edit_items().emplace_back(std::move(item)); }

Json::Items& Json::edit_items() {
  if (!is_array()) *this = array();
  return *value_.items;
}

Json::Members& Json::edit_members() {
  if (!is_object()) *this = object();
  return *value_.members;
}

bool Json::erase(std::string_view key) {
  if (!contains(key)) return false;
  value_.members->erase(value_.members->find(key));
  return true;
}

bool operator==(const Json& a, const Json& b) {
  using Type = Json::Type;
  if (a.is_int() && b.type_ == Type::real) return whole_number(b.value_.real) == a.value_.integer;
  if (b.is_int() && a.type_ == Type::real) return whole_number(a.value_.real) == b.value_.integer;
  if (a.type_ != b.type_) return false;
  switch (a.type_) {
    case Type::null:
      return true;
    case Type::boolean:
      return a.value_.boolean == b.value_.boolean;
    case Type::integer:
      return a.value_.integer == b.value_.integer;
    case Type::real:
      return a.value_.real == b.value_.real;
    case Type::string:
      return *a.value_.string == *b.value_.string;
    case Type::array:
      return *a.value_.items == *b.value_.items;
    case Type::object:
      return *a.value_.members == *b.value_.members;
  }
  return false;
}

std::ostream& operator<<(std::ostream& out, const Json& value) { return out << value.dump(); }

}  // namespace keelson
