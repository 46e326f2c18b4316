#pragma once

#include "pki/secrets.h"

/// Issuing, renewing, and replacing the authority, as a function of the Secrets and the time.
///
/// Whoever puts a new authority in its Secret, the leaves' Secrets follow in three stages:
///
///  1. They trust the new one beside the old.
///  2. The new one issues them.
///  3. They stop trusting the old.
///
/// A stage starts once every member has restarted on the one before, and clients have had the
/// overlap to catch up. The stage is read from the certificates, so no record can disagree.
namespace keelson::etcd::pki {

struct Change {
  Json secret;  ///< All of it. It has a resource version if it exists.
  Notice notice;
};

struct Rotation {
  std::vector<Change> changes;  ///< In order. It is safe to stop after any.
  std::optional<Time> due;
  bool rotating = false;
};

/// `running` is the `trust_id` that each member pod was started with.
[[nodiscard]] Result<Rotation> rotate(const objects::Blueprint& blueprint, Secrets secrets,
                                      const std::vector<std::string>& running, Time now);

}  // namespace keelson::etcd::pki
