#include <array>

#include <arpa/inet.h>

#include <keelson/core/environment.h>
#include <keelson/core/text.h>
#include <keelson/net/http_client.h>

namespace keelson::net {
namespace {

struct IpAddress {
  std::array<unsigned char, 16> bytes{};
  int bits = 0;
};

std::optional<IpAddress> parse_ip(const std::string& text) {
  IpAddress address;
  if (inet_pton(AF_INET, text.c_str(), address.bytes.data()) == 1) {
    address.bits = 32;
  } else if (inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1) {
    address.bits = 128;
  } else {
    return std::nullopt;
  }
  return address;
}

// `range` is an address, alone or with a prefix length.
bool in_range(const IpAddress& address, std::string_view range) {
  const std::size_t slash = range.find('/');
  const auto base = parse_ip(std::string(range.substr(0, slash)));
  if (!base || base->bits != address.bits) return false;
  const std::int64_t prefix = slash == std::string_view::npos
                                  ? base->bits
                                  : parse_int(range.substr(slash + 1)).value_or(-1);
  if (prefix < 0 || prefix > base->bits) return false;
  for (int bit = 0; bit < prefix; ++bit) {
    if (((address.bytes[bit / 8] ^ base->bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool bypass_matches(std::string_view entry, const Url& url, const std::optional<IpAddress>& ip) {
  if (entry == "*" || (ip && in_range(*ip, entry))) return true;
  if (const std::size_t colon = entry.rfind(':');
      colon != std::string_view::npos && !entry.ends_with(']')) {
    if (parse_int(entry.substr(colon + 1)) != url.port) return false;
    entry = entry.substr(0, colon);
  }
  if (entry.starts_with('[') && entry.ends_with(']')) entry = entry.substr(1, entry.size() - 2);
  if (ip) return in_range(*ip, entry);
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  if (entry.empty()) return false;
  if (entry.starts_with('.')) return url.host.ends_with(entry);
  return url.host == entry || url.host.ends_with("." + std::string(entry));
}

std::string either_variable(const char* upper, const char* lower) {
  const std::string value = environment_variable(upper);
  return value.empty() ? environment_variable(lower) : value;
}

}  // namespace

ProxyOptions ProxyOptions::from_environment() {
  return {.https = either_variable("HTTPS_PROXY", "https_proxy"),
          .http = either_variable("HTTP_PROXY", "http_proxy"),
          .bypass = either_variable("NO_PROXY", "no_proxy")};
}

Result<std::optional<Url>> ProxyOptions::choose(const Url& destination) const {
  std::string chosen = url;
  if (chosen.empty()) {
    chosen = trim(destination.scheme == "https" ? https : http);
    if (chosen.empty()) return std::nullopt;
    const auto ip = parse_ip(destination.host);
    const std::string entries = to_lower(bypass) + ",localhost,127.0.0.0/8,::1";
    for (const std::string_view entry : split(entries, ',')) {
      if (bypass_matches(trim(entry), destination, ip)) return std::nullopt;
    }
  }
  if (chosen.find("://") == std::string::npos) chosen.insert(0, "http://");
  auto proxy = Url::parse(chosen);
  if (!proxy) return fail(proxy.error().during("read the proxy setting"));
  return *std::move(proxy);
}

}  // namespace keelson::net
