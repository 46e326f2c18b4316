#include "cipher.h"

#include <keelson/core/hex.h>
#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

namespace keelson::etcd::backup {
namespace {

constexpr std::string_view cipher_magic = "keelson-etcd-1\n";
constexpr std::size_t cipher_salt = 32;

/// AES-256-GCM under a key that serves one file. A chunk's nonce is its number and whether it is
/// the last, so that none can be moved, dropped or added.
class ChunkCipher {
 public:
  // HKDF-SHA256 (RFC 5869), of which one block is needed.
  ChunkCipher(std::string_view secret, std::string_view salt, std::string_view context)
      : key_(net::hmac_sha256(net::hmac_sha256(salt, secret),
                              std::string(cipher_magic) + std::string(context) + '\x01')) {}

  Result<std::string> seal(std::string_view plain, bool last) {
    return net::AesGcm{key_, next_nonce(last)}.seal(plain);
  }

  Result<std::string> open(std::string_view sealed, bool last) {
    return net::AesGcm{key_, next_nonce(last)}.open(sealed);
  }

 private:
  std::string next_nonce(bool last) {
    std::string nonce(net::AesGcm::nonce_size, '\0');
    for (std::size_t i = 0; i < 8; ++i) nonce[10 - i] = static_cast<char>(next_ >> 8 * i);
    nonce[11] = last ? 1 : 0;
    ++next_;
    return nonce;
  }

  std::string key_;
  std::uint64_t next_ = 0;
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
  return hex_encode(net::hmac_sha256(secret_, "keelson-etcd-key-id")).substr(0, 16);
}

Result<> EncryptionKey::encrypt(std::string_view context, const Source& plain,
                                const Sink& sealed) const {
  const std::string salt = KEELSON_TRY(net::random_bytes(cipher_salt));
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
  return each_chunk(sealed, cipher_magic.size() + cipher_salt, cipher_chunk + net::AesGcm::tag_size,
                    take);
}

}  // namespace keelson::etcd::backup
