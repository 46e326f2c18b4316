#include "agent/cipher.h"

#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

namespace keelson::edge::agent {

Cipher::Cipher(std::string_view secret) : key_(net::hmac_sha256(secret, "keelson edge store 1")) {}

Result<std::string> Cipher::seal(std::string_view name, std::string_view plain) const {
  const std::string nonce = KEELSON_TRY(net::random_bytes(net::AesGcm::nonce_size));
  return nonce + KEELSON_TRY(net::AesGcm{key_, nonce, name}.seal(plain));
}

Result<std::string> Cipher::unseal(std::string_view name, std::string_view sealed) const {
  const std::string_view nonce = sealed.substr(0, net::AesGcm::nonce_size);
  Result<std::string> plain = net::AesGcm{key_, nonce, name}.open(sealed.substr(nonce.size()));
  if (!plain) return fail(Code::malformed, "the record " + quote(name) + " is damaged");
  return plain;
}

Result<std::string> random_secret() { return net::random_bytes(32).map(base64_encode); }

}  // namespace keelson::edge::agent
