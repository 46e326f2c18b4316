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
  static Json till() {
    return read_file(file("out/till.json")).and_then(Json::parse).value_or(Json());
  }

  static Json agent_status() {
    const Command ask =
        test::program("keelson", {"edge", "status", "-ojson", "--dir", file("edge")});
    return Json::parse(must(run_process(ask)).out).value_or(Json());
  }

  /// The ids of the running containers of that name, from the runtime itself.
  static std::string running(const std::string& container) {
    const auto ctr = [](std::vector<std::string> words) {
      words.insert(words.begin(),
                   {"-a", node_root() + "/run/containerd/containerd.sock", "-n", "k8s.io"});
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
    agent = must(
        Process::start({test::built_program("keelson"), {"edge", "agent", "--dir", file("edge")}},
                       file("agent.log")));
    must(cluster().restart(Component::kube_proxy));
    must(cluster().restart(Component::dns));
  }

  void TearDown() override {
    if (!HasFailure()) return;
    for (const char* name : {"agent.log", "kubelet.log", "kube-proxy.log", "coredns.log"}) {
      const std::string log = read_file(file(name)).value_or("");
      std::cerr << "--- " << name << '\n'
                << log.substr(log.size() - std::min<std::size_t>(log.size(), 6000));
    }
    if (hub) std::cerr << "--- hub\n" << hub->log();
    std::cerr << "--- till: " << till() << "\n--- agent: " << agent_status() << '\n';
  }

  std::optional<test::HubProcess> hub;
  std::optional<test::FaultProxy> link;
  std::optional<Process> agent;
};

TEST_F(EdgeNode, pods_return_from_a_power_cut_with_no_link_and_both_sides_agree_afterwards) {
  const sandbox::RealNode machine = must(cluster().real_node());
  must(machine.load({.name = "busybox:1", .programs = {"busybox"}}));
  must(machine.enter());
  hub.emplace();
  link.emplace("tcp://" + hub->address());
  join();
  boot();
  ASSERT_TRUE(in_time([] { return is_ready(node()); }));
  kubectl({"apply", "-f", "tests/edge/link/power_cut.yaml"});
  ASSERT_TRUE(in_time([] {
    return is_ready(pod("till")) && is_ready(pod("doomed")) && is_ready(pod("stock")) &&
           till().get("stock") == pod("stock")["status"]["podIP"];
  }));
  const Json before = till();
  EXPECT_EQ(before["env"], "3");
  EXPECT_EQ(before["file"], "3");
  EXPECT_EQ(before["secret"], "open-sesame-4711");
  // The kubelet checks the API server's call with a review that goes up the link.
  EXPECT_EQ(kubectl({"exec", "till", "--", "busybox", "cat", "/prices/bread"}), "3");

  // The link goes, and then the power.
  const std::string mounted_secret = node_root() + "/var/lib/kubelet/pods/" +
                                     std::string(pod("till")["metadata"]["uid"].string_or()) +
                                     "/volumes/kubernetes.io~secret/drawer/code";
  ASSERT_TRUE(std::filesystem::exists(mounted_secret));
  link->stall();
  agent.reset();
  must(cluster().cut_power());
  ASSERT_FALSE(std::filesystem::exists(mounted_secret));
  ASSERT_TRUE(std::filesystem::remove(file("out/till.json")));
  for (const auto& entry : std::filesystem::directory_iterator(file("edge"))) {
    const std::string bytes = must(read_file(entry.path()));
    for (const std::string_view secret :
         {before["secret"].string_or(), before["token"].string_or()}) {
      EXPECT_EQ(bytes.find(secret), bytes.npos) << entry.path();
      EXPECT_EQ(bytes.find(base64_encode(secret)), bytes.npos) << entry.path();
    }
  }
  kubectl({"patch", "configmap", "prices", "-p", R"({"data": {"bread": "4"}})"});
  kubectl({"delete", "pod", "doomed", "--force", "--grace-period=0"});

  // The power returns.
  boot();
  ASSERT_TRUE(in_time([] { return !till().get("stock").string_or().empty(); }));
  const Json offline = till();
  EXPECT_NE(offline["run"], before["run"]);
  EXPECT_NE(offline["stock"], before["stock"]) << "the Service had no new address to follow";
  for (const char* same : {"env", "file", "secret", "token"})
    EXPECT_EQ(offline[same], before[same]);
  ASSERT_TRUE(in_time([] { return !running("doomed").empty(); }));
  const std::string stock = running("stock");
  ASSERT_NE(stock, "");
  EXPECT_EQ(agent_status()["link"]["connected"], false);
  EXPECT_GT(agent_status()["backlog"]["statuses"].int_or(), 0);
  ASSERT_TRUE(in_time([] { return !is_ready(node()) && !is_ready(pod("stock")); }));

  // The link returns.
  link->cut();
  link->heal();
  ASSERT_TRUE(in_time([] { return till().get("file") == "4" && running("doomed").empty(); }));
  ASSERT_TRUE(
      in_time([] { return is_ready(node()) && is_ready(pod("stock")) && is_ready(pod("till")); }));
  ASSERT_TRUE(in_time([] {
    const Json status = agent_status();
    return status["link"]["inStep"] == true && status["pods"] == 2 &&
           status["backlog"] == Json::object({{"statuses", 0}, {"deletions", 0}, {"events", 0}});
  }));
  const Json status = pod("stock")["status"];
  EXPECT_EQ(status["podIP"], offline["stock"]);
  EXPECT_EQ(status["containerStatuses"][0]["containerID"], "containerd://" + stock);
  EXPECT_EQ(status["containerStatuses"][0]["restartCount"], 1);
  EXPECT_TRUE(in_time([&] { return till().get("stock") == offline["stock"]; }));
  EXPECT_EQ(running("stock"), stock);
  EXPECT_EQ(till().get("run"), offline["run"]);
  EXPECT_TRUE(pod("doomed").is_null());
  EXPECT_THAT(kubectl({"get", "events", "--field-selector=involvedObject.name=stock"}),
              testing::HasSubstr("SandboxChanged"));
  EXPECT_TRUE(in_time([] {
    return testing::Value(keelson_edge({"status", "--cluster"}),
                          testing::ContainsRegex("real-node +joined +up .* none"));
  }));
  kubectl({"delete", "pod", "till", "--timeout=100s"});
  EXPECT_EQ(running("till"), "");
}

}  // namespace
}  // namespace keelson::edge::power_cut_test
