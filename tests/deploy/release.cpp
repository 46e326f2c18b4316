#include "deploy/release.h"

#include <algorithm>
#include <array>
#include <iostream>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/programs.h>

#include "support/cluster.h"
#include "sync/store/postgres_server.h"

namespace keelson::test::deploy {
namespace {

using namespace std::chrono_literals;

// Some distributions turn the second plugin on, and owner references then take rights.
const bool with_strict_node = [] {
  auto options = sandbox::ClusterOptions::with_real_node();
  options.api_server_flags = {
      "--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement"};
  return use_cluster(options);
}();

struct Surroundings {
  std::string database;
  std::optional<Process> relay;
  bool installed = false;
};

Surroundings& surroundings() {
  static Surroundings all;
  return all;
}

std::string run(const Command& command) {
  return succeeded(must(run_process(command, {.timeout = 5min})));
}

std::string user_of(const std::string& account) {
  const std::string ns = account == "edge-hub" ? "keelson-edge" : "keelson";
  return "system:serviceaccount:" + ns + ":keelson-" + account;
}

// Gives the version of etcd.
std::string load_images(const sandbox::RealNode& node) {
  const std::string archive = cluster().directory() + "/keelson-image.tar";
  run({"scripts/image", {"--program", built_program("keelson"), "--output", archive}});
  run({"ctr",
       {"--address=/proc/" + std::to_string(node.pid()) + "/root/run/containerd/containerd.sock",
        "--namespace=k8s.io", "images", "import", archive}});
  must(node.load({.name = "shard:1", .programs = {built_program("shard-server")}}));
  const std::string etcd = must(sandbox::find_cluster_program("etcd"));
  const std::string printed = run({etcd, {"--version"}});
  std::string version(split(split(printed, '\n').at(0), ' ').back());
  must(node.load({.name = "example.com/etcd:v" + version, .programs = {etcd, etcd + "ctl"}}));
  return version;
}

// The server has only a Unix socket, which no restricted pod can mount.
void expose_database() {
  const std::string& url = surroundings().database = PostgresServer::shared().url();
  const std::string config = cluster().directory() + "/haproxy.cfg";
  must(write_file(config, "listen database\n  bind :5432\n  server only " +
                              url.substr(url.find("host=") + 5) + "/.s.PGSQL.5432\n"));
  surroundings().relay = must(Process::start({"haproxy", {"-db", "-n", "200", "-f", config}}));
}

}  // namespace

void Release::SetUp() {
  RootTest::SetUp();
  if (IsSkipped() || HasFailure() || surroundings().installed) return;
  if (surroundings().relay) return upgrade("{}");

  const sandbox::RealNode node = must(cluster().real_node());
  must(node.enter());
  const std::string etcd_version = load_images(node);
  expose_database();
  for (const char* name : {"keelson", "shop"}) kube({"create", "namespace", name});
  kube({"label", "namespace", "keelson", "pod-security.kubernetes.io/enforce=restricted"});
  kube({"-n=keelson", "create", "secret", "generic", "keelson-sync", "--from-file=url=/dev/stdin"},
       std::string("postgres://keelson:") + password + "@" +
           std::string(sandbox::RealNode::address) + "/" +
           PostgresServer::psql(surroundings().database, "SELECT current_database()") + "\n");
  upgrade("{}");
  std::string workloads = must(read_file("tests/deploy/workloads.yaml"));
  workloads.replace(workloads.find("VERSION"), 7, etcd_version);
  kube({"-n=shop", "apply", "-f-"}, workloads);
}

void Release::TearDown() {
  if (!HasFailure() || !surroundings().relay) return;
  std::cout << kubectl({"get", "pods,keelson,events", "-A"}).out;
  for (const char* ns : {"keelson", "keelson-edge"}) {
    std::cout
        << kubectl({"logs", "-n", ns, "-lapp.kubernetes.io/name", "--prefix", "--tail=30"}).out;
  }
}

void Release::upgrade(const std::string& values) {
  succeeded(helm({"upgrade", "--install", "keelson", "deploy", "--wait", "-f-",
                  "--set=image.repository=keelson,sync.enabled=true,sync.cluster=default",
                  "--set=hub.enabled=true"},
                 values, cluster().kubeconfig()));
  surroundings().installed = true;
  await_pods();
}

void Release::uninstall() {
  surroundings().installed = false;
  succeeded(helm({"uninstall", "keelson"}, {}, cluster().kubeconfig()));
  ASSERT_TRUE(eventually([] { return own_pods().empty(); }, 3min));
}

void Release::await_pods() {
  const auto is_ready = [](const Json& pod) {
    return pod["status"]["containerStatuses"][0]["ready"] == true &&
           !pod["metadata"].contains("deletionTimestamp");
  };
  const auto are_all_ready = [&] {
    const Json::Items pods = own_pods();
    return pods.size() == 8 && std::ranges::all_of(pods, is_ready);
  };
  if (!eventually(are_all_ready, 4min)) throw std::runtime_error("the pods didn't become ready");
}

std::string Release::kube(Words arguments, std::string input) {
  return succeeded(kubectl(std::move(arguments), std::move(input)));
}

std::string Release::keelson(Words arguments) {
  return run(program("keelson", std::move(arguments), sandbox::users::admin));
}

Json::Items Release::own_pods() {
  const List<> listed = must(client()
                                 .with_json()
                                 .api({"", "v1", "Pod", "pods"})
                                 .list({.label_selector = "app.kubernetes.io/name=keelson"}));
  Json::Items pods;
  for (const Object& pod : listed.items) pods.push_back(must(pod.json()));
  return pods;
}

void Release::roll(const std::string& account) {
  const Words await{"rollout", "status", "shardgroup/search", "-n", "shop", "--timeout=3m"};
  keelson(await);
  const sandbox::AuditLog log = cluster().audit_log().from_now();
  // A signature goes to the pods themselves, so the controller must reach them too.
  const std::string signature = "model-" + random_suffix();
  Json patch;
  for (const char* shard : {"a", "b"}) {
    Json& spec = patch["spec"]["shardTemplates"][shard]["shardSpec"];
    spec["signature"] = signature;
    spec["template"]["metadata"]["labels"]["release"] = signature;
  }
  kube({"-n=shop", "patch", "shardgroup/search", "--type=merge", "-p", patch.dump()});
  keelson(await);
  EXPECT_TRUE(eventually([&] {
    return std::ranges::count(kube({"-n=shop", "get", "pods", "-oname", "-lrelease=" + signature}),
                              '\n') == 4;
  }));
  EXPECT_TRUE(eventually([&] {
    return must(log.count({.user = user_of(account), .resource = "pods"})) >= 4;
  })) << account;
}

void Release::await_restored_etcd() {
  const auto has_phase = [](const std::string& path, const char* phase) {
    const auto answer = client().with_json().request({.path = path});
    return answer && must(Json::parse(answer->body)).get("status")["phase"] == phase;
  };
  const auto is_restored = [&] {
    return has_phase("/apis/keelson.dev/v1alpha1/namespaces/shop/etcdrestores/first",
                     "Succeeded") &&
           has_phase("/api/v1/namespaces/shop/pods/store-etcd-0", "Running") &&
           has_phase("/apis/etcd.tkestack.io/v1alpha1/namespaces/shop/etcdclusters/store",
                     "Running");
  };
  if (!eventually(is_restored, 5min)) throw std::runtime_error("etcd wasn't restored");
}

void Release::expect_mirroring() {
  const std::string name = "mirrored-" + random_suffix();
  kube({"-n=shop", "create", "configmap", name});
  EXPECT_TRUE(eventually([&] {
    return PostgresServer::psql(surroundings().database,
                                "SELECT count(*) FROM objects WHERE name = '" + name + "'") == "1";
  }));
}

void Release::expect_clean_logs() {
  for (const Json& pod : own_pods()) {
    const Json& metadata = pod["metadata"];
    const std::string log = kube({"logs", "-n", std::string(metadata["namespace"].string_or()),
                                  std::string(metadata["name"].string_or())});
    EXPECT_THAT(log, testing::HasSubstr("serving")) << id_of(pod);
    for (const std::string_view line : split(log, '\n')) {
      // That is about a node's own rights, which the authoriser learns of in its own time.
      if (line.find("node=") != std::string_view::npos) continue;
      EXPECT_THAT(to_lower(line), testing::Not(testing::HasSubstr("forbidden"))) << id_of(pod);
    }
    EXPECT_THAT(log + pod.dump(), testing::Not(testing::HasSubstr(password))) << id_of(pod);
  }
}

void Release::expect_doctors_approval(const std::string& component, const std::string& account,
                                      Words flags) {
  flags.insert(flags.begin(), {"doctor", "--components", component, "--as", user_of(account),
                               "--lease=keelson/keelson-" + account});
  // Its exit status also depends on whether a leader has been elected yet.
  const Output found = must(run_process(program("keelson", flags, sandbox::users::admin)));
  EXPECT_THAT(found.out + found.err, testing::ContainsRegex("ok +permissions +" + component));
}

bool Release::may(const std::string& account, const std::string& request) {
  const auto words = split(request, ' ');
  Json review;
  review["spec"]["user"] = user_of(account);
  const std::array fields{"verb", "group", "resource", "namespace", "name"};
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] != "-") review["spec"]["resourceAttributes"][fields.at(i)] = words[i];
  }
  const auto reviews = client().with_json().api(
      {"authorization.k8s.io", "v1", "SubjectAccessReview", "subjectaccessreviews", false});
  return must(must(reviews.create(review)).json())["status"]["allowed"] == true;
}

}  // namespace keelson::test::deploy
