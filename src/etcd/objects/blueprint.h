#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>
#include <keelson/etcd/kinds.h>

namespace keelson::etcd::objects {

using etcd::clusters;

inline constexpr int peer_port = 2380;
inline constexpr std::string_view container_name = "etcd";
inline constexpr std::string_view data_path = "/var/lib/etcd";
/// On every object of a cluster. Its value is the cluster's name.
inline constexpr std::string_view cluster_label = "etcdcluster.etcd.tkestack.io/cluster-name";
/// On member pods, and on no other. `true` puts one behind the client Service.
inline constexpr std::string_view voting_label = "etcdcluster.etcd.tkestack.io/voting-member";

/// One of a cluster's three certificates.
struct Leaf {
  std::string role;    ///< `server`, `peer` or `client`
  std::string secret;  ///< Empty if the cluster has none.
  bool generated = false;

  explicit operator bool() const { return !secret.empty(); }
  /// Keys of the Secret, beside `authority_key`.
  [[nodiscard]] std::string certificate_key() const { return role + ".pem"; }
  [[nodiscard]] std::string private_key_key() const { return role + "-key.pem"; }
};
inline constexpr std::string_view authority_key = "ca.pem";

struct Tls {
  Leaf server{"server"};
  Leaf peer{"peer"};
  Leaf client{"client"};
  std::string authority_secret;  ///< Empty unless a leaf is generated.
  bool authority_generated = false;
  std::vector<std::string> extra_hosts;  ///< The server's, with its load balancer's addresses.
  std::optional<Duration> leaf_lifetime;
  std::optional<Duration> authority_lifetime;
  std::optional<Duration> overlap;
  std::string rotation_request;  ///< Each new value asks for a new authority.

  /// What the operator and its Jobs present. etcd wants a certificate of every TLS client, so
  /// without a client's it is the server's own.
  [[nodiscard]] const Leaf& caller() const { return client ? client : server; }
};

/// What an EtcdCluster says about its objects, checked and with the defaults filled in. Its size
/// and its policies are not here: they are the planner's.
struct Blueprint {
  std::string name;
  std::string ns;
  std::string uid;
  std::string domain = "cluster.local";
  std::string repository;
  std::string version;  ///< Without a `v`. Change it in a copy to build a pod of another.
  int client_port = 2379;
  std::string init_image;  ///< Empty: no init container.
  bool load_balancer = false;
  Json service_annotations;
  Json pod_template;                         ///< `spec.template`
  std::map<std::string, std::string> flags;  ///< `extraArgs`, without the dashes.
  Json claim_spec;                           ///< Never null: every member has a volume.
  Tls tls;
  std::string credential_ns;
  std::string credential_secret;  ///< Empty if there is none. Its keys: `username`, `password`.

  [[nodiscard]] std::string image() const { return repository + ":v" + version; }
  [[nodiscard]] std::string service() const { return name + "-etcd"; }
  [[nodiscard]] std::string headless_service() const { return name + "-etcd-headless"; }
  /// The name of the member and of its pod.
  [[nodiscard]] std::string member(int ordinal) const;
  [[nodiscard]] std::string claim(int ordinal) const { return "etcd-data-" + member(ordinal); }
  [[nodiscard]] std::string service_host() const;
  [[nodiscard]] std::string headless_host() const;
  [[nodiscard]] std::string member_host(int ordinal) const;
  [[nodiscard]] std::string service_url() const;
  [[nodiscard]] std::string client_url(int ordinal) const;
  [[nodiscard]] std::string peer_url(int ordinal) const;
  /// Of a member's name, a claim's name or a peer URL of either scheme.
  [[nodiscard]] std::optional<int> ordinal_of(std::string_view text) const;
  /// An entry of `ownerReferences` that makes the cluster the controller.
  [[nodiscard]] Json owner() const;
};

/// Fails with `Code::invalid`, and names the field and the fix.
[[nodiscard]] Result<Blueprint> read_blueprint(const Json& cluster);

/// Never fails: it takes the default for whatever is invalid. That is enough to find and to observe
/// a cluster whose spec has gone bad. Build nothing from it.
[[nodiscard]] Blueprint read_blueprint_leniently(const Json& cluster);

}  // namespace keelson::etcd::objects
