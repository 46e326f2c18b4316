#include <filesystem>
#include <optional>

#include <gmock/gmock.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "agent/edits.h"
#include "agent/setup.h"
#include "edge/agent/objects.h"
#include "edge/hub/hub_process.h"
#include "identity/enrolment.h"
#include "support/cluster.h"
#include "support/proc_status.h"
#include "support/reserved_port.h"

// `keelson edge agent` as a process, behind a real hub. The test plays the kubelet.
namespace keelson::test::agent::process {
namespace {

using testing::HasSubstr;

const bool configured =
    use_cluster({.api_server_flags = {"--enable-admission-plugins=NodeRestriction"}});

constexpr const char* protobuf = "application/vnd.kubernetes.protobuf";

Api<Object> api(const Client& of, const std::string& kind, const std::string& ns = {},
                std::string_view api_version = "v1") {
  return of.with_json().api(*find_builtin_resource(api_version, kind), ns);
}

Json fetch(const Api<Object>& from, const std::string& name) {
  const auto found = from.get(name);
  return found ? must(found->json()) : Json();
}

struct AgentProcess : ClusterTest {
  const std::string node = ns();
  const Folder top;
  const std::string folder = top.path() + "/node";
  const ReservedPort port;
  HubProcess hub{{"--autonomy=0"}};
  std::optional<Process> agent;

  AgentProcess() {
    must(api(client(), "ServiceAccount", ns()).create(named("app")));
    join();
  }

  ~AgentProcess() override {
    if (HasFailure()) std::cerr << read_file(top.path() + "/log").value_or("") << hub.log();
  }

  void join() const {
    const std::string token = must(edge::enrol(client(), node, {.again = true}));
    const Output joined = must(
        run_process({built_program("keelson"),
                     {"edge", "join", token, "--hub", hub.address(), "--dir", folder, "--key-file",
                      top.path() + "/keys/store.key", "--port", std::to_string(port.number())}}));
    if (!joined.status.ok()) throw std::runtime_error(joined.err);
  }

  Json status() const { return edge::agent::ask_status(folder).value_or(Json()); }

  /// After killing the one that runs.
  void start() {
    agent.reset();
    agent = must(Process::start({built_program("keelson"), {"edge", "agent", "--dir", folder}},
                                top.path() + "/log"));
    if (!eventually([&] { return !status().is_null(); })) throw std::runtime_error("no agent");
  }

  testing::AssertionResult holds_pods(int count) const {
    return eventually([&] {
      const Json now = status();
      return now["link"]["inStep"] == true && now["pods"] == count;
    });
  }

  Config config(const std::string& user = "kubelet") const {
    Config made = must(Config::from_files({folder + '/' + user + ".kubeconfig"}));
    made.max_retries = 0;
    return made;
  }
  Client kubelet() const { return must(Client::create(config())); }

  /// With a config map and a secret of the same name. Gives its UID.
  std::string create_pod(const std::string& name) const {
    Json data = named(name);
    data["data"]["key"] = base64_encode(random_suffix(1500));
    must(api(client(), "ConfigMap", ns()).create(data));
    must(api(client(), "Secret", ns()).create(data));
    Json made = named(name, R"({"spec": {"serviceAccountName": "app",
      "containers": [{"name": "app", "image": "app"}],
      "volumes": [{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}]}})");
    made["metadata"]["annotations"]["padding"] = random_suffix(3000);
    made["spec"]["nodeName"] = node;
    Json& sources = made["spec"]["containers"][0]["envFrom"];
    sources[0]["configMapRef"]["name"] = sources[1]["secretRef"]["name"] = name;
    const Object created = must(api(client(), "Pod", ns()).create(made));
    return std::string(created.uid());
  }

  std::string token_for(const Client& asker, const std::string& name,
                        const std::string& uid) const {
    const auto answer =
        must(asker.request({.method = "POST",
                            .path = "/api/v1/namespaces/" + ns() + "/serviceaccounts/app/token",
                            .body = token_request(name, uid).dump()}));
    return std::string(json(answer.body).get("status")["token"].string_or());
  }

