#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include <fcntl.h>
#include <unistd.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/yaml.h>
#include <keelson/net/http_server.h>

#include "kube_fixture.h"
#include "support/fault_proxy.h"
#include "support/log_node.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* web_app = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
---
apiVersion: v1
kind: Pod
metadata: {name: web-0, labels: {app: web}}
spec: {containers: [{name: web, image: "web:1"}]}
)";

// Ages move between two runs, and with them the padding.
std::string without_ages(const std::string& table) {
  std::string text;
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line); text += '\n') {
    std::istringstream words(line);
    for (std::string word; words >> word; text += ' ') {
      text += testing::Value(word, testing::MatchesRegex("([0-9]+[smh])+")) ? "AGE" : word;
    }
  }
  return text;
}

using Get = KubeCommands;

TEST_F(Get, prints_what_kubectl_prints) {
  keelson({"create", "-f", "-"}, web_app + config_map("a") + config_map("b", "line\\nyes") + crd() +
                                     gadget("g", "size: 9007199254740993") + gadget("h", ""));
  for (const Words& words : std::vector<Words>{
           {"get", "cm"},
           {"get", "cm", "b", "a", "--show-labels"},
           {"get", "po,deploy", "-o", "wide"},
           {"get", "all", "--no-headers"},
           {"get", "cm/a", "Deployment.v1.apps/web"},
           {"get", "configmaps", "-A", "--field-selector", "metadata.namespace=" + ns()},
           {"get", "gadgets." + group},
           {"get", "ns", "default"}}) {
    EXPECT_EQ(without_ages(keelson(words)), without_ages(kubectl(words))) << words[1];
  }
  for (const Words& words :
       std::vector<Words>{{"get", "deploy,cm", "-l", "app!=b", "-o=name"},
                          {"get", "deploy", "web", "-o", "json", "--show-managed-fields"},
                          {"get", "cm,gadgets." + group, "-ojson"},
                          {"get", "cm,po", "-o", "yaml"},
                          {"get", "po/web-0", "-o", "yaml"},
                          {"get", "svc", "-o", "json"},
                          {"get", "svc", "-o", "yaml"}}) {
    EXPECT_EQ(keelson(words), kubectl(words)) << words[1];
  }
  EXPECT_EQ(keelson({"get", "-f", "-", "-o", "name"}, web_app), "deployment.apps/web\npod/web-0\n");
}

TEST_F(Get, follows_every_page) {
  std::vector<Write> writes;
  for (int i = 0; i < 501; ++i) {
    const Json map = must(parse_yaml_document(config_map("m" + std::to_string(i))));
    writes.push_back(Write::create(core::v1::ConfigMap::resource(), ns(), map));
  }
  for (const auto& result : client().send_all(writes, {.concurrency = 16})) must(result);
  EXPECT_EQ(std::ranges::count(keelson({"get", "cm"}), '\n'), 502);
  EXPECT_EQ(must(Json::parse(keelson({"get", "cm", "-o", "json"}))).get("items").size(), 501);

  // Far more than a pipe holds, and for a parent that ignores SIGPIPE.
  Command piped = command({"get", "cm", "-o", "json"});
  piped.arguments.insert(piped.arguments.begin(),
                         {"-c", R"(trap '' PIPE; "$0" "$@" | head -n 1)", piped.program});
  piped.program = "sh";
  const Output output = must(run_process(piped));
  EXPECT_EQ(output.out, "{\n");
  EXPECT_EQ(output.err, "");
}

TEST_F(Get, says_what_is_wrong_and_shows_what_it_can) {
  keelson({"create", "-f", "-"}, config_map("a"));
  EXPECT_THAT(refusal(1, {"get", "depolyments"}), HasSubstr("did you mean \"deployments\"?"));
  EXPECT_THAT(refusal(1, {"get", "-f", folder + "/none.yaml"}),
              HasSubstr("none.yaml: No such file"));
  EXPECT_THAT(refusal(1, {"get", "cm", ".."}), HasSubstr("can't be a name"));
  EXPECT_THAT(refusal(2, {"get"}), HasSubstr("name a kind"));
  EXPECT_THAT(refusal(2, {"get", "cm", "a", "-l", "b"}), HasSubstr("not with names"));
  EXPECT_THAT(refusal(2, {"get", "cm,po", "-w"}), HasSubstr("one kind"));
  EXPECT_EQ(refusal(0, {"get", "svc"}), "No resources found in " + ns() + " namespace.\n");
  EXPECT_EQ(refusal(0, {"get", "cm", "none", "--ignore-not-found", "-o", "json"}), "");

  const Output partly = run({"get", "cm", "none", "a", "-o", "name"});
  EXPECT_EQ(partly.status.code, 1);
  EXPECT_EQ(partly.out, "configmap/a\n");
  EXPECT_THAT(partly.err, HasSubstr("configmaps \"none\" not found"));

  FaultProxy dead(cluster().server());
  dead.refuse();
  EXPECT_THAT(refusal(1, {"get", "cm", "--server", dead.url()}),
              HasSubstr("check that the server is running"));

  become_one_who_may("list", "configmaps");
  EXPECT_THAT(refusal(1, {"get", "secrets"}), HasSubstr("cannot list resource \"secrets\""));
  const Output watched = run({"get", "cm", "-w"});
  EXPECT_EQ(watched.status.code, 1);
  EXPECT_THAT(watched.err, HasSubstr("cannot watch resource \"configmaps\""));
}

