#pragma once

#include <string>

#include <keelson/core/result.h>

/// A member's volume while it is seeded. A data folder is the volume itself, or a `restored-ID` in
/// it. All paths are absolute.
namespace keelson::etcd::backup {

[[nodiscard]] inline std::string database_in(const std::string& data_folder) {
  return data_folder + "/member/snap/db";
}

/// Removes the data that earlier restores left, but never that of the two folders. Fails unless
/// there is then room to restore `snapshot`: a full volume would keep the old data from running
/// too.
[[nodiscard]] Result<> prepare_volume(const std::string& volume, const std::string& old_folder,
                                      const std::string& new_folder, const std::string& snapshot);

/// Puts the staging folder on disk, and renames it to `new_folder` unless that is there already.
[[nodiscard]] Result<> commit_volume(const std::string& volume, const std::string& new_folder);

}  // namespace keelson::etcd::backup
