#include <algorithm>

#include <keelson/core/hash.h>
#include <keelson/core/names.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

constexpr std::size_t name_hash_length = 10;

bool is_name_character(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

bool is_name_part(std::string_view text) {
  return !text.empty() && is_name_character(text.front()) && is_name_character(text.back()) &&
         std::ranges::all_of(text, [](char c) { return is_name_character(c) || c == '-'; });
}

std::string hashed_name(std::string_view text, std::size_t max_length, bool keep_dots) {
  std::string name;
  for (const char c : to_lower(text)) {
    if (name.size() + 1 + name_hash_length >= max_length) break;
    if (is_name_character(c)) {
      name += c;
    } else if (!name.empty() && is_name_character(name.back())) {
      name += keep_dots && c == '.' ? '.' : '-';
    }
  }
  if (!name.empty() && !is_name_character(name.back())) name.pop_back();
  if (!name.empty()) name += '-';
  return name + short_hash(text, name_hash_length);
}

}  // namespace

bool is_dns_label(std::string_view text) {
  return text.size() <= max_dns_label && is_name_part(text);
}

bool is_dns_subdomain(std::string_view text) {
  return !text.empty() && text.size() <= max_dns_subdomain &&
         std::ranges::all_of(split(text, '.'), is_name_part);
}

std::string dns_label(std::string_view text, std::size_t max_length) {
  max_length = std::clamp(max_length, name_hash_length, max_dns_label);
  if (text.size() <= max_length && is_dns_label(text)) return std::string(text);
  return hashed_name(text, max_length, false);
}

std::string dns_subdomain(std::string_view text, std::size_t max_length) {
  max_length = std::clamp(max_length, name_hash_length, max_dns_subdomain);
  if (text.size() <= max_length && is_dns_subdomain(text)) return std::string(text);
  return hashed_name(text, max_length, true);
}

}  // namespace keelson
