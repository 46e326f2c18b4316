#include "identity/token.h"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include <keelson/core/names.h>
#include <keelson/core/text.h>

namespace keelson::edge {
namespace {

constexpr std::string_view token_prefix = "keelson1";
constexpr std::size_t token_secret_bytes = 16;
constexpr std::string_view hex_digits = "0123456789abcdef";

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += {hex_digits[byte >> 4], hex_digits[byte & 15]};
  return text;
}

bool is_hex(std::string_view text, std::size_t bytes) {
  return text.size() == 2 * bytes && text.find_first_not_of(hex_digits) == text.npos;
}

std::string from_hex(std::string_view text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes += static_cast<char>(hex_digits.find(text[i]) << 4 | hex_digits.find(text[i + 1]));
  }
  return bytes;
}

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
  if (parts.size() != 4 || parts[0] != token_prefix || !is_dns_subdomain(parts[1]) ||
      !is_hex(parts[2], SHA256_DIGEST_LENGTH) || !is_hex(parts[3], token_secret_bytes)) {
    return fail(Code::invalid,
                "that is not a whole token. Give the line that `keelson edge enrol` printed, which "
                "starts with keelson1:");
  }
  return Token{std::string(parts[1]), from_hex(parts[2]), std::string(parts[3])};
}

std::string Token::text() const {
  return std::string(token_prefix) + ':' + node + ':' + to_hex(authority) + ':' + secret;
}

Result<> check_node_name(std::string_view node) {
  if (is_dns_subdomain(node)) return {};
  return fail(Code::invalid, quote(node) +
                                 " can't be a node's name. Use up to 253 lower-case letters, "
                                 "digits, dashes and dots");
}

Result<std::string> random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(random.data()), static_cast<int>(bytes)) != 1) {
    return fail(Code::unknown, "the system gives no random numbers");
  }
  return to_hex(random);
}

std::string sha256_hex(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return to_hex(digest);
}

}  // namespace keelson::edge
