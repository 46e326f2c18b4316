#include "member_volume.h"

#include <filesystem>

#include <keelson/core/folder.h>

#include "archive/bytes.h"
#include "archive/store.h"
#include "task.h"

namespace keelson::etcd::backup {
namespace {

/// etcd sets aside two logs of 64 MB.
constexpr std::uintmax_t room_for_logs = std::uintmax_t{160} << 20;

Result<> remove_tree(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) return file_error("delete", path, error.value());
  return {};
}

}  // namespace

Result<> prepare_volume(const std::string& volume, const std::string& old_folder,
                        const std::string& new_folder, const std::string& snapshot) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(snapshot, error);
  if (error) return file_error("read", snapshot, error.value());

  KEELSON_TRY(remove_tree(volume + std::string(staging_folder)));
  // If the old folder holds nothing, the operator may be wrong about where the data is.
  if (std::filesystem::exists(database_in(old_folder), error)) {
    if (old_folder != volume) KEELSON_TRY(remove_tree(volume + "/member"));
    for (const std::string& name : KEELSON_TRY(volume_store(volume)->list())) {
      const std::string path = std::filesystem::path(volume) / name;
      if (name.starts_with("restored-") && path != old_folder && path != new_folder) {
        KEELSON_TRY(remove_tree(path));
      }
    }
  }

  const std::uintmax_t room = std::filesystem::space(volume, error).available;
  if (!error && room < size + room_for_logs) {
    return fail(Code::limit_exceeded, "the member's volume has " + std::to_string(room >> 20U) +
                                          " MiB free, and needs " +
                                          std::to_string((size + room_for_logs) >> 20U) +
                                          " beside the old data. Raise its storage request");
  }
  return {};
}

Result<> commit_volume(const std::string& volume, const std::string& new_folder) {
  const std::string staging = volume + std::string(staging_folder);
  std::error_code error;
  if (std::filesystem::exists(new_folder, error)) return remove_tree(staging);
  if (!std::filesystem::exists(database_in(staging), error)) {
    return fail(Code::not_found, "etcd's tool left no database in " + staging);
  }
  // The tool syncs its files, but not the folders that name them.
  for (const char* folder : {"/member/snap", "/member/wal", "/member", ""}) {
    KEELSON_TRY(sync_folder(staging + folder));
  }
  std::filesystem::rename(staging, new_folder, error);
  if (error) return file_error("create", new_folder, error.value());
  return sync_folder(volume);
}

}  // namespace keelson::etcd::backup
