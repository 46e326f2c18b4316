#include <algorithm>

#include <arpa/inet.h>

#include <keelson/core/text.h>
#include <keelson/net/http.h>

namespace keelson::net {
namespace {

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '.' || c == '_' || c == '~';
}

int hex_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'a' && c <= 'f') return c - 'a' + 10;
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return -1;
}

// No part of the text is repeated: a mistyped URL can hold its password anywhere.
Failure bad_url(std::string_view why) { return fail(Code::invalid, "the URL " + std::string(why)); }

std::uint16_t default_port(std::string_view scheme) {
  if (scheme == "http") return 80;
  if (scheme == "https") return 443;
  return scheme == "socks5" ? 1080 : 0;
}

Result<> parse_host_and_port(std::string_view text, Url& url) {
  std::size_t host_end = 0;
  if (text.starts_with('[')) {
    host_end = text.find(']');
    if (host_end == std::string_view::npos) return bad_url("lacks the ] after its IPv6 address");
    url.host = to_lower(text.substr(1, host_end++ - 1));
    in6_addr address{};
    if (inet_pton(AF_INET6, url.host.c_str(), &address) != 1) {
      return bad_url("has no IPv6 address between its brackets");
    }
  } else {
    if (std::ranges::count(text, ':') > 1) return bad_url("needs brackets around an IPv6 address");
    host_end = std::min(text.find(':'), text.size());
    url.host = to_lower(text.substr(0, host_end));
    if (url.host.empty() || url.host.size() > 253 ||
        !std::ranges::all_of(url.host, is_unreserved)) {
      return bad_url("has no valid host");
    }
  }
  const std::string_view rest = text.substr(host_end);
  if (rest.empty() || rest == ":") return {};
  const auto port = rest[0] == ':' ? parse_int(rest.substr(1)) : std::nullopt;
  if (!port || *port < 1 || *port > 65535) return bad_url("needs a port from 1 to 65535");
  url.port = static_cast<std::uint16_t>(*port);
  return {};
}

}  // namespace

std::string_view find_header(const Headers& headers, std::string_view name) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  for (const Header& header : headers) {
    if (std::ranges::equal(header.name, name, {}, lower, lower)) return header.value;
  }
  return {};
}

Result<Url> Url::parse(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c >= 0x7f; })) {
    return bad_url("holds a space, a control character or non-ASCII text; percent-encode it");
  }
  Url url;
  const std::size_t scheme_end = text.find("://");
  if (scheme_end != std::string_view::npos) url.scheme = to_lower(text.substr(0, scheme_end));
  if (url.scheme == "socks5h") url.scheme = "socks5";
  url.port = default_port(url.scheme);
  if (url.port == 0) return bad_url("must start with https://, http:// or socks5://");

  text.remove_prefix(scheme_end + 3);
  text = text.substr(0, text.find('#'));
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(authority.size());
  if (!url.target.starts_with('/')) url.target.insert(0, "/");

  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(authority.find(':'), at);
    url.user = percent_decode(authority.substr(0, colon));
    if (colon < at) url.password = percent_decode(authority.substr(colon + 1, at - colon - 1));
    authority.remove_prefix(at + 1);
  }
  KEELSON_TRY(parse_host_and_port(authority, url));
  return url;
}

std::string Url::authority() const {
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::string Url::origin() const { return scheme + "://" + authority(); }

std::string percent_encode(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string out;
  out.reserve(text.size());
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_unreserved(c)) {
      out += c;
    } else {
      out += {'%', digits[byte >> 4], digits[byte & 15]};
    }
  }
  return out;
}

std::string percent_decode(std::string_view text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && hex_value(text[i + 1]) >= 0 &&
        hex_value(text[i + 2]) >= 0) {
      out += static_cast<char>(hex_value(text[i + 1]) * 16 + hex_value(text[i + 2]));
      i += 2;
    } else {
      out += text[i];
    }
  }
  return out;
}

}  // namespace keelson::net
