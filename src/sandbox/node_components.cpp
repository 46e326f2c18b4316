#include "node_components.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/sandbox/programs.h>

#include "credentials.h"
#include "node_host.h"

namespace keelson::sandbox {
namespace {

constexpr std::string_view containerd_settings = R"(version = 2
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
disable_apparmor = true  # It would load a profile for the whole host.
sandbox_image = "{pause}"
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{plugins}"
conf_dir = "/run/keelson/real-node/cni"
[plugins."io.containerd.internal.v1.opt"]
path = "/run/opt"
)";

constexpr std::string_view network_settings = R"({
  "cniVersion": "0.4.0",
  "name": "pods",
  "plugins": [
    {"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true,
     "ipam": {"type": "host-local", "subnet": "10.88.0.0/16"}},
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
)";

// It must not evict pods or drop images over the host's use of memory and disk.
constexpr std::string_view kubelet_settings = R"(apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /run/keelson/ca.crt}}
tlsCertFile: /run/keelson/serving.crt
tlsPrivateKeyFile: /run/keelson/serving.key
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
clusterDNS: [10.88.0.1]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /run/volume-plugins
failSwapOn: false
oomScoreAdj: 0
enforceNodeAllocatable: []
evictionHard: {memory.available: 0%, nodefs.available: 0%, imagefs.available: 0%}
imageGCHighThresholdPercent: 100
)";

constexpr std::string_view dns_settings = R"(cluster.local:53 in-addr.arpa:53 {
  bind 10.88.0.1
  errors
  ready 127.0.0.1:8181
  kubernetes cluster.local in-addr.arpa {
    kubeconfig /run/keelson/coredns.kubeconfig
    pods insecure
  }
}
)";

constexpr std::string_view resolver_settings = R"(nameserver 10.88.0.1
search default.svc.cluster.local svc.cluster.local cluster.local
options ndots:5
)";

Failure missing_package(std::string_view what, std::string_view package) {
  return fail(Code::not_found,
              fmt::format("{} is missing. On Debian:\n  apt-get install {}", what, package));
}

Result<std::string> find_network_plugins() {
  for (std::string folder : {"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"}) {
    if (find_program(folder + "/bridge")) return folder;
  }
  return missing_package("the bridge plugin of CNI", "containernetworking-plugins");
}

}  // namespace

Result<std::vector<std::string>> find_node_programs() {
  std::vector<std::string> paths;
  paths.reserve(node_components.size());
  for (const Component component : node_components) {
    paths.push_back(KEELSON_TRY(find_cluster_program(program_name(component))));
  }
  for (const auto& [name, package] : {std::pair<std::string, const char*>{"ctr", "containerd"},
                                      {"runc", "runc"},
                                      {"iptables", "iptables"},
                                      {"ip", "iproute2"}}) {
    if (!find_program(name) && !find_program("/usr/sbin/" + name)) {
      return missing_package(name, package);
    }
  }
  return paths;
}

Result<> write_node_files(const Folder& folder, const net::Identity& authority,
                          const std::string& server) {
  std::error_code error;
  std::filesystem::create_directories(folder.file("real-node/cni"), error);
  if (error) return fail(Code::invalid, "can't make the node's folder: " + error.message());
  const std::string plugins = KEELSON_TRY(find_network_plugins());
  const std::string containerd = fmt::format(
      containerd_settings, fmt::arg("pause", pause_image().name), fmt::arg("plugins", plugins));
  const net::Identity caller = KEELSON_TRY(net::issue_certificate(
      authority,
      {.common_name = "kube-apiserver", .organizations = {"system:masters"}, .client = true}));
  const std::map<std::string, std::string_view> files{{"containerd.toml", containerd},
                                                      {"cni/pods.conflist", network_settings},
                                                      {"kubelet.yaml", kubelet_settings},
                                                      {"Corefile", dns_settings},
                                                      {"kubelet-client.crt", caller.certificate},
                                                      {"kubelet-client.key", caller.private_key}};
  for (const auto& [name, text] : files)
    KEELSON_TRY(write_file(folder.file("real-node/" + name), text));
  KEELSON_TRY(write_file(folder.file("real-node/resolv.conf"), resolver_settings, 0644));

  KEELSON_TRY(write_kubeconfig(folder, authority, server, users::kubelet, {"system:nodes"}));
  KEELSON_TRY(write_kubeconfig(folder, authority, server, users::kube_proxy, {}));
  KEELSON_TRY(write_kubeconfig(folder, authority, server, users::dns, {"system:masters"}));
  return {};
}

