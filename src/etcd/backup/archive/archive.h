#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cipher.h"
#include "manifest.h"
#include "store.h"

/// The backups of one cluster in a store. Each call may be cut off at any point and run again.
namespace keelson::etcd::backup {

/// Checks the snapshot in `file`, stores it, reads it back, and only then writes the manifest, with
/// the revision, size, checksum and key filled in.
[[nodiscard]] Result<Manifest> save_backup(Store& store, Manifest manifest, const std::string& file,
                                           const std::optional<EncryptionKey>& key);

/// The IDs of the backups, oldest first.
[[nodiscard]] Result<std::vector<std::string>> list_backups(Store& store);

/// An empty `id` means the latest. If there is no such backup, the error names those there are.
[[nodiscard]] Result<Manifest> find_backup(Store& store, const std::string& id);

/// Leaves the checked snapshot in `file`, or no file. With any `keys`, a backup that isn't
/// encrypted is refused: anyone who can write to the store could have put it there.
[[nodiscard]] Result<> fetch_backup(Store& store, const Manifest& manifest,
                                    const std::vector<EncryptionKey>& keys,
                                    const std::string& file);

[[nodiscard]] Result<> erase_backup(Store& store, const std::string& id);

struct Retention {
  std::int64_t count = 0;  ///< 0: any number.
  Duration max_age{};      ///< 0: any age.
};

/// Erases the backups that `newest` makes needless: older ones of the same schedule and the very
/// same cluster, past either limit. A new cluster of the same name so never displaces the old
/// one's. What broken uploads left over two days ago goes too. Returns an ID from which on all are
/// kept.
[[nodiscard]] Result<std::string> prune_backups(Store& store, const Manifest& newest,
                                                const Retention& retention);

}  // namespace keelson::etcd::backup
