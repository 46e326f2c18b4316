#include "access.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>

#include <keelson/core/hex.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/net/crypto.h>

namespace keelson::sync::serve {
namespace {

// Ignoring a misspelt field would grant everything. It isn't named, since it may be a token.
Result<> check_fields(const Json& value, const Words& known) {
  const auto is_known = [&](const auto& member) { return has_word(known, member.first); };
  if (value.is_object() && std::ranges::all_of(value.members(), is_known)) return {};
  return fail(Code::invalid, "it must be a map with no other fields than " + joined(known, ", "));
}

Result<Words> read_limit(const Json& entry, const std::string& field) {
  if (!entry.contains(field)) return Words();
  Words names;
  for (const Json& name : entry[field].items()) names.emplace_back(name.string_or());
  if (names.empty() || has_word(names, "") || has_word(names, "*")) {
    return fail(Code::invalid, field + " must be a list of names; leave it out to allow all");
  }
  return names;
}

Result<std::string> read_token_hash(const Json& entry) {
  if (entry.contains("token") == entry.contains("tokenSHA256")) {
    return fail(Code::invalid, "give either token or tokenSHA256");
  }
  if (entry.contains("tokenSHA256")) {
    std::string hash = to_lower(trim(entry["tokenSHA256"].string_or()));
    if (hash.size() != 64 || !hex_decode(hash)) {
      return fail(Code::invalid, "tokenSHA256 must be 64 hexadecimal digits");
    }
    return hash;
  }
  const std::string_view token = trim(entry["token"].string_or());
  if (token.size() < min_token_bytes ||
      !std::ranges::all_of(token, [](char c) { return c > ' ' && c < 0x7f; })) {
    return fail(Code::invalid, "token must be a text of at least " +
                                   std::to_string(min_token_bytes) +
                                   " ASCII characters without spaces; try `openssl rand -hex 24`");
  }
  return net::sha256_hex(token);
}

Result<Credential> read_credential(const Json& entry, const std::vector<Credential>& earlier) {
  KEELSON_TRY(check_fields(entry, {"name", "token", "tokenSHA256", "clusters", "namespaces"}));
  Credential credential;
  credential.grant.name = entry["name"].string_or();
  if (credential.grant.name.empty()) return fail(Code::invalid, "it needs a name");
  credential.grant.clusters = KEELSON_TRY(read_limit(entry, "clusters"));
  credential.grant.namespaces = KEELSON_TRY(read_limit(entry, "namespaces"));
  credential.token_sha256 = KEELSON_TRY(read_token_hash(entry));
  for (const Credential& other : earlier) {
    if (other.token_sha256 == credential.token_sha256 ||
        other.grant.name == credential.grant.name) {
      return fail(Code::invalid, "it has the name or the token of " + quote(other.grant.name));
    }
  }
  return credential;
}

}  // namespace

Result<std::vector<Credential>> parse_credentials(std::string_view bytes) {
  const Json file = KEELSON_TRY(parse_yaml_document(bytes));
  if (file["credentials"].items().empty()) {
    return fail(Code::invalid, "it needs a list `credentials`, each with a name and a token");
  }
  KEELSON_TRY(check_fields(file, {"format", "credentials"}));
  if (file.contains("format") && file["format"] != 1) {
    return fail(Code::invalid, "this release reads only format 1");
  }
  std::vector<Credential> credentials;
  for (const Json& entry : file["credentials"].items()) {
    auto credential = read_credential(entry, credentials);
    if (!credential) {
      return fail(
          credential.error().during("credential " + std::to_string(credentials.size() + 1)));
    }
    credentials.push_back(*std::move(credential));
  }
  return credentials;
}

Result<const Credential*> authenticate(const std::vector<Credential>& credentials,
                                       const net::ServerRequest& request) {
  const std::string_view header = net::find_header(request.headers, "authorization");
  constexpr std::string_view scheme = "bearer ";
  if (to_lower(header.substr(0, scheme.size())) != scheme) {
    return fail(Code::unauthorized, "this server needs a bearer token");
  }
  const std::string hash = net::sha256_hex(trim(header.substr(scheme.size())));
  for (const Credential& one : credentials) {
    if (net::same_secret(one.token_sha256, hash)) return &one;
  }
  return fail(Code::unauthorized, "this server doesn't know the token");
}

bool is_loopback(const std::string& host) {
  std::array<unsigned char, 16> address{};
  if (inet_pton(AF_INET, host.c_str(), address.data()) == 1) return address[0] == 127;
  if (inet_pton(AF_INET6, host.c_str(), address.data()) != 1) return host == "localhost";
  return address[15] == 1 && std::ranges::count(address, 0) == 15;
}

Result<> check_local_host(const net::ServerRequest& request) {
  const std::string host(net::find_header(request.headers, "host"));
  const auto url = net::Url::parse("http://" + host);
  if (url && is_loopback(url->host) && host.find_first_of("@/?#") == std::string::npos) return {};
  return fail(Code::forbidden,
              "without --credentials this server answers only to localhost and loopback "
              "addresses, not to " +
                  quote(host));
}

Result<> check_same_origin(const net::ServerRequest& request) {
  const std::string_view site = net::find_header(request.headers, "sec-fetch-site");
  const std::string_view origin = net::find_header(request.headers, "origin");
  const std::string host(net::find_header(request.headers, "host"));
  if ((site.empty() || site == "same-origin" || site == "none") &&
      (origin.empty() || origin == "http://" + host || origin == "https://" + host)) {
    return {};
  }
  return fail(Code::forbidden, "this server doesn't answer other sites' pages");
}

}  // namespace keelson::sync::serve
