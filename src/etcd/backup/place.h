#pragma once

#include <string>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson::etcd::backup {

/// Where a backup is, and what it takes to get at it. It names Secrets, and holds none.
struct Place {
  Json storage;  ///< These three are as in a spec.
  Json encryption;
  Json job;
  std::string cluster;  ///< `namespace/name` of the cluster that it was taken from.
  std::string id;       ///< Empty: the latest.
  std::string sha256;   ///< If set, no other snapshot will do.

  /// Reads what `json` gives. A failure names the field and the fix.
  [[nodiscard]] static Result<Place> from_json(const Json& json);
  /// That of an EtcdBackup, whether or not it has been taken yet.
  [[nodiscard]] static Result<Place> of_backup(const Json& backup);
  [[nodiscard]] Json json() const;

  /// Within the bucket or the volume: `[prefix/]namespace/name`.
  [[nodiscard]] std::string folder() const;
  /// For a person: `s3://bucket/folder` or `volume://claim/folder`.
  [[nodiscard]] std::string text() const;
};

}  // namespace keelson::etcd::backup
