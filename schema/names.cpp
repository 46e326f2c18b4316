#include "names.h"

#include <cctype>
#include <map>
#include <set>

namespace keelson::schema {
namespace {

bool among(std::string_view words, const std::string& name) {
  return words.find(" " + name + " ") != std::string_view::npos;
}

}  // namespace

bool is_reserved_word(const std::string& name) {
  return among(
      " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t "
      "char16_t char32_t class co_await co_return co_yield compl concept const const_cast "
      "consteval constexpr constinit continue decltype default delete do double dynamic_cast else "
      "enum explicit export extern false float for friend goto if inline int long mutable "
      "namespace new noexcept not not_eq nullptr operator or or_eq private protected public "
      "register reinterpret_cast requires return short signed sizeof static static_assert "
      "static_cast struct switch template this thread_local throw true try typedef typeid "
      "typename typeof union unsigned using virtual void volatile wchar_t while xor xor_eq "
      // Macros of the compiler and the C library.
      "alloca assert errno i386 linux offsetof stderr stdin stdout unix ",
      name);
}

bool is_handle_member(const std::string& name) {
  return among(
      " annotation api_version bytes encoding json key kind label managed_fields metadata name ns "
      "resource resource_version uid view_bytes ",
      name);
}

std::string accessor_name(const std::string& json_name) {
  if (json_name == "namespace") return "ns";
  if (json_name == "openAPIV3Schema") return "open_api_v3_schema";
  const auto at = [&](std::size_t i) {
    return static_cast<unsigned char>(i < json_name.size() ? json_name[i] : '\0');
  };
  std::string name;
  for (std::size_t i = 0; i < json_name.size(); ++i) {
    // A capital starts a word, unless it continues an acronym. The `s` of `IPs` starts none.
    const bool plural = at(i + 1) == 's' && !std::islower(at(i + 2));
    const bool starts_word = i > 0 && std::isupper(at(i)) &&
                             (!std::isupper(at(i - 1)) || (std::islower(at(i + 1)) && !plural));
    if ((starts_word || !std::isalnum(at(i))) && !name.empty() && !name.ends_with('_')) name += '_';
    if (std::isalnum(at(i))) name += static_cast<char>(std::tolower(at(i)));
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "field";
  if (std::isdigit(static_cast<unsigned char>(name[0]))) return "field_" + name;
  return is_reserved_word(name) ? name + "_" : name;
}

std::string prefixed(const std::string& prefix, const std::string& accessor) {
  return prefix + "_" + accessor.substr(0, accessor.find_last_not_of('_') + 1);
}

std::string type_name(const std::string& json_name) {
  std::string name;
  bool starts_word = true;
  for (const char c : json_name) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte)) name += starts_word ? static_cast<char>(std::toupper(byte)) : c;
    starts_word = !std::isalnum(byte);
  }
  return name.empty() ? "Field" : name;
}

std::string string_literal(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~' && c != '"' && c != '\\' && c != '?') {
      out += c;
    } else {
      out += '\\';
      for (const int shift : {6, 3, 0}) out += static_cast<char>('0' + ((byte >> shift) & 7));
    }
  }
  return out + '"';
}

std::string replace_dots(const std::string& name, const std::string& with) {
  std::string out;
  for (const char c : name) out += c == '.' ? with : std::string(1, c);
  return out;
}

std::string header_path(const std::string& package, const std::string& suffix) {
  return "keelson/api/" + replace_dots(package, "/") + suffix + ".h";
}

const ScalarTypes& scalar_types(const std::string& scalar) {
  static const std::map<std::string, ScalarTypes> types = {
      {"string", {"std::string_view", "std::string_view"}},
      {"bytes", {"std::string_view", "::keelson::BytesValue"}},
      {"bool", {"bool", "bool"}},
      {"int32", {"std::int32_t", "std::int32_t"}},
      {"int64", {"std::int64_t", "std::int64_t"}},
      {"real", {"double", "double"}},
      {"time", {"Time", "::keelson::TimeValue"}},
      {"micro_time", {"Time", "::keelson::MicroTimeValue"}},
      {"quantity", {"Quantity", "::keelson::QuantityValue"}},
      {"int_or_string", {"IntOrString", "::keelson::IntOrStringValue"}},
      {"raw", {"RawJson", "::keelson::Json"}}};
  return types.at(scalar);
}

}  // namespace keelson::schema
