#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <keelson/core/result.h>

namespace keelson::sandbox {

/// One request to write, whether the server took it or not.
struct AuditedWrite {
  std::string user;
  std::string verb;      ///< `create`, `update`, `patch`, `delete` or `deletecollection`
  std::string resource;  ///< `pods`, `pods/status`
  std::string ns;
  std::string name;
  int status = 0;  ///< The HTTP status.
};

/// An empty field matches anything. `pods` doesn't match `pods/status`.
struct WriteFilter {
  std::string user;
  std::string verb;
  std::string resource;
  std::string ns;
  std::string name;
  std::string except_resource;  ///< Such as `leases`.

  [[nodiscard]] bool matches(const AuditedWrite& write) const;
};

/// The writes in an API server's audit log from some point on. The server logs a write just after
/// answering it, so the very latest may still be missing.
class AuditLog {
 public:
  /// From the start of the log.
  explicit AuditLog(std::string path) : path_(std::move(path)) {}

  /// A reader that leaves out everything logged so far.
  [[nodiscard]] AuditLog from_now() const;

  /// Each call reads the file again, from the same point.
  [[nodiscard]] Result<std::vector<AuditedWrite>> writes(const WriteFilter& filter = {}) const;
  [[nodiscard]] Result<std::size_t> count(const WriteFilter& filter = {}) const;
  /// Counts by `user verb resource`.
  [[nodiscard]] Result<std::map<std::string, std::size_t>> tally(
      const WriteFilter& filter = {}) const;

 private:
  std::string path_;
  std::uint64_t offset_ = 0;
};

}  // namespace keelson::sandbox
