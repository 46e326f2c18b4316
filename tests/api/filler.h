#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include <keelson/core/text.h>
#include <keelson/core/time.h>

#include "api/types.h"

namespace keelson::test {

/// Makes up the JSON of a built-in type with a value in every field. No two numbers or strings are
/// the same unless they are zero, so a field that is read in place of another shows.
class Filler {
 public:
  explicit Filler(unsigned percent_zero) : percent_zero_(percent_zero) {}

  /// Null where a recursive type has to end.
  Json fill(const detail::MessageType& type) {
    if (std::ranges::count(open_, &type) == 2) return {};
    open_.push_back(&type);
    Json out = type.is_union ? Json() : Json::object();
    for (const detail::FieldType& field : type.fields) {
      if (field.name == "managedFields") continue;
      Json value = fill_field(field);
      if (value.is_null()) continue;
      if (field.inlined) {
        out.edit_members().merge(value.edit_members());
      } else if (!type.is_union) {
        out[field.name] = std::move(value);
      } else if (out.is_null() || random_() % 2 == 0) {
        out = std::move(value);
      }
    }
    open_.pop_back();
    for (const detail::KindType& kind : detail::kind_types()) {
      if (kind.message != &type) continue;
      out["apiVersion"] = kind.api_version;
      out["kind"] = kind.kind;
    }
    return out;
  }

 private:
  Json fill_field(const detail::FieldType& field) {
    Json value = fill_value(field);
    if (value.is_null()) return value;
    if (field.shape == detail::Shape::map) return Json::object({{"key", value}});
    if (field.shape != detail::Shape::list) return value;
    if (field.type == detail::ValueType::message) return Json::array({value});
    return Json::array({value, fill_value(field)});
  }

  Json fill_value(const detail::FieldType& field) {
    using enum detail::ValueType;
    const std::int64_t n = random_() % 100 < percent_zero_ ? 0 : ++last_;
    const std::string text = n == 0 ? "" : "v" + std::to_string(n);
    switch (field.type) {
      case string:
        return text;
      case bytes:
        return base64_encode(text);
      case boolean:
        return n != 0;
      case int32:
        return n;
      case int64:
        return n << 32;
      case real:
        return static_cast<double>(n) / 4;
      case time:
        return format_time(Time(std::chrono::hours(n)));
      case micro_time:
        return format_micro_time(Time(std::chrono::microseconds(n * 1'000'001)));
      case quantity:
        return n == 0 ? "0" : std::to_string((n * 10) + 1) + "m";
      case int_or_string:
        return random_() % 2 == 0 ? Json(n) : Json(text);
      case raw:
        return Json::object({{"any", n}});
      case message:
        return fill(field.message());
    }
    return {};
  }

  unsigned percent_zero_;
  std::minstd_rand random_{1};
  std::int64_t last_ = 0;
  std::vector<const detail::MessageType*> open_;
};

}  // namespace keelson::test