std::vector<std::string> node_command(Component component, const ClusterOptions& options) {
  const std::string folder(folder_on_node);
  const std::string program(program_name(component));
  const std::string name = fmt::format("--hostname-override={}", RealNode::name);
  switch (component) {
    case Component::containerd:
      return {program, "--config=" + folder + "/real-node/containerd.toml"};
    case Component::kubelet: {
      std::vector<std::string> words{program, name,
                                     "--config=" + folder + "/real-node/kubelet.yaml",
                                     "--kubeconfig=" + kubeconfig_path(folder, users::kubelet),
                                     fmt::format("--node-ip={}", RealNode::address)};
      words.insert(words.end(), options.kubelet_flags.begin(), options.kubelet_flags.end());
      return words;
    }
    case Component::kube_proxy:
      return {program, name, "--kubeconfig=" + kubeconfig_path(folder, users::kube_proxy),
              fmt::format("--bind-address={}", RealNode::address), "--proxy-mode=iptables",
              "--cluster-cidr=10.88.0.0/16", "--oom-score-adj=0",
              // Zero leaves these alone. The size of the table is the whole host's.
              "--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0",
              "--conntrack-tcp-timeout-close-wait=0"};
    default:
      return {program, "-conf=" + folder + "/real-node/Corefile"};
  }
}

bool node_component_ready(Component component, const RealNode& node, const std::stop_token& stop) {
  if (component == Component::containerd) {
    // Asked too early, ctr would wait a second before it tried again.
    std::error_code ignored;
    return std::filesystem::exists(containerd_socket(node.pid()), ignored) &&
           output_of(ctr_command(node.pid(), {"version"}), stop).has_value();
  }
  const std::map<Component, std::string> urls{
      {Component::kubelet, "http://127.0.0.1:10248/healthz"},
      {Component::kube_proxy, "http://127.0.0.1:10256/healthz"},
      {Component::dns, "http://127.0.0.1:8181/ready"}};
  const auto probe = [&]() -> Result<> {
    const auto client = KEELSON_TRY(net::HttpClient::create({}));
    const net::Response response = KEELSON_TRY(client.send(
        {.url = urls.at(component), .deadline = Clock::system().after(std::chrono::seconds(10))},
        stop));
    if (response.status != 200) return fail(Code::unavailable, "not ready");
    return {};
  };
  return node.run(probe).has_value();
}

bool real_node_takes_pods(const Client& client, const std::stop_token& stop) {
  const Json node = client.api({"", "v1", "Node", "nodes", false})
                        .get(RealNode::name, {}, stop)
                        .and_then(&Object::json)
                        .value_or(Json());
  const auto is_ready = [](const Json& condition) {
    return condition["type"] == "Ready" && condition["status"] == "True";
  };
  const auto is_unready = [](const Json& taint) {
    return taint["key"] == "node.kubernetes.io/not-ready";
  };
  return std::ranges::any_of(node["status"]["conditions"].items(), is_ready) &&
         std::ranges::none_of(node["spec"]["taints"].items(), is_unready);
}

Image pause_image() {
  return {.name = "sandbox.keelson.dev/pause:1", .programs = {"sleep"}, .arguments = {"infinity"}};
}

}  // namespace keelson::sandbox
