#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::sandbox {

/// A cluster's private folder, locked for as long as the cluster runs. The kernel drops the locks
/// when their process dies, so nothing here can go stale.
class Folder {
 public:
  /// Takes over `path`, or a new temporary folder, and removes an earlier cluster's files. One that
  /// holds other files and was never a cluster's is refused, and one in use is `already_exists`.
  [[nodiscard]] static Result<std::unique_ptr<Folder>> claim(const std::string& path, bool keep);

  /// Whether some cluster has made `path` its own, now or in the past.
  [[nodiscard]] static bool is_sandbox(const std::string& path);

  /// The id of the process that has claimed `path`, or 0. That process itself must not ask.
  [[nodiscard]] static int holder(const std::string& path);

  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string file(std::string_view name) const;

 private:
  Folder() = default;

  std::string path_;
  int directory_ = -1;  ///< Its lock keeps other clusters out, also those of this process.
  int marker_ = -1;     ///< Its lock is of the kind that names the holder.
  bool remove_ = false;
};

/// `$TMPDIR`, or else `/tmp`.
[[nodiscard]] std::string temporary_root();

/// The last lines of a log, indented and safe for a terminal.
[[nodiscard]] std::string log_tail(const std::string& path);

}  // namespace keelson::sandbox
