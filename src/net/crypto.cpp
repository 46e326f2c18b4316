#include <climits>
#include <new>

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <keelson/core/hex.h>
#include <keelson/net/crypto.h>

namespace keelson::net {
namespace {

/// Never null, which to OpenSSL means "no argument" rather than "empty".
const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.empty() ? "" : bytes.data());
}

unsigned char* writable_octets(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

/// Writes `tag` when it encrypts, and checks it otherwise.
bool run_gcm(const AesGcm& use, bool encrypt, std::string_view in, unsigned char* out,
             unsigned char* tag) {
  if (use.key.size() != AesGcm::key_size || use.nonce.size() != AesGcm::nonce_size ||
      in.size() > INT_MAX || use.context.size() > INT_MAX) {
    return false;
  }
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* const gcm = owner.get();
  int size = 0;
  const auto feed = [&](std::string_view bytes, unsigned char* to) {
    return EVP_CipherUpdate(gcm, to, &size, octets(bytes), static_cast<int>(bytes.size())) == 1;
  };
  return gcm != nullptr &&
         EVP_CipherInit_ex(gcm, EVP_aes_256_gcm(), nullptr, octets(use.key), octets(use.nonce),
                           encrypt ? 1 : 0) == 1 &&
         feed(use.context, nullptr) && feed(in, out) &&
         (encrypt || EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_SET_TAG, AesGcm::tag_size, tag) == 1) &&
         EVP_CipherFinal_ex(gcm, out + in.size(), &size) == 1 &&
         (!encrypt || EVP_CIPHER_CTX_ctrl(gcm, EVP_CTRL_GCM_GET_TAG, AesGcm::tag_size, tag) == 1);
}

}  // namespace

Sha256::Sha256()
    : context_(EVP_MD_CTX_new(),
               [](void* held) { EVP_MD_CTX_free(static_cast<EVP_MD_CTX*>(held)); }) {
  auto* const context = static_cast<EVP_MD_CTX*>(context_.get());
  if (context == nullptr || EVP_DigestInit(context, EVP_sha256()) != 1) throw std::bad_alloc();
}

void Sha256::add(std::string_view bytes) {
  EVP_DigestUpdate(static_cast<EVP_MD_CTX*>(context_.get()), bytes.data(), bytes.size());
}

std::string Sha256::finish() {
  std::string digest(size, '\0');
  EVP_DigestFinal(static_cast<EVP_MD_CTX*>(context_.get()), writable_octets(digest), nullptr);
  return digest;
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.finish();
}

std::string sha256_hex(std::string_view bytes) { return hex_encode(sha256(bytes)); }

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string digest(Sha256::size, '\0');
  if (EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, octets(key), key.size(),
                octets(message), message.size(), writable_octets(digest), digest.size(),
                nullptr) == nullptr) {
    throw std::bad_alloc();
  }
  return digest;
}

Result<std::string> random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes_ex(nullptr, writable_octets(bytes), count, 0) != 1) {
    return fail(Code::unknown, "the system gives no random numbers");
  }
  return bytes;
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

Result<std::string> AesGcm::seal(std::string_view plain) const {
  std::string sealed(plain.size() + tag_size, '\0');
  unsigned char* const out = writable_octets(sealed);
  if (run_gcm(*this, true, plain, out, out + plain.size())) return sealed;
  return fail(Code::invalid,
              "can't encrypt: AES-256-GCM takes a key of 32 bytes, a nonce of 12, and under 2 GiB");
}

Result<std::string> AesGcm::open(std::string_view sealed) const {
  if (sealed.size() >= tag_size) {
    std::string plain(sealed.size() - tag_size, '\0');
    std::string tag(sealed.substr(plain.size()));
    if (run_gcm(*this, false, sealed.substr(0, plain.size()), writable_octets(plain),
                writable_octets(tag))) {
      return plain;
    }
  }
  return fail(Code::malformed, "it doesn't decrypt, so it has been changed or cut short");
}

}  // namespace keelson::net
