#pragma once

#include <cstdint>

#include <keelson/api/object.h>

namespace keelson {

/// Whether a node would act differently on `after` than on `before`. Thread-safe.
///
/// `resourceVersion`, `generation` and `managedFields` never count. Nor does what a kubelet reports
/// again and again: a node's heartbeat times and images, and a pod's status. Of that status, what
/// others write for the kubelet to read does count: readiness gates, the names of resource claims,
/// and the mark that the node controller puts on the pods of a silent node. All else counts, fields
/// that are newer than this build included.
///
/// Both objects must have come from an API server, in the same encoding.
[[nodiscard]] bool really_changed(const Object& before, const Object& after);

/// A hash of all that `really_changed` compares, to keep in place of the object. Every process of
/// one release computes the same. It isn't cryptographic: a weak password can be guessed from the
/// fingerprint of its Secret.
[[nodiscard]] std::uint64_t change_fingerprint(const Object& object);

}  // namespace keelson