TEST_F(Get, a_watch_misses_nothing_in_an_outage_and_ends_well_on_ctrl_c) {
  keelson({"create", "-f", "-"}, config_map("a"));
  FaultProxy proxy(cluster().server());
  const Process watch =
      start({"get", "cm", "-w", "--output-watch-events", "--server", proxy.url()});
  ASSERT_TRUE(shows("^EVENT      NAME   DATA   AGE\nADDED      a      1 "));
  kubectl({"patch", "cm", "a", "-p", R"({"data":{"more":""}})"});
  ASSERT_TRUE(shows("\nMODIFIED   a      2 "));
  proxy.refuse();
  keelson({"delete", "cm", "a"});
  proxy.heal();
  ASSERT_TRUE(shows("\nDELETED    a "));
  watch.signal(SIGINT);
  EXPECT_EQ(watch.wait(60s).value().code, 0);
}

TEST_F(Get, a_watch_outlasts_the_refusals_of_a_server_that_is_starting) {
  keelson({"create", "-f", "-"}, config_map("a"));
  become_one_who_may("watch,list", "configmaps");
  FaultProxy proxy(cluster().server());
  const Process watch = start({"get", "cm", "-w", "-oname", "--server", proxy.url()});
  ASSERT_TRUE(shows("configmap/a"));
  kubectl({"patch", "cm", "a", "-p", R"({"data":{"more":""}})"});
  ASSERT_TRUE(shows("configmap/a\nconfigmap/a"));
  kubectl({"delete", "rolebinding", "some"});
  ASSERT_TRUE(eventually([&] { return !run({"get", "cm"}).status.ok(); }));
  proxy.cut();
  EXPECT_TRUE(shows("forbidden.*retry_in.*forbidden.*retry_in"));
}

TEST_F(Get, a_watch_of_one_object_prints_a_document_for_each_version) {
  keelson({"create", "-f", "-"}, config_map("a"));
  const Process watch = start({"get", "cm/a", "-w", "-o", "yaml"});
  ASSERT_TRUE(shows("key: \"1\""));
  keelson({"apply", "--force-conflicts", "-f", "-"}, config_map("b") + config_map("a", "2"));
  ASSERT_TRUE(shows("key: \"2\""));
  EXPECT_EQ(must(parse_manifest(shown())).size(), 2);
}

class Events : public KubeCommands {
 protected:
  void record(const std::string& name, const std::string& about, const std::string& more) {
    keelson({"create", "-f", "-"},
            "{apiVersion: v1, kind: Event, metadata: {name: " + name + "}, reason: Why, " + more +
                ", involvedObject: {apiVersion: v1, namespace: " + ns() + ", " + about + "}}");
  }
};

