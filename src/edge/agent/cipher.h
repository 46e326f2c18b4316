#pragma once

#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::edge::agent {

/// AES-256-GCM with a random nonce for each value. A value opens only under the name that it was
/// sealed with, so records can't be swapped.
class Cipher {
 public:
  /// The key is HMAC-SHA-256 of a fixed label under `secret`, which must itself be random.
  explicit Cipher(std::string_view secret);

  /// The nonce, the ciphertext and the tag.
  [[nodiscard]] Result<std::string> seal(std::string_view name, std::string_view plain) const;
  /// `Code::malformed` if the key, the name or a single bit differs.
  [[nodiscard]] Result<std::string> unseal(std::string_view name, std::string_view sealed) const;

 private:
  std::string key_;
};

/// 256 random bits, in base64.
[[nodiscard]] Result<std::string> random_secret();

}  // namespace keelson::edge::agent
