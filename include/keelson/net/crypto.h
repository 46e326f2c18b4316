#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

/// Digests, secrets and encryption, by OpenSSL. Every string is raw bytes, and every free function
/// is thread-safe.
namespace keelson::net {

/// The digest of what arrives in pieces.
class Sha256 {
 public:
  static constexpr std::size_t size = 32;

  Sha256();
  void add(std::string_view bytes);
  /// Call it once.
  [[nodiscard]] std::string finish();

 private:
  std::unique_ptr<void, void (*)(void*)> context_;
};

[[nodiscard]] std::string sha256(std::string_view bytes);
/// As `sha256sum` prints it.
[[nodiscard]] std::string sha256_hex(std::string_view bytes);
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view message);

/// Fit for keys and tokens.
[[nodiscard]] Result<std::string> random_bytes(std::size_t count);

/// In a time that doesn't tell where they differ. It does tell whether their lengths do.
[[nodiscard]] bool same_secret(std::string_view a, std::string_view b);

/// One use of AES-256-GCM. Never seal twice with the same key and nonce.
struct AesGcm {
  static constexpr std::size_t key_size = 32;
  static constexpr std::size_t nonce_size = 12;
  static constexpr std::size_t tag_size = 16;

  std::string_view key;
  std::string_view nonce;
  std::string_view context;  ///< Authenticated, but not part of the result.

  /// The ciphertext and then its tag, for less than 2 GiB.
  [[nodiscard]] Result<std::string> seal(std::string_view plain) const;
  /// `Code::malformed` if a single bit of any input differs from when it was sealed.
  [[nodiscard]] Result<std::string> open(std::string_view sealed) const;
};

}  // namespace keelson::net
