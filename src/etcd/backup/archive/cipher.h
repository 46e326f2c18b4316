#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "bytes.h"

/// Format 1 of an encrypted snapshot, as docs/etcd-backups.md describes it.
namespace keelson::etcd::backup {

inline constexpr std::size_t cipher_chunk = std::size_t{64} << 10;

class EncryptionKey {
 public:
  /// Reads 32 bytes in base64, however an editor saved them. The error never repeats the text.
  [[nodiscard]] static Result<EncryptionKey> parse(std::string_view text);

  /// Names the key without giving it away.
  [[nodiscard]] std::string id() const;

  /// `context` is not stored, and decrypting needs the same: one backup can't pass for another.
  [[nodiscard]] Result<> encrypt(std::string_view context, const Source& plain,
                                 const Sink& sealed) const;
  /// Passes on only what is authentic, but it is whole only if this succeeds.
  [[nodiscard]] Result<> decrypt(std::string_view context, const Source& sealed,
                                 const Sink& plain) const;

 private:
  explicit EncryptionKey(std::string secret) : secret_(std::move(secret)) {}

  std::string secret_;
};

}  // namespace keelson::etcd::backup
