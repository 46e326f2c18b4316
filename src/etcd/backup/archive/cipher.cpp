#include "cipher.h"

#include <array>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <keelson/core/text.h>

namespace keelson::etcd::backup {
namespace {

constexpr std::string_view cipher_magic = "keelson-etcd-1\n";
constexpr std::size_t cipher_salt = 32;
constexpr std::size_t cipher_tag = 16;

unsigned char* raw_bytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

/// AES-256-GCM under a key that serves one file. A chunk's nonce is its number and whether it is
/// the last, so that none can be moved, dropped or added.
class ChunkCipher {
 public:
  // HKDF-SHA256 (RFC 5869), of which one block is needed.
  ChunkCipher(std::string_view secret, std::string_view salt, std::string_view context)
      : key_(hmac_sha256(hmac_sha256(salt, secret),
                         std::string(cipher_magic) + std::string(context) + '\x01')) {}

  Result<std::string> seal(std::string_view plain, bool last) {
    std::string chunk(plain);
    std::string tag(cipher_tag, '\0');
    if (!transform(chunk, last, true) || !finish() ||
        EVP_CIPHER_CTX_ctrl(state_.get(), EVP_CTRL_GCM_GET_TAG, cipher_tag, tag.data()) != 1) {
      return fail(Code::unknown, "OpenSSL can't encrypt with AES-256-GCM");
    }
    return chunk + tag;
  }

  Result<std::string> open(std::string_view sealed, bool last) {
    if (sealed.size() >= cipher_tag) {
      std::string chunk(sealed.substr(0, sealed.size() - cipher_tag));
      std::string tag(sealed.substr(chunk.size()));
      if (transform(chunk, last, false) &&
          EVP_CIPHER_CTX_ctrl(state_.get(), EVP_CTRL_GCM_SET_TAG, cipher_tag, tag.data()) == 1 &&
          finish()) {
        return chunk;
      }
    }
    return fail(Code::malformed, "it doesn't decrypt, so it has been changed or cut short");
  }

 private:
  bool transform(std::string& chunk, bool last, bool encrypting) {
    std::array<unsigned char, 12> nonce{};
    for (std::size_t i = 0; i < 8; ++i) nonce[10 - i] = static_cast<unsigned char>(next_ >> 8 * i);
    nonce[11] = last ? 1 : 0;
    ++next_;
    int length = 0;
    return state_ &&
           EVP_CipherInit(state_.get(), EVP_aes_256_gcm(), raw_bytes(key_), nonce.data(),
                          encrypting ? 1 : 0) == 1 &&
           EVP_CipherUpdate(state_.get(), raw_bytes(chunk), &length, raw_bytes(chunk),
                            static_cast<int>(chunk.size())) == 1;
  }

  bool finish() {
    std::array<unsigned char, cipher_tag> nothing{};
    int length = 0;
    return EVP_CipherFinal(state_.get(), nothing.data(), &length) == 1;
  }

  std::string key_;
  std::uint64_t next_ = 0;
  std::shared_ptr<EVP_CIPHER_CTX> state_{EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
};

/// Cuts a source into a head of `first` bytes and chunks of `size`. Only the last may be shorter.
Result<> each_chunk(const Source& source, std::size_t first, std::size_t size,
                    const std::function<Result<>(std::string_view chunk, bool last)>& take) {
  std::string pending;
  std::size_t wanted = first;
  KEELSON_TRY(source([&](std::string_view piece) -> Result<> {
    while (!piece.empty()) {
      if (pending.size() == wanted) {
        KEELSON_TRY(take(pending, false));
        pending.clear();
        wanted = size;
      }
      const std::string_view part = piece.substr(0, wanted - pending.size());
      pending += part;
      piece.remove_prefix(part.size());
    }
    return {};
  }));
  return take(pending, true);
}

}  // namespace

Result<EncryptionKey> EncryptionKey::parse(std::string_view text) {
  auto secret = decode_text(text).and_then(base64_decode);
  if (!secret || secret->size() != 32) {
    return fail(Code::invalid,
                "a key must be 32 bytes in base64. Make one with `openssl rand -base64 32`");
  }
  return EncryptionKey(*std::move(secret));
}

std::string EncryptionKey::id() const {
  return hex(hmac_sha256(secret_, "keelson-etcd-key-id")).substr(0, 16);
}

Result<> EncryptionKey::encrypt(std::string_view context, const Source& plain,
                                const Sink& sealed) const {
  std::string salt(cipher_salt, '\0');
  if (RAND_bytes(raw_bytes(salt), cipher_salt) != 1) {
    return fail(Code::unknown, "OpenSSL has no random numbers");
  }
  KEELSON_TRY(sealed(std::string(cipher_magic) + salt));
  ChunkCipher cipher(secret_, salt, context);
  return each_chunk(plain, cipher_chunk, cipher_chunk, [&](std::string_view chunk, bool last) {
    return cipher.seal(chunk, last).and_then(sealed);
  });
}

Result<> EncryptionKey::decrypt(std::string_view context, const Source& sealed,
                                const Sink& plain) const {
  std::unique_ptr<ChunkCipher> cipher;
  const auto take = [&](std::string_view chunk, bool last) -> Result<> {
    if (cipher) return cipher->open(chunk, last).and_then(plain);
    if (last || !chunk.starts_with(cipher_magic)) {
      return fail(Code::malformed, "it doesn't start as an encrypted snapshot does");
    }
    cipher = std::make_unique<ChunkCipher>(secret_, chunk.substr(cipher_magic.size()), context);
    return {};
  };
  return each_chunk(sealed, cipher_magic.size() + cipher_salt, cipher_chunk + cipher_tag, take);
}

}  // namespace keelson::etcd::backup
