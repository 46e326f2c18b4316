#pragma once

#include <cstdint>
#include <string>

#include <keelson/core/result.h>

namespace keelson::etcd::backup {

struct SnapshotFacts {
  std::int64_t revision = 0;
  std::int64_t size = 0;
  std::string sha256;  ///< Of the whole file, in hexadecimal.
};

/// Checks a file as `etcdctl snapshot save` writes it: the checksum at its end, and every page of
/// the database that is in use. Damage is `Code::malformed`. The checksum alone isn't enough, since
/// a member computes it over whatever its disk holds.
[[nodiscard]] Result<SnapshotFacts> check_snapshot(const std::string& path);

}  // namespace keelson::etcd::backup
