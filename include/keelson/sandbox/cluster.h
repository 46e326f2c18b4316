#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/core/result.h>
#include <keelson/sandbox/audit.h>
#include <keelson/sandbox/nodes.h>
#include <keelson/sandbox/real_node.h>

namespace keelson::sandbox {

/// Who is who in the audit log. All but the kubelet and kube-proxy may do anything.
namespace users {
inline constexpr std::string_view admin = "admin";
inline constexpr std::string_view keelson = "keelson";
inline constexpr std::string_view nodes = "sandbox-nodes";
inline constexpr std::string_view controller_manager = "system:kube-controller-manager";
inline constexpr std::string_view scheduler = "system:kube-scheduler";
// Only with a real node.
inline constexpr std::string_view kubelet = "system:node:real-node";
inline constexpr std::string_view kube_proxy = "system:kube-proxy";
inline constexpr std::string_view dns = "coredns";
}  // namespace users

enum class Component {
  etcd,
  api_server,
  controller_manager,
  scheduler,
  // Only with a real node.
  containerd,
  kubelet,
  kube_proxy,
  dns,
};

/// `etcd`, `kube-apiserver`...
[[nodiscard]] std::string_view program_name(Component component);

/// By default, etcd and an API server alone.
struct ClusterOptions {
  /// For credentials, data and logs. It must be missing, empty, or left by an earlier cluster, and
  /// is removed at the end. Empty: a new temporary folder.
  std::string directory;
  bool keep_directory = false;

  /// Without it, or with a `--controllers` flag, pods need no service account. Without it
  /// nothing is garbage-collected either.
  bool controller_manager = false;
  bool scheduler = false;
  NodeOptions nodes;

  /// These come after the sandbox's own flags.
  std::vector<std::string> api_server_flags;
  std::vector<std::string> controller_manager_flags;
  std::vector<std::string> scheduler_flags;

  /// Adds a node that runs containers, which needs root. The API server then runs in that node's
  /// network, and so must the webhooks that it calls.
  bool real_node = false;
  std::vector<std::string> kubelet_flags;

  /// The whole control plane, and `node_count` simulated nodes.
  [[nodiscard]] static ClusterOptions complete(int node_count = 3);
  /// The whole control plane, and a real node alone.
  [[nodiscard]] static ClusterOptions with_real_node();
};

/// A real control plane that only this user on this machine can reach. Its processes end with this
/// object, and with our process however that ends. Data is never synced to disk. The const methods
/// are thread-safe, while no other method runs.
class Cluster {
 public:
  /// Returns once everything is ready. An error quotes the end of the failed component's log.
  [[nodiscard]] static Result<Cluster> start(const ClusterOptions& options = {},
                                             std::stop_token stop = {});

  Cluster(Cluster&&) noexcept;
  Cluster& operator=(Cluster&&) noexcept;
  ~Cluster();

  [[nodiscard]] const std::string& directory() const;
  /// `https://127.0.0.1:PORT`
  [[nodiscard]] const std::string& server() const;

  /// The path of the kubeconfig of one of `users`.
  [[nodiscard]] std::string kubeconfig(std::string_view user = users::admin) const;
  /// A new client for one of `users`, or for one that was added.
  [[nodiscard]] Result<Client> client(std::string_view user = users::admin) const;
  /// Writes a kubeconfig for a user who has only the rights that RBAC gives, and returns its path.
  [[nodiscard]] Result<std::string> add_user(std::string_view user,
                                             const std::vector<std::string>& groups = {}) const;

  /// Fails unless the options asked for one.
  [[nodiscard]] Result<RealNode> real_node() const;

  /// All writes but the API server's own. Narrow it with `from_now()`.
  [[nodiscard]] AuditLog audit_log() const;

  /// 0 unless it is running. For a part of the real node, it is that of its parent.
  [[nodiscard]] int pid(Component component) const;
  [[nodiscard]] std::string log_path(Component component) const;

  /// Fails if a component has ended by itself.
  [[nodiscard]] Result<> check() const;

  /// Ends a component at once, as a crash would.
  void kill(Component component);
  /// Ends the real node's programs and containers at once, and wipes what a machine keeps only in
  /// memory: mounted secrets and tokens, the runtime's state and the packet filter. `restart` each
  /// of its four components to boot it again. What you started inside it is yours to kill.
  [[nodiscard]] Result<> cut_power();
  /// Kills it if it runs, starts it with the same address and data, and waits until it is ready.
  /// This also starts a part of the control plane that the options left out. Containers outlive the
  /// kubelet and containerd, and a new kubelet reads `kubeconfig(users::kubelet)` afresh.
  [[nodiscard]] Result<> restart(Component component, std::stop_token stop = {});

 private:
  struct State;
  explicit Cluster(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::sandbox
