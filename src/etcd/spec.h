#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/json.h>
#include <keelson/core/key.h>
#include <keelson/core/quantity.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson::etcd {

inline constexpr int max_members = 7;

/// Where the certificate of one role comes from.
struct CertSource {
  bool generated = false;
  std::string external_secret;

  [[nodiscard]] bool enabled() const { return generated || !external_secret.empty(); }
};

struct TlsSpec {
  CertSource server;
  CertSource peer;
  CertSource client;
  std::string external_ca_secret;
  std::vector<std::string> extra_server_sans;
};

struct TemplateSpec {
  std::map<std::string, std::string> labels;
  std::map<std::string, std::string> annotations;
  // As in a pod. Null where the manifest has none.
  Json env;
  Json affinity;
  Json tolerations;
  Json topology_spread_constraints;
  Json resources;
  /// A PersistentVolumeClaim's spec, which always has access modes and a storage request.
  Json claim;
  /// From a flag without its dashes to its value.
  std::map<std::string, std::string> extra_args;
};

enum class RebuildFrom { never, survivor, backup, survivor_or_backup };

/// An EtcdCluster that has been checked, with its defaults filled in.
struct Spec {
  std::string name;
  std::string ns;
  std::string uid;

  int size = 0;
  std::string version;  ///< Without a `v`.
  std::string repository;
  int client_port = 2379;
  std::optional<int> learner;  ///< The ordinal that stays a learner.
  TemplateSpec pod;
  TlsSpec tls;
  std::optional<Key> credential_secret;

  // From annotations.
  std::string init_image;  ///< Empty unless the annotation is there.
  std::string cluster_domain;
  std::string load_balancer_provider;
  /// All of the cluster's, but for kubectl's and those under `keelson.dev`.
  std::map<std::string, std::string> annotations;

  // What Keelson adds to the kind.
  bool delete_volumes = false;                        ///< `deletionPolicy: Delete`
  Duration replace_after = std::chrono::minutes(10);  ///< `healing.replaceAfter`. Zero: never.
  RebuildFrom rebuild_from = RebuildFrom::never;      ///< `healing.rebuildFrom`
  Duration rebuild_after = std::chrono::minutes(1);   ///< `healing.rebuildAfter`
  std::int64_t defragment_above = 100 << 20;          ///< `upkeep.defragmentAbove`. Zero: never.

  /// The `spec` and the annotations that all this was read from.
  Json source;

  [[nodiscard]] std::string image() const { return repository + ":v" + version; }
  [[nodiscard]] Quantity storage() const;
  /// etcd's `--quota-backend-bytes`.
  [[nodiscard]] std::int64_t quota_bytes() const;
};

/// Reads a whole EtcdCluster. A failure names the field and the fix.
[[nodiscard]] Result<Spec> parse_spec(const Json& cluster);

/// The spec that the members run by: the last that the operator accepted, or else the object's.
[[nodiscard]] Result<Spec> spec_in_force(const Json& cluster);

/// Changes when members must be restarted to follow `spec`, and in no other case: not with the
/// release of Keelson. `trust` identifies the CAs that they are to trust.
[[nodiscard]] std::string pod_revision(const Spec& spec, const std::string& trust);

}  // namespace keelson::etcd
