#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <keelson/core/file.h>

#include "backup/archive/archive.h"
#include "support/must.h"

/// The committed backup in format 1. etcd 3.4.16 made its snapshot, at revision 43. It was
/// encrypted from the description in docs/etcd-backups.md, and not by Keelson's code.
namespace keelson::test::backup_sample {

inline const std::string folder = "tests/etcd/backup/format-1";
inline const std::string id = "20260506T070809Z-3fa85f64";

inline etcd::backup::EncryptionKey key() {
  return must(read_file(folder + "/key.txt").and_then(etcd::backup::EncryptionKey::parse));
}

/// Writes the snapshot to `file`.
inline void unpack(const std::string& file) {
  const auto store = etcd::backup::volume_store(folder);
  must(etcd::backup::fetch_backup(*store, must(etcd::backup::find_backup(*store, id)), {key()},
                                  file));
}

class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("can't make " + path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "keelson-backup-XXXXXX";
};

inline etcd::backup::Source source_of(std::string_view bytes, std::size_t piece = 5000) {
  return [=](const etcd::backup::Sink& sink) -> Result<> {
    for (std::size_t at = 0; at < bytes.size(); at += piece)
      KEELSON_TRY(sink(bytes.substr(at, piece)));
    return {};
  };
}

inline etcd::backup::Sink into(std::string& text) {
  return [&text](std::string_view piece) -> Result<> {
    text += piece;
    return {};
  };
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

}  // namespace keelson::test::backup_sample
