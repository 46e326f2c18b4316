#pragma once

#include <memory>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/sync/source.h>

namespace keelson::sync {

struct KubernetesOptions {
  /// Names as kubectl takes them, `*.GROUP`, `all` or `default`. One that the server lacks is
  /// mirrored once it appears.
  std::vector<std::string> resources{"default"};
  std::vector<std::string> excluded;  ///< The same, taken away.
  std::string ns;                     ///< If set, namespaced kinds are mirrored from there alone.
  bool secret_values = false;         ///< Keep them. Otherwise see `redact_secret`.
};

/// Reads a cluster as JSON, so that fields newer than this build are kept. A position holds only
/// for the same cluster, API version, namespace and redaction.
[[nodiscard]] std::shared_ptr<Source> kubernetes_source(const Client& client,
                                                        KubernetesOptions options = {});

/// Replaces each value of a Secret with `REDACTED`, in base64 where the value was. So it does in
/// annotations that hold a copy, as `kubectl apply` leaves one. A copy that isn't JSON is replaced
/// whole. Keys and all else stay.
void redact_secret(Json& secret);

}  // namespace keelson::sync
