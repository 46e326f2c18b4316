#include <algorithm>

#include <keelson/core/json_numbers.h>
#include <keelson/core/text.h>

namespace keelson::detail {

std::string widen_long_integers(std::string_view json) {
  std::string widened;
  widened.reserve(json.size());
  for (std::size_t at = 0, end = 0; at < json.size(); at = end) {
    end = at + 1;
    if (json[at] == '"') {
      while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
      ++end;
    } else if (json[at] == '-' || (json[at] >= '0' && json[at] <= '9')) {
      end = std::min(json.find_first_not_of("0123456789+-.eE", at), json.size());
    }
    const std::string_view token = json.substr(at, end - at);
    widened += token;
    if (token.find_first_not_of("-0123456789") == std::string_view::npos && !parse_int(token)) {
      widened += ".0";
    }
  }
  return widened;
}

}  // namespace keelson::detail
