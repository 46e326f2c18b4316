#include "json_span.h"

#include <cstddef>
#include <optional>

#include <keelson/api/json_scanner.h>
#include <keelson/core/text.h>

// simdjson's tree doesn't say where in the text a value stood.
namespace keelson::detail {
namespace {

// From an opening quote to the closing one.
std::size_t closing_quote(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return at;
}

// The comma or brace that ends the member at `at`.
std::size_t member_end(std::string_view text, std::size_t at) {
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = closing_quote(text, at);
    } else if (c == '{' || c == '[') {
      at += JsonScanner().scan(text.substr(at)).value_or(text.size() - at) - 1;
    } else if (c == '}' || c == ',') {
      return at;
    }
  }
  return text.size();
}

// The brace or comma before a member of the object that opens at `at`.
std::optional<std::size_t> find_member(std::string_view text, std::size_t at,
                                       std::string_view quoted_name) {
  while (at < text.size() && text[at] != '}') {
    const std::size_t name = text.find_first_not_of(" \t\r\n", at + 1);
    if (name == std::string_view::npos) break;
    if (text.substr(name).starts_with(quoted_name)) return at;
    at = member_end(text, name);
  }
  return std::nullopt;
}

}  // namespace

void each_member(std::string_view text,
                 const std::function<void(std::string_view name, std::string_view value)>& visit) {
  text = trim(text);
  if (!text.starts_with('{')) return;
  for (std::size_t at = 0; at < text.size() && text[at] != '}';) {
    const std::size_t name = text.find_first_of("\"}", at);
    if (name == std::string_view::npos || text[name] == '}') return;
    const std::size_t name_end = closing_quote(text, name);
    const std::size_t value = text.find(':', name_end) + 1;
    at = member_end(text, name);
    visit(text.substr(name + 1, name_end - name - 1), trim(text.substr(value, at - value)));
  }
}

std::string_view find_managed_fields(std::string_view text) {
  const auto metadata = find_member(text, text.find('{'), "\"metadata\"");
  if (!metadata) return {};
  const std::size_t brace = text.find_first_not_of(" \t\r\n", text.find(':', *metadata) + 1);
  if (brace == std::string_view::npos || text[brace] != '{') return {};
  const auto before = find_member(text, brace, "\"managedFields\"");
  if (!before) return {};
  std::size_t begin = *before;
  std::size_t end = member_end(text, begin + 1);
  if (text[begin] == '{') {
    ++begin;
    if (end < text.size() && text[end] == ',') ++end;
  }
  return text.substr(begin, end - begin);
}

}  // namespace keelson::detail
