#include <filesystem>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/sandbox/programs.h>

#include "support/cluster.h"
#include "support/root.h"

namespace keelson::sandbox {
namespace {

using test::cluster;
using test::eventually;
using test::must;
using testing::HasSubstr;

const bool with_real_node = test::use_cluster(ClusterOptions::with_real_node());

class OnRealNode : public test::RootTest {
 protected:
  static RealNode node() { return must(cluster().real_node()); }

  static std::string kubectl(std::vector<std::string> arguments, std::string input = {}) {
    const Output output = test::kubectl(std::move(arguments), std::move(input));
    EXPECT_TRUE(output.status.ok()) << output.err;
    return output.out;
  }

  static void wait_until_ready(const std::string& pod) {
    kubectl({"wait", "--timeout=100s", "--for=condition=Ready", "pod/" + pod});
  }

  /// A pod and a Service of that name, which answer with that name.
  static void serve(const std::string& name) {
    const std::string page = cluster().directory() + "/page";
    must(write_file(page, name));
    must(node().load({.name = name + ":1",
                      .programs = {"busybox"},
                      .arguments = {"httpd", "-f", "-h", "/www"},
                      .files = {{"/www/index.html", page}}}));
    kubectl({"run", name, "--image=" + name + ":1", "--port=80", "--expose"});
    wait_until_ready(name);
  }

  static std::string fetch_inside(const std::string& url) {
    Output output;
    must(node().run([&]() -> Result<> {
      output = KEELSON_TRY(run_process({"curl", {"-s", "--noproxy", "*", "-m", "2", url}}));
      return {};
    }));
    return output.out;
  }
};

TEST_F(OnRealNode, a_service_answers_by_name_to_a_process_inside_and_to_its_own_pod) {
  const std::string resolver = read_file("/etc/resolv.conf").value_or("");
  serve("web");
  ASSERT_TRUE(eventually([] { return fetch_inside("http://web") == "web"; }));
  EXPECT_EQ(kubectl({"exec", "web", "--", "busybox", "wget", "-qO-", "http://web"}), "web");
  EXPECT_EQ(read_file("/etc/resolv.conf").value_or(""), resolver);
}

TEST_F(OnRealNode, a_pod_reaches_the_api_server_as_its_service_account_and_its_log_can_be_read) {
  must(node().load({.name = "kubectl:1", .programs = {must(find_cluster_program("kubectl"))}}));
  kubectl({"run", "who", "--image=kubectl:1", "--restart=OnFailure", "--", "auth", "whoami"});
  kubectl({"wait", "--timeout=100s", "--for=jsonpath={.status.phase}=Succeeded", "pod/who"});
  EXPECT_THAT(kubectl({"logs", "who"}), HasSubstr("system:serviceaccount:default:default"));
}

TEST_F(OnRealNode, a_claim_keeps_what_an_unprivileged_pod_wrote_for_the_next_pod) {
  must(node().load({.name = "shell:1", .programs = {"sh", "cat"}}));
  kubectl({"create", "-f-"}, R"(---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}})");
  for (const char* expected : {"run\n", "run\nrun\n"}) {
    kubectl({"create", "-f-"}, R"(---
{apiVersion: v1, kind: Pod, metadata: {name: writer}, spec: {
  restartPolicy: Never, securityContext: {runAsUser: 1000},
  volumes: [{name: disk, persistentVolumeClaim: {claimName: disk}}],
  containers: [{name: main, image: "shell:1", volumeMounts: [{name: disk, mountPath: /disk}],
                args: [-c, "echo run >>/disk/runs; cat /disk/runs"]}]}})");
    kubectl({"wait", "--timeout=100s", "--for=jsonpath={.status.phase}=Succeeded", "pod/writer"});
    EXPECT_EQ(kubectl({"logs", "writer"}), expected);
    kubectl({"delete", "pod/writer"});
  }
}

TEST_F(OnRealNode, containers_outlive_the_kubelet_and_containerd) {
  serve("steady");
  cluster().kill(Component::kubelet);
  cluster().kill(Component::containerd);
  EXPECT_TRUE(eventually([] { return fetch_inside("http://steady") == "steady"; }));
  must(cluster().restart(Component::containerd));
  must(cluster().restart(Component::kubelet));
  serve("later");
  EXPECT_EQ(kubectl({"get", "pod/steady", "-o=jsonpath={..restartCount}"}), "0");
}

TEST_F(OnRealNode, the_hosts_kernel_settings_are_read_only_to_it) {
  const std::string root = "/proc/" + std::to_string(node().pid()) + "/root";
  for (const char* setting : {"/proc/sys/vm/swappiness", "/sys/kernel/mm/ksm"}) {
    if (!std::filesystem::exists(setting)) continue;
    EXPECT_NE(::access((root + setting).c_str(), W_OK), 0) << setting;
    EXPECT_EQ(errno, EROFS) << setting;
  }
}

TEST_F(OnRealNode, a_faulty_image_is_refused_with_the_cause) {
  const auto complaint = [](const Image& image) {
    const Result<> loaded = node().load(image);
    return loaded ? "" : loaded.error().text();
  };
  EXPECT_THAT(complaint({.name = "a b", .programs = {"sh"}}), HasSubstr("no image name"));
  EXPECT_THAT(complaint({.name = "a:1"}), HasSubstr("needs a program"));
  EXPECT_THAT(complaint({.name = "a:1", .programs = {"no-such"}}), HasSubstr("not on PATH"));
  EXPECT_THAT(complaint({.name = "a:1", .programs = {"sh"}, .files = {{"x", "/bin/sh"}}}),
              HasSubstr("must start with /"));
  EXPECT_THAT(complaint({.name = "a:1", .programs = {"sh"}, .files = {{"/x", "/no/such"}}}),
              HasSubstr("can't copy \"/no/such\""));
}

}  // namespace
}  // namespace keelson::sandbox
