#include <simdjson.h>

#include <keelson/core/json.h>
#include <keelson/core/json_numbers.h>

namespace keelson {
namespace {

Json from_element(simdjson::dom::element element) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::ARRAY: {
      const simdjson::dom::array array = element.get_array().value_unsafe();
      Json::Items items;
      items.reserve(array.size());
      for (const simdjson::dom::element item : array) items.push_back(from_element(item));
      return items;
    }
    case Type::OBJECT: {
      const simdjson::dom::object object = element.get_object().value_unsafe();
      Json members = Json::object();
      for (const auto [key, value] : object) members[key] = from_element(value);
      return members;
    }
    case Type::INT64:
      return element.get_int64().value_unsafe();
    case Type::UINT64:  // Past int64, where the API server too switches to a double.
    case Type::DOUBLE:
      return element.get_double().value_unsafe();
    case Type::STRING:
      return element.get_string().value_unsafe();
    case Type::BOOL:
      return element.get_bool().value_unsafe();
    case Type::NULL_VALUE:
      break;
  }
  return {};
}

}  // namespace

Result<Json> Json::parse(std::string_view text) {
  if (text.size() > max_bytes) {
    return fail(Code::limit_exceeded,
                "JSON is longer than " + std::to_string(max_bytes >> 20) + " MiB");
  }
  if (text.empty()) return fail(Code::invalid, "not valid JSON: there is no text");

  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), max_depth + 1);
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::NUMBER_ERROR) {
    const std::string widened = detail::widen_long_integers(text);
    error = parser.parse(widened.data(), widened.size()).get(root);
  }
  if (error == simdjson::DEPTH_ERROR) {
    return fail(Code::limit_exceeded,
                "JSON is nested more than " + std::to_string(max_depth) + " deep");
  }
  if (error != simdjson::SUCCESS) {
    return fail(Code::invalid, std::string("not valid JSON: ") + simdjson::error_message(error));
  }
  return from_element(root);
}

}  // namespace keelson
