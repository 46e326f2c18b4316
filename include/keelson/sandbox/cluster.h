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

namespace keelson::sandbox {

/// Who is who in the audit log. All of them may do anything.
namespace users {
inline constexpr std::string_view admin = "admin";
inline constexpr std::string_view keelson = "keelson";
inline constexpr std::string_view nodes = "sandbox-nodes";
inline constexpr std::string_view controller_manager = "system:kube-controller-manager";
inline constexpr std::string_view scheduler = "system:kube-scheduler";
}  // namespace users

enum class Component { etcd, api_server, controller_manager, scheduler };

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

  /// Every component, and `node_count` simulated nodes.
  [[nodiscard]] static ClusterOptions complete(int node_count = 3);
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

  /// All writes but the API server's own. Narrow it with `from_now()`.
  [[nodiscard]] AuditLog audit_log() const;

  /// 0 unless it is running.
  [[nodiscard]] int pid(Component component) const;
  [[nodiscard]] std::string log_path(Component component) const;

  /// Fails if a component has ended by itself.
  [[nodiscard]] Result<> check() const;

  /// Ends a component at once, as a crash would.
  void kill(Component component);
  /// Kills it if it runs, starts it with the same address and data, and waits until it is ready.
  /// This also starts one that the options left out.
  [[nodiscard]] Result<> restart(Component component, std::stop_token stop = {});

 private:
  struct State;
  explicit Cluster(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::sandbox