  /// As a kubelet would send it: the API server does the encoding.
  static std::string as_protobuf(const std::string& path, const Json& made) {
    return must(client().request({.method = "POST",
                                  .path = path,
                                  .query = {{"dryRun", "All"}},
                                  .body = made.dump(),
                                  .accept = protobuf}))
        .body;
  }
};

TEST_F(AgentProcess, what_a_kubelet_writes_offline_survives_a_kill_and_reaches_the_cluster) {
  start();
  ASSERT_TRUE(holds_pods(0));
  must(api(kubelet(), "Node").create(named(node)));
  const std::string web = create_pod("web");
  const std::string job = create_pod("job");
  create_pod("doomed");
  ASSERT_TRUE(holds_pods(3));
  const std::string token = token_for(kubelet(), "web", web);

  hub.kill();
  start();
  const auto pods = api(kubelet(), "Pod", ns());
  const WriteOptions of_status{.subresource = "status"};
  EXPECT_EQ(token_for(kubelet(), "web", web), token);
  must(pods.patch("web", Patch::strategic(running_at("10.1.0.2")), of_status));
  must(pods.patch("doomed", Patch::strategic(running_at("10.1.0.3")), of_status));
  must(pods.remove("job", {.uid = job, .grace_seconds = 0}));
  must(api(kubelet(), "Node")
           .patch(node, Patch::strategic(json(R"({"status": {"capacity": {"pods": "9"}}})")),
                  of_status));
  const std::string csi_nodes = "/apis/storage.k8s.io/v1/csinodes";
  const std::string events = "/api/v1/namespaces/" + ns() + "/events";
  Json event = named("web.1", R"({"count": 3, "involvedObject": {"kind": "Pod", "name": "web"}})");
  event["involvedObject"]["namespace"] = ns();
  const Json csi_node = named(node, R"({"spec": {"drivers": [{"name": "a.b", "nodeID": "1"}]}})");
  for (const auto& [path, made] : {std::pair(events, event), std::pair(csi_nodes, csi_node)}) {
    must(kubelet().request({.method = "POST",
                            .path = path,
                            .body = as_protobuf(path, made),
                            .content_type = protobuf}));
  }
  Json from_proxy =
      named(node + ".1", R"({"eventTime": "2024-01-01T00:00:00.000000Z", "type": "Normal",
    "reportingController": "kube-proxy", "reportingInstance": "kube-proxy-1", "action": "Start",
    "reason": "Starting", "note": "Here", "regarding": {"kind": "Node"}})");
  from_proxy["regarding"]["name"] = node;
  must(api(must(Client::create(config("kube-proxy"))), "Event", "default", "events.k8s.io/v1")
           .create(from_proxy));
  const auto real_pods = api(client(), "Pod", ns());
  must(real_pods.remove("doomed", {.grace_seconds = 0}));
  const std::string namesake = [&] {
    Json again = named("doomed");
    again["spec"] = fetch(real_pods, "web").get("spec");
    const Object created = must(real_pods.create(again));
    return std::string(created.uid());
  }();

  start();
  EXPECT_EQ(status().get("backlog"), json(R"({"statuses": 4, "deletions": 1, "events": 2})"));
  hub.restart();
  ASSERT_TRUE(eventually([&] {
    return status().get("backlog") == json(R"({"statuses": 0, "deletions": 0, "events": 0})");
  }));
  EXPECT_TRUE(edge::agent::is_ready(fetch(real_pods, "web")));
  EXPECT_FALSE(edge::agent::is_ready(fetch(real_pods, "doomed")));
  EXPECT_TRUE(eventually([&] { return fetch(pods, "doomed").get("metadata")["uid"] == namesake; }));
  EXPECT_EQ(fetch(real_pods, "job"), Json());
  EXPECT_EQ(fetch(api(client(), "Node"), node).get("status")["capacity"]["pods"], "9");
  EXPECT_EQ(fetch(api(client(), "Event", ns()), "web.1").get("count"), 3);
  EXPECT_EQ(
      fetch(api(client(), "CSINode", {}, "storage.k8s.io/v1"), node).get("spec")["drivers"].size(),
      1);
  EXPECT_EQ(fetch(api(client(), "Event", "default", "events.k8s.io/v1"), node + ".1").get("note"),
            "Here");
  EXPECT_EQ(status().get("writesRefused"), 0);
}

