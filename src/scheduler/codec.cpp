#include "codec.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <keelson/core/quantity.h>
#include <keelson/core/text.h>

namespace keelson::scheduler {
namespace {

std::string bytes_text(std::int64_t bytes) {
  std::string_view suffix;
  for (const std::string_view larger : {"Ki", "Mi", "Gi", "Ti"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    suffix = larger;
  }
  return std::to_string(bytes).append(suffix);
}

}  // namespace

Json* Codec::locate(std::string_view path) {
  Json* at = &json_;
  for (std::size_t start = 0; start <= path.size();) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    const std::string_view part = path.substr(start, end - start);
    if (!writing()) {
      if (!at->is_object() && !at->is_null()) {
        Codec(*this, *at, path.substr(0, start == 0 ? 0 : start - 1)).reject("an object");
      }
      if (at->get(part).is_null()) return nullptr;
    }
    at = &(*at)[part];
    start = end + 1;
  }
  return at;
}

std::string Codec::where() const {
  std::string text = outer_ != nullptr ? outer_->where() : "";
  if (index_) return text + "[" + std::to_string(*index_) + "]";
  if (!text.empty() && !path_.empty()) text += '.';
  return text.append(path_);
}

void Codec::reject(std::string_view expected) {
  if (!root_->complaint_.empty()) return;
  const std::string place = where();
  root_->complaint_ = (place.empty() ? "a manifest" : place) + " must be " + std::string(expected);
}

Result<> Codec::result() const {
  if (complaint_.empty()) return {};
  return fail(Code::invalid, complaint_);
}

void Codec::bytes(std::string_view path, std::optional<std::int64_t>& value) {
  if (writing() && !value) return;
  Json* found = locate(path);
  if (found == nullptr) return;
  if (writing()) {
    *found = bytes_text(*value);
  } else if (const auto amount = Quantity::from_json(std::exchange(*found, {}))) {
    value = amount->units();
  } else {
    Codec(*this, *found, path).reject("a quantity such as 64Mi");
  }
}

void carry(Codec& at, bool& value) {
  const Json old = std::exchange(at.json(), at.writing() ? Json(value) : Json());
  if (at.writing()) return;
  if (!old.is_bool()) at.reject("true or false");
  value = old.bool_or();
}

void carry(Codec& at, std::int64_t& value) {
  const Json old = std::exchange(at.json(), at.writing() ? Json(value) : Json());
  if (at.writing()) return;
  value = old.int_or();
  if (old != value) at.reject("a whole number");
}

void carry(Codec& at, std::int32_t& value) {
  std::int64_t wide = value;
  carry(at, wide);
  if (!std::in_range<std::int32_t>(wide)) return at.reject("a number that fits 32 bits");
  if (!at.writing()) value = static_cast<std::int32_t>(wide);
}

void carry(Codec& at, std::string& value) {
  const Json old = std::exchange(at.json(), at.writing() ? Json(value) : Json());
  if (at.writing()) return;
  if (!old.is_string()) at.reject("a string; put it in quotes");
  value = old.string_or();
}

void carry(Codec& at, std::chrono::seconds& value) {
  // Backends count in nanoseconds, which more than this would overflow.
  constexpr std::int64_t longest = std::numeric_limits<std::int32_t>::max();
  std::int64_t count = value.count();
  carry(at, count);
  if (!at.writing()) value = std::chrono::seconds(std::clamp(count, -longest, longest));
}

void carry(Codec& at, Time& value) {
  const Json old = std::exchange(at.json(), at.writing() ? Json(format_time(value)) : Json());
  if (at.writing()) return;
  const auto time = parse_time(old.string_or());
  if (!time) return at.reject("a time such as 2024-05-06T07:08:09Z");
  value = *time;
}

void carry(Codec& at, IntOrString& value) {
  const Json old = std::exchange(at.json(), at.writing() ? value.json() : Json());
  if (at.writing()) return;
  auto read = IntOrString::from_json(old);
  if (!read) return at.reject("a whole number or a string");
  value = *std::move(read);
}

void carry(Codec& at, StringMap& value) {
  if (at.writing()) {
    for (const auto& [key, text] : value) at.json()[key] = text;
    return;
  }
  const Json old = std::exchange(at.json(), {});
  if (!old.is_object()) at.reject("an object");
  for (const auto& [key, text] : old.members()) {
    if (!text.is_string() && !text.is_null()) {
      at.reject("an object of strings; put the value of " + quote(key) + " in quotes");
    }
    value.emplace_hint(value.end(), key, text.string_or());
  }
}

void carry(Codec& at, Resources& value) {
  at.bytes("memory", value.memory_bytes);
  if (at.writing()) {
    if (value.cpu_millis) at.json()["cpu"] = Quantity::from_millis(*value.cpu_millis).text();
    return carry(at, value.other);
  }
  for (const auto& [name, text] : at.json().members()) {
    if (text.is_null()) continue;
    const auto amount = Quantity::from_json(text);
    if (!amount) return at.reject("quantities such as 500m, which " + quote(name) + " is not");
    if (name == "cpu") {
      value.cpu_millis = amount->millis();
    } else {
      value.other.emplace(name, amount->text());
    }
  }
  at.json() = {};
}

}  // namespace keelson::scheduler
