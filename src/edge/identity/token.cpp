#include "identity/token.h"

#include <keelson/core/hex.h>
#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

namespace keelson::edge {
namespace {

constexpr std::string_view token_prefix = "keelson1";
constexpr std::size_t token_secret_bytes = 16;

}  // namespace

Result<Token> Token::create(std::string node, std::string authority) {
  std::string secret = KEELSON_TRY(random_hex(token_secret_bytes));
  return Token{std::move(node), std::move(authority), std::move(secret)};
}

Result<Token> Token::parse(std::string_view text) {
  const auto parts = split(trim(text), ':');
  if (parts.size() > 1 && parts[0].starts_with("keelson") && parts[0] != token_prefix) {
    return fail(Code::invalid, "the token is from a newer Keelson. Upgrade this one");
  }
  const auto bytes_in = [&](std::size_t part) { return hex_decode(parts[part]).value_or(""); };
  if (parts.size() != 4 || parts[0] != token_prefix || !is_dns_subdomain(parts[1]) ||
      bytes_in(2).size() != net::Sha256::size || bytes_in(3).size() != token_secret_bytes) {
    return fail(Code::invalid,
                "that is not a whole token. Give the line that `keelson edge enrol` printed, which "
                "starts with keelson1:");
  }
  return Token{std::string(parts[1]), bytes_in(2), std::string(parts[3])};
}

std::string Token::text() const {
  return std::string(token_prefix) + ':' + node + ':' + hex_encode(authority) + ':' + secret;
}

Result<> check_node_name(std::string_view node) {
  if (is_dns_subdomain(node)) return {};
  return fail(Code::invalid, quote(node) +
                                 " can't be a node's name. Use up to 253 lower-case letters, "
                                 "digits, dashes and dots");
}

Result<std::string> random_hex(std::size_t bytes) {
  return net::random_bytes(bytes).map(hex_encode);
}

}  // namespace keelson::edge
