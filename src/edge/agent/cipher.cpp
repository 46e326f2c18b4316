#include "agent/cipher.h"

#include <memory>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <keelson/core/text.h>

namespace keelson::edge::agent {
namespace {

constexpr int nonce_size = 12;
constexpr int tag_size = 16;

const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* writable_octets(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

/// Writes `tag` when it encrypts, and checks it otherwise.
bool run_gcm(bool encrypt, const unsigned char* key, const unsigned char* nonce,
             std::string_view name, std::string_view in, unsigned char* out, unsigned char* tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* gcm = owner.get();
  int size = 0;
  return gcm != nullptr &&
         EVP_CipherInit_ex(gcm, EVP_aes_256_gcm(), nullptr, key, nonce, encrypt ? 1 : 0) == 1 &&
         EVP_CipherUpdate(gcm, nullptr, &size, octets(name), static_cast<int>(name.size())) == 1 &&
         EVP_CipherUpdate(gcm, out, &size, octets(in), static_cast<int>(in.size())) == 1 &&
         (encrypt || EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_SET_TAG, tag_size, tag) == 1) &&
         EVP_CipherFinal_ex(gcm, out + in.size(), &size) == 1 &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_GET_TAG, tag_size, tag) == 1);
}

}  // namespace

Result<Cipher> Cipher::from_secret(std::string_view secret) {
  constexpr std::string_view label = "keelson edge store 1";
  Cipher cipher;
  if (HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), octets(label),
           label.size(), cipher.key_.data(), nullptr) == nullptr) {
    return fail(Code::unknown, "OpenSSL can't derive the store's key");
  }
  return cipher;
}

Result<std::string> Cipher::seal(std::string_view name, std::string_view plain) const {
  std::string sealed(nonce_size + plain.size() + tag_size, '\0');
  unsigned char* nonce = writable_octets(sealed);
  unsigned char* out = nonce + nonce_size;
  if (RAND_bytes(nonce, nonce_size) != 1 ||
      !run_gcm(true, key_.data(), nonce, name, plain, out, out + plain.size())) {
    return fail(Code::unknown, "OpenSSL can't encrypt a record");
  }
  return sealed;
}

Result<std::string> Cipher::unseal(std::string_view name, std::string_view sealed) const {
  if (sealed.size() >= nonce_size + tag_size) {
    std::string plain(sealed.size() - nonce_size - tag_size, '\0');
    std::string tag(sealed.substr(sealed.size() - tag_size));
    if (run_gcm(false, key_.data(), octets(sealed), name, sealed.substr(nonce_size, plain.size()),
                writable_octets(plain), writable_octets(tag))) {
      return plain;
    }
  }
  return fail(Code::malformed, "the record " + quote(name) + " is damaged");
}

Result<std::string> random_secret() {
  std::string bytes(32, '\0');
  if (RAND_bytes(writable_octets(bytes), static_cast<int>(bytes.size())) != 1) {
    return fail(Code::unknown, "OpenSSL has no random numbers");
  }
  return base64_encode(bytes);
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace keelson::edge::agent
