#include <utility>

#include <keelson/core/text.h>
#include <keelson/net/listen_address.h>

namespace keelson::net {

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const auto number = parse_int(text.substr(colon + 1));
  if (colon == std::string_view::npos || !number || !std::in_range<std::uint16_t>(*number)) {
    return fail(Code::invalid, quote(text) + " is not an address such as 127.0.0.1:8080 or :8080");
  }
  std::string_view name = text.substr(0, colon);
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  return ListenAddress{std::string(name), static_cast<std::uint16_t>(*number)};
}

std::string ListenAddress::ip() const {
  if (host.empty()) return "0.0.0.0";
  return host == "localhost" ? "127.0.0.1" : host;
}

}  // namespace keelson::net
