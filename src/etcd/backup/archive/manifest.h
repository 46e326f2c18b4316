#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

namespace keelson::etcd::backup {

/// `ID.json`, beside a snapshot. It is written last, so a backup exists once it does.
struct Manifest {
  static constexpr int format = 1;
  static constexpr std::size_t max_bytes = std::size_t{64} << 10;

  std::string id;
  std::string cluster;  ///< `namespace/name`
  std::string cluster_uid;
  std::string schedule;  ///< Empty for a backup on demand.
  Time time;             ///< The snapshot holds every write that was acknowledged before this.
  std::string etcd_version;
  std::int64_t revision = 0;
  std::int64_t size = 0;  ///< This and `sha256` are of the snapshot before encryption.
  std::string sha256;
  std::string key_id;  ///< Empty if it isn't encrypted.

  /// A later format is `Code::invalid`, and damage `Code::malformed`.
  [[nodiscard]] static Result<Manifest> from_json(const Json& json);
  [[nodiscard]] Json json() const;

  /// The name of the snapshot's file.
  [[nodiscard]] std::string file() const { return id + (key_id.empty() ? ".db" : ".db.enc"); }
};

/// Such as `20260506T070809Z-3fa85f64`. IDs sort by time.
[[nodiscard]] std::string backup_id(Time asked, std::string_view uid);
/// Nothing unless `id` has that form.
[[nodiscard]] std::optional<Time> time_of_id(std::string_view id);

}  // namespace keelson::etcd::backup