TEST_F(Events, come_oldest_first_as_kubectl_shows_them_and_can_be_watched) {
  record("a", "kind: Pod, name: web",
         "type: Warning, message: later, count: 3, firstTimestamp: '2001-01-01T00:00:00Z', "
         "lastTimestamp: '2003-01-01T00:00:00Z'");
  record("b", "kind: Pod, name: db",
         "type: Normal, message: earlier, firstTimestamp: '2002-01-01T00:00:00Z', "
         "lastTimestamp: '2002-01-01T00:00:00Z'");
  for (const Words& words : std::vector<Words>{
           {"events"}, {"events", "--for", "pod/db"}, {"events", "--types=warning"}}) {
    EXPECT_EQ(keelson(words), kubectl(words));
  }
  EXPECT_EQ(keelson({"events", "-o", "name"}), "event/b\nevent/a\n");

  const Process watch = start({"events", "--for", "po/web", "--watch"});
  ASSERT_TRUE(shows("later"));
  record("c", "kind: Service, name: web", "message: unrelated");
  record("d", "kind: Pod, name: web", R"(message: "new\e[2J")");
  ASSERT_TRUE(shows("new.x1b.2J"));
  EXPECT_THAT(shown(), Not(ContainsRegex("earlier|unrelated")));
}

TEST_F(Events, are_part_of_a_description_unless_they_concern_a_predecessor) {
  keelson({"create", "-f", "-"}, web_app);
  record("a", "kind: Pod, name: web-0", "type: Warning, message: ours, source: {component: me}");
  record("b", "kind: Pod, name: web-0, uid: old", "message: predecessor");
  EXPECT_THAT(keelson({"describe", "pod", "web-0"}),
              AllOf(ContainsRegex("^Name: +web-0\n"), ContainsRegex("Labels: +app=web\n"),
                    HasSubstr("image: web:1"), ContainsRegex("Warning +Why +[0-9]+s +me +ours"),
                    Not(ContainsRegex("predecessor|managedFields"))));
  become_one_who_may("get", "pods");
  EXPECT_THAT(keelson({"describe", "pod/web-0"}), ContainsRegex("Events: <unknown>.*cannot list"));
}

using Describe = KubeCommands;

TEST_F(Describe, never_shows_the_values_of_a_secret) {
  kubectl({"apply", "-f", "-"}, R"(
    apiVersion: v1
    kind: Secret
    metadata: {name: login, annotations: {copy: "it is hunter22", note: harmless}}
    stringData: {password: hunter22})");
  EXPECT_THAT(keelson({"describe", "secrets"}),
              AllOf(HasSubstr("password: 8 bytes"), HasSubstr("note: harmless"),
                    Not(ContainsRegex("hunter22|aHVudGVyMjI"))));
}

class PodLogs : public KubeCommands {
 protected:
  PodLogs() {
    std::vector<Json> app = must(parse_manifest(web_app));
    Json& pod = app[1];
    pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = "echo";
    pod["spec"]["nodeName"] = ns();
    for (const char* name : {"echo", "live"}) {
      pod["spec"]["containers"].push_back(Json::object({{"name", name}, {"image", "a"}}));
    }
    keelson({"create", "-f", "-"}, app[0].dump() + pod.dump());
  }

  std::atomic<bool> may_finish = false;

 private:
  net::ServerResponse answer(const net::ServerRequest& request) {
    if (request.path.ends_with("/echo")) return {.body = request.query + "\n"};
    if (request.path.ends_with("/web")) return {.body = "a\tb\x1b[2J\xff"};
    return {.stream = [this, stop = request.stop](const net::ServerResponse::Send& send) {
      send("one\n");
      EXPECT_TRUE(eventually([&] { return may_finish || stop.stop_requested(); }));
      send("two\n");
    }};
  }

  net::HttpServer kubelet_ =
      start_log_node(ns(), [this](const auto& request) { return answer(request); });
};

TEST_F(PodLogs, the_node_is_asked_what_kubectl_would_ask) {
  const Words options{"logs", "web-0", "--tail", "0", "--since=90s", "-p", "--timestamps"};
  EXPECT_EQ(keelson(options), "previous=true&sinceSeconds=90&tailLines=0&timestamps=true\n");
  for (const Words& words : std::vector<Words>{
           options, {"logs", "deploy/web", "--tail=3"}, {"logs", "pod/web-0", "-c", "web"}}) {
    EXPECT_EQ(keelson(words), kubectl(words));
  }
  EXPECT_THAT(refusal(1, {"logs", "web-0", "none"}), HasSubstr("container none is not valid"));
  EXPECT_THAT(refusal(1, {"logs", "none"}), HasSubstr("pods \"none\" not found"));
}

TEST_F(PodLogs, following_shows_lines_as_they_come_and_ends_with_the_container) {
  const Process follow = start({"logs", "-f", "web-0", "-c", "live"});
  ASSERT_TRUE(shows("one\n"));
  may_finish = true;
  EXPECT_EQ(follow.wait(60s).value().code, 0);
  EXPECT_EQ(shown(), "one\ntwo\n");
}

TEST_F(PodLogs, a_terminal_gets_escapes_in_place_of_control_characters) {
  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  ASSERT_TRUE(terminal >= 0 && ::grantpt(terminal) == 0 && ::unlockpt(terminal) == 0);
  const Process logs = must(Process::start(command({"logs", "web-0", "web"}), ::ptsname(terminal)));
  EXPECT_EQ(logs.wait(60s).value().code, 0);
  std::string seen;
  for (char c = 0; ::read(terminal, &c, 1) == 1;) seen += c;
  ::close(terminal);
  EXPECT_EQ(seen, "a\tb\\x1b[2J\\xff\r\n");
}

}  // namespace
}  // namespace keelson::test
