// A stock kubelet, containerd, kube-proxy and CoreDNS, whose only API server is the agent.

#include <filesystem>
#include <iostream>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "edge/hub/hub_process.h"
#include "support/cluster.h"
#include "support/fault_proxy.h"
#include "support/root.h"

namespace keelson::edge::power_cut_test {
namespace {

using namespace std::chrono_literals;
using sandbox::Component;
using test::cluster;
using test::must;

const bool configured = test::use_cluster([] {
  auto options = sandbox::ClusterOptions::with_real_node();
  // So that a short outage has the effects of a long one, and volumes follow within seconds.
  options.controller_manager_flags = {"--node-monitor-grace-period=25s"};
  options.kubelet_flags = {"--sync-frequency=3s"};
  return options;
}());

testing::AssertionResult in_time(const std::function<bool()>& condition) {
  return test::eventually(
      [&] {
        if (condition()) return true;
        std::this_thread::sleep_for(300ms);  // Most conditions here start a program.
        return false;
      },
      120s);
}

class EdgeNode : public test::RootTest {
 protected:
  static std::string succeed(const Output& output) {
    if (!output.status.ok()) throw std::runtime_error(output.err);
    return output.out;
  }

  static std::string keelson_edge(std::vector<std::string> words) {
    words.insert(words.begin(), "edge");
    return succeed(must(run_process(test::program("keelson", std::move(words)))));
  }

  static std::string kubectl(std::vector<std::string> words) {
    return succeed(test::kubectl(std::move(words)));
  }

  /// Null if there is none.
  static Json in_cluster(const std::string& path) {
    const auto response = test::client().request({.path = path});
    return response ? must(Json::parse(response->body)) : Json();
  }

  static Json pod(const std::string& name) {
    return in_cluster("/api/v1/namespaces/default/pods/" + name);
  }

  static bool is_ready(const Json& object) {
    return std::ranges::any_of(object["status"]["conditions"].items(), [](const Json& condition) {
      return condition["type"] == "Ready" && condition["status"] == "True";
    });
  }

  static Json node() { return in_cluster("/api/v1/nodes/real-node"); }
  static std::string file(const std::string& name) { return cluster().directory() + "/" + name; }

  static std::string node_root() {
    return "/proc/" + std::to_string(must(cluster().real_node()).pid()) + "/root";
  }

  /// What the pod `till` last saw.
  static Json till() { return read_file(file("out/till.json")).and_then(Json::parse).value_or(Json()); }

  static Json agent_status() {
    const Command ask = test::program("keelson", {"edge", "status", "-ojson", "--dir", file("edge")});
    return Json::parse(must(run_process(ask)).out).value_or(Json());
  }

  /// The ids of the running containers of that name, from the runtime itself.
  static std::string running(const std::string& container) {
    const auto ctr = [](std::vector<std::string> words) {
      words.insert(words.begin(), {"-a", node_root() + "/run/containerd/containerd.sock", "-n", "k8s.io"});
      return succeed(must(run_process({"ctr", std::move(words)})));
    };
    const std::string tasks = ctr({"tasks", "list", "-q"});
    const std::string named =
        ctr({"containers", "list", "-q", "labels.\"io.kubernetes.container.name\"==" + container});
    std::string ids;
    for (const std::string_view id : split(trim(named), '\n')) {
      if (tasks.find(id) != tasks.npos) ids += id;
    }
    return ids;
  }

  /// Turns the sandbox's node into one that the cluster has never seen, and that has only `link`.
  void join() {
    must(cluster().cut_power());
    kubectl({"delete", "node", "real-node"});
    keelson_edge({"join", keelson_edge({"enrol", "real-node"}), "--hub", link->url().substr(6),
                  "--cluster-network", "--dir", file("edge"), "--key-file", file("store.key")});
    for (const auto& [user, name] : {std::pair{sandbox::users::kubelet, "kubelet"},
                                     {sandbox::users::kube_proxy, "kube-proxy"},
                                     {sandbox::users::dns, "dns"}}) {
      const std::string written = must(read_file(file("edge/") + name + ".kubeconfig"));
      must(write_file(cluster().kubeconfig(user), written));
    }
  }

  /// The kubelet comes up before the agent, as it may on a real machine.
  void boot() {
    must(cluster().restart(Component::containerd));
    must(cluster().restart(Component::kubelet));
    agent = must(Process::start(
        {test::built_program("keelson"), {"edge", "agent", "--dir", file("edge")}}, file("agent.log")));
    must(cluster().restart(Component::kube_proxy));
    must(cluster().restart(Component::dns));
  }

  void TearDown() override {
