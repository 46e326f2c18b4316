#include <csignal>
#include <filesystem>
#include <fstream>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/background.h>
#include <keelson/sandbox/programs.h>

#include "support/cluster.h"
#include "support/root.h"

namespace keelson::sandbox {
namespace {

namespace fs = std::filesystem;
using test::eventually;
using test::must;
using testing::HasSubstr;
using Names = std::vector<std::string>;

std::string link_target(const fs::path& link) {
  std::error_code ended;
  return fs::read_symlink(link, ended);
}

/// All that a kubelet, kube-proxy, containerd or CNI would change if it could.
std::string state_of_the_host() {
  return must(run_process({"sh", {"-c", R"(
    cd /proc/sys
    grep -H . vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
      kernel/keys/root_max* net/ipv4/ip_forward net/ipv4/conf/all/route_localnet \
      net/netfilter/nf_conntrack_max
    ls -d /var/lib/kubelet /var/lib/cni /var/log/pods /var/log/containers /run/keelson \
      /opt/containerd /sys/fs/cgroup/*/kubepods /sys/fs/cgroup/kubepods /sys/class/net/*
    grep -E 'keelson|kubelet|containerd|cgroup|netns|resolv' /proc/mounts
    PATH=$PATH:/usr/sbin iptables --table nat --list-rules)"}}))
      .out;
}

class RealNodeCommands : public test::RootTest {
 protected:
  ~RealNodeCommands() override { EXPECT_TRUE(stop_background(folder)); }

  [[nodiscard]] Output run(const std::string& verb, Names arguments = {}) const {
    arguments.insert(arguments.begin(), {"sandbox", verb, "--dir", folder});
    return must(run_process({test::built_program("keelson"), std::move(arguments)},
                            {.timeout = std::chrono::minutes(4)}));
  }

  /// Also notes what the node is made of.
  void start_with_a_pod() {
    const Output up = run("up", {"--real-node"});
    ASSERT_THAT(up.err, HasSubstr("with a real node."));
    const Output load = run("load", {"nap:1", "sleep", "cat", "--file", "README.md:/etc/motd"});
    ASSERT_TRUE(load.status.ok()) << load.err;
    kubectl({"run", "nap", "--image=nap:1", "--", "infinity"});
    kubectl({"wait", "--timeout=100s", "--for=condition=Ready", "pod/nap"});

    status = background_status(folder);
    ASSERT_TRUE(status.real_node);
    const fs::path node = "/proc/" + std::to_string(status.real_node->pid());
    // While they are open, no other namespace can get their numbers.
    for (const char* kind : {"net", "mnt", "pid_for_children"}) {
      pinned.emplace_back(node / "ns" / kind);
      namespaces.push_back(link_target(node / "ns" / kind));
    }
    const std::string membership = must(read_file(node / "cgroup"));
    cgroup = membership.substr(membership.find("keelson-node-"), 21);
    ASSERT_THAT(remains(),
                testing::IsSupersetOf({HasSubstr("process kubelet"), HasSubstr("process sleep"),
                                       HasSubstr("process kube-apiserver"),
                                       HasSubstr("cgroup /sys/fs/cgroup")}));
  }

  std::string kubectl(Names arguments) const {
    arguments.insert(arguments.begin(), {"--", must(find_cluster_program("kubectl")),
                                         "--cache-dir=" + folder + "/kubectl-cache"});
    const Output output = run("exec", std::move(arguments));
    EXPECT_TRUE(output.status.ok()) << output.err;
    return output.out;
  }

  /// The node's cgroups, and the processes in them or in its namespaces. A namespace that has no
  /// process and no mount is gone, and so are the mounts and interfaces in it.
  [[nodiscard]] Names remains() const {
    Names found;
    for (const fs::path& process : fs::directory_iterator("/proc")) {
      if (!parse_int(process.filename().string())) continue;
      const auto is_ours = [&](const char* kind) {
        return std::ranges::count(namespaces, link_target(process / "ns" / kind)) != 0;
      };
      const bool alive = !link_target(process / "ns/mnt").empty();
      if (alive && (is_ours("net") || is_ours("mnt") || is_ours("pid") ||
                    read_file(process / "cgroup").value_or("").find(cgroup) != std::string::npos)) {
        found.push_back("process " + read_file(process / "comm").value_or(""));
      }
    }
    const Output cgroups = must(run_process({"find", {"/sys/fs/cgroup", "-name", cgroup}}));
    if (!cgroups.out.empty()) found.push_back("cgroup " + cgroups.out);
    return found;
  }

  // Its name needs quoting in a shell and in YAML.
  std::string folder = testing::TempDir() + "it's a node " + std::to_string(::getpid());
  std::string host_before = state_of_the_host();
  BackgroundStatus status;
  std::vector<std::ifstream> pinned;
  Names namespaces;
  std::string cgroup;
};

TEST_F(RealNodeCommands, it_changes_nothing_on_the_host_and_down_removes_all_it_made) {
  ASSERT_NO_FATAL_FAILURE(start_with_a_pod());
  EXPECT_EQ(kubectl({"exec", "nap", "--", "cat", "/etc/motd"}), must(read_file("README.md")));
  const Output echoed =
      run("exec", {"--", "sh", "-c", "echo \"$@\"; exit 7", "sh", "-o=a,b", "--help", "[c,d]"});
  EXPECT_EQ(echoed.out, "-o=a,b --help [c,d]\n");
  EXPECT_EQ(echoed.status.code, 7);
  EXPECT_EQ(state_of_the_host(), host_before);

  EXPECT_TRUE(run("down").status.ok());
  EXPECT_THAT(remains(), testing::IsEmpty());
  EXPECT_FALSE(fs::exists(folder));
  EXPECT_EQ(state_of_the_host(), host_before);
  EXPECT_THAT(run("exec", {"--", "true"}).err, HasSubstr("no sandbox with a real node"));
}

TEST_F(RealNodeCommands, killing_its_owner_removes_all_but_the_logs) {
  ASSERT_NO_FATAL_FAILURE(start_with_a_pod());
  ::kill(status.processes.front().pid, SIGKILL);
  EXPECT_TRUE(eventually([&] { return remains().empty(); })) << testing::PrintToString(remains());
  EXPECT_EQ(state_of_the_host(), host_before);
  EXPECT_TRUE(fs::exists(folder + "/kubelet.log"));
}

TEST(RealNodeWithoutRoot, is_refused_with_the_reason) {
  const bool root = ::geteuid() == 0;
  ASSERT_TRUE(!root || ::seteuid(65534) == 0);
  const auto started = Cluster::start(ClusterOptions::with_real_node());
  ASSERT_TRUE(!root || ::seteuid(0) == 0);
  ASSERT_TRUE(failed_with(started, Code::forbidden));
  EXPECT_THAT(started.error().text(), HasSubstr("a real node needs root"));
}

}  // namespace
}  // namespace keelson::sandbox