TEST_F(AgentProcess, a_wiped_node_gets_errors_and_then_the_same_pods_under_its_old_name) {
  const std::string uid = create_pod("web");
  start();
  ASSERT_TRUE(holds_pods(1));
  const std::string old_version = must(api(kubelet(), "Pod").list()).resource_version;
  agent.reset();
  std::filesystem::remove_all(folder);
  std::filesystem::remove_all(top.path() + "/keys");
  join();
  hub.kill();
  start();
  EXPECT_THAT(error_of(api(kubelet(), "Pod").list()), HasSubstr("no hub has filled it yet"));

  hub.restart();
  ASSERT_TRUE(holds_pods(1));
  EXPECT_EQ(fetch(api(kubelet(), "Pod", ns()), "web").get("metadata")["uid"], uid);
  EXPECT_TRUE(api(kubelet(), "Secret", ns()).get("web"));
  auto stale = must(api(kubelet(), "Pod").watch({.resource_version = old_version}));
  EXPECT_TRUE(failed_with(stale.next(), Code::expired));
}

TEST_F(AgentProcess, a_node_whose_identity_is_damaged_keeps_its_pods_and_says_so) {
  create_pod("web");
  start();
  ASSERT_TRUE(holds_pods(1));
  must(write_file(folder + "/identity.json", "{"));
  start();
  EXPECT_TRUE(api(kubelet(), "Pod", ns()).get("web"));
  EXPECT_THAT(status().dump(), HasSubstr("identity.json is damaged"));
}

TEST_F(AgentProcess, the_local_port_gives_each_token_its_own_and_strangers_nothing) {
  create_pod("web");
  start();
  ASSERT_TRUE(holds_pods(1));
  const auto secret_with = [&](const Config& used) {
    return api(must(Client::create(used)), "Secret", ns()).get("web");
  };
  Config stranger = config();
  for (const char* token : {"", "a guess"}) {
    stranger.token = token;
    EXPECT_TRUE(failed_with(secret_with(stranger), Code::unauthorized)) << token;
  }
  EXPECT_TRUE(failed_with(secret_with(config("kube-proxy")), Code::forbidden));
  EXPECT_TRUE(failed_with(secret_with(config("dns")), Code::forbidden));
  EXPECT_EQ(
      kubectl({"--kubeconfig", folder + "/kubelet.kubeconfig", "get", "pods,secrets", "-oname"}),
      "pod/web\nsecret/web\n");
}

TEST_F(AgentProcess, stays_under_20_mb_with_100_pods_and_a_watch_for_each_object) {
  start();
  const Client local = kubelet();
  std::vector<Watch<Object>> watches;
  for (int number = 0; number < 100; ++number) create_pod("p" + std::to_string(number));
  ASSERT_TRUE(holds_pods(100));
  must(api(local, "Node").create(named(node)));
  auto all_pods = must(api(local, "Pod").watch({.send_initial_events = true}));
  for (const List<Object> pods = must(api(local, "Pod").list()); const Object& one : pods.items) {
    const std::string name(one.name());
    for (const char* kind : {"ConfigMap", "Secret"}) {
      auto& watch = watches.emplace_back(
          must(api(local, kind, ns()).watch({.field_selector = "metadata.name=" + name})));
      must(watch.next());
    }
    token_for(local, name, std::string(one.uid()));
    must(api(local, "Pod", ns())
             .patch(name, Patch::strategic(running_at("10.1.0.2")), {.subresource = "status"}));
  }
  ASSERT_TRUE(eventually([&] { return status().get("backlog")["statuses"] == 0; }));
  ASSERT_EQ(status().get("watches"), 201);

  const std::int64_t resident_kib = proc_status(agent->pid(), "VmRSS").value_or(0);
  ASSERT_GT(resident_kib, 0);
  RecordProperty("resident_kib", static_cast<int>(resident_kib));
  if (KEELSON_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would count";
  EXPECT_LT(resident_kib * 1024, 20'000'000) << "the goal is for an optimised build";
}

}  // namespace
}  // namespace keelson::test::agent::process
