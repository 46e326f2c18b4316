#include "components.h"

#include <algorithm>
#include <random>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/sandbox/programs.h>

#include "credentials.h"

namespace keelson::sandbox {
namespace {

using Flags = std::vector<std::string>;

void append_flags(Flags& flags, const Flags& more) {
  flags.insert(flags.end(), more.begin(), more.end());
}

// Paths are relative to the folder, where each component runs.

Flags etcd_flags() {
  const std::string clients = "unix://" + std::string(etcd_socket);
  const std::string peers = "unix://etcd-peer:0";
  return {"--name=sandbox", "--data-dir=etcd-data", "--listen-client-urls=" + clients,
          "--advertise-client-urls=" + clients, "--listen-peer-urls=" + peers,
          "--initial-advertise-peer-urls=" + peers, "--initial-cluster=sandbox=" + peers,
          "--unsafe-no-fsync", "--quota-backend-bytes=8589934592", "--snapshot-count=10000",
          // A lone member still waits out an election.
          "--heartbeat-interval=40", "--election-timeout=200", "--logger=zap", "--log-level=error"};
}

Flags serving_flags(int port) {
  return {"--bind-address=127.0.0.1", "--secure-port=" + std::to_string(port),
          "--tls-cert-file=serving.crt", "--tls-private-key-file=serving.key",
          "--permit-address-sharing"};
}

Flags api_server_flags(int port, const ClusterOptions& options) {
  Flags flags = serving_flags(port);
  append_flags(
      flags,
      {"--etcd-servers=unix://" + std::string(etcd_socket), "--client-ca-file=ca.crt",
       "--authorization-mode=Node,RBAC", "--service-account-issuer=https://kubernetes.default.svc",
       "--service-account-key-file=tokens.pub", "--service-account-signing-key-file=tokens.key",
       "--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged",
       "--audit-policy-file=audit-policy.yaml", "--audit-log-path=audit.log",
       // In megabytes. A rotation would lose the readers their place.
       "--audit-log-maxsize=100000"});
  if (options.real_node) {
    // These are all the addresses of the node's private network, and none of the host's.
    append_flags(
        flags,
        {"--bind-address=0.0.0.0", "--advertise-address=" + std::string(RealNode::address),
         "--enable-admission-plugins=NodeRestriction",
         "--kubelet-preferred-address-types=InternalIP", "--kubelet-certificate-authority=ca.crt",
         "--kubelet-client-certificate=real-node/kubelet-client.crt",
         "--kubelet-client-key=real-node/kubelet-client.key"});
  } else {
    append_flags(flags, {"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
                         // No simulated node has one, so `kubectl logs` dials nothing.
                         "--kubelet-preferred-address-types=ExternalDNS"});
  }
  // Simulated nodes are ready from the start, so a taint on new ones would only hold up pods.
  flags.emplace_back("--disable-admission-plugins=TaintNodesByCondition");
  if (!has_all_controllers(options)) flags.back() += ",ServiceAccount";
  append_flags(flags, options.api_server_flags);
  return flags;
}

Flags controller_flags(int port, const Folder& folder, std::string_view user) {
  Flags flags = serving_flags(port);
  append_flags(flags, {"--kubeconfig=" + kubeconfig_path(folder.path(), user),
                       "--leader-elect=false", "--kube-api-qps=5000", "--kube-api-burst=10000"});
  return flags;
}

}  // namespace

std::string_view program_name(Component component) {
  constexpr std::array<std::string_view, all_components.size()> names{
      "etcd",           "kube-apiserver", "kube-controller-manager",
      "kube-scheduler", "containerd",     "kubelet",
      "kube-proxy",     "coredns"};
  return names.at(static_cast<std::size_t>(component));
}

bool has_all_controllers(const ClusterOptions& options) {
  return options.controller_manager &&
         std::ranges::none_of(options.controller_manager_flags,
                              [](const auto& flag) { return flag.starts_with("--controllers"); });
}

Result<> write_audit_policy(const Folder& folder) {
  return write_file(folder.file("audit-policy.yaml"), R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: None
  users: [system:apiserver]
- level: Metadata
  verbs: [create, update, patch, delete, deletecollection]
)");
}

Result<int> find_free_port() {
  std::random_device random;
  for (int tries = 0; tries < 100; ++tries) {
    const int port = std::uniform_int_distribution(12000, 29999)(random);
    const sockaddr_in address{.sin_family = AF_INET,
                              .sin_port = htons(static_cast<std::uint16_t>(port)),
                              .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int probe = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0) break;
    const int bound = ::bind(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address);
    ::close(probe);
    if (bound == 0) return port;
  }
  return fail(Code::unavailable, "no port from 12000 to 29999 can be bound on 127.0.0.1");
}

Result<Command> component_command(Component component, int port, const Folder& folder,
                                  const ClusterOptions& options) {
  // The user's ETCD_* and proxy variables are meant for something else.
  Command command{.program = KEELSON_TRY(find_cluster_program(program_name(component))),
                  .inherit_environment = false,
                  .directory = folder.path()};
  Flags& flags = command.arguments;
  switch (component) {
    case Component::etcd:
      flags = etcd_flags();
#ifdef __aarch64__
      command.environment["ETCD_UNSUPPORTED_ARCH"] = "arm64";
#endif
      break;
    case Component::api_server:
      flags = api_server_flags(port, options);
      break;
    case Component::controller_manager:
      flags = controller_flags(port, folder, users::controller_manager);
      append_flags(flags, {"--service-account-private-key-file=tokens.key", "--root-ca-file=ca.crt",
                           "--flex-volume-plugin-dir=volume-plugins"});
      append_flags(flags, options.controller_manager_flags);
      break;
    case Component::scheduler:
      flags = controller_flags(port, folder, users::scheduler);
      append_flags(flags, options.scheduler_flags);
      break;
    default:
      return fail(Code::invalid, command.program + " runs only on a real node");
  }
  // Trade memory for CPU. The controller manager keeps Go's defaults: benchmarks compare with it.
  if (component != Component::controller_manager) {
    command.environment.insert({{"GOGC", "300"}, {"GOMEMLIMIT", "4GiB"}});
  }
  return command;
}

}  // namespace keelson::sandbox
