#include <csignal>
#include <filesystem>
#include <regex>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "bcs_server.h"
#include "mirror_fixture.h"
#include "support/fault_proxy.h"
#include "sync/store/postgres_server.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class SyncCommand : public MirrorTest {
 protected:
  Output copy(Words words = {"--resources=configmaps"}) const {
    words.insert(words.end(), {"--once", "--cluster=a", "--namespace=" + ns()});
    return run(words);
  }
  void apply(const std::string& yaml) const { kubectl({"apply", "--filename=-"}, yaml); }
  [[nodiscard]] std::string scrape() const {
    std::smatch address;
    const std::string text = log();
    if (!std::regex_search(text, address, std::regex("http://127.0.0.1:[0-9]+/metrics"))) return "";
    return must(must(net::HttpClient::create()).send({.url = address.str()})).body;
  }
};

TEST_F(SyncCommand, once_copies_the_default_kinds_whole_with_only_the_rights_of_its_role) {
  apply(must(read_file("deploy/sync-role.yaml")));
  kubectl({"create", "clusterrolebinding", "sync", "--clusterrole=keelson-sync", "--user=mirror"});
  ASSERT_TRUE(eventually(
      [] { return test::kubectl({"auth", "can-i", "list", "pods", "--as=mirror"}).status.ok(); }));
  kubectl({"create", "deployment", "web", "--image=web:1"});
  const Words words{"--derive=export-services,ip-pools",
                    "--kubeconfig=" + must(cluster().add_user("mirror"))};
  const Output first = copy(words);
  ASSERT_TRUE(first.status.ok()) << first.err;
  EXPECT_THAT(first.err, HasSubstr("a deployments.apps: 1 objects, 1 written"));
  EXPECT_THAT(first.err, HasSubstr("19 of 19 kinds copied"));
  EXPECT_EQ(mirrored("deployments.apps"), live(*find_builtin_resource("apps/v1", "Deployment")));
  EXPECT_TRUE(mirrored("namespaces").contains(ns()));

  EXPECT_THAT(copy(words).err, HasSubstr(", 0 changes written"));
  const Output status = run({"status"});
  EXPECT_THAT(status.out, ContainsRegex("a +deployments.apps +copied +1 "));
  const Json json = must(Json::parse(run({"status", "a", "-o", "json"}).out));
  EXPECT_TRUE(json["clusters"][0]["lagSeconds"].is_number());
}

TEST_F(SyncCommand, a_restart_finds_what_was_deleted_and_rewrites_nothing_else) {
  Process mirror = start();
  ASSERT_TRUE(comes_to_watch());
  for (const char* name : {"stays", "goes"}) put(name);
  ASSERT_TRUE(comes_to_equal());
  EXPECT_TRUE(mirror.stop(1min).ok());
  EXPECT_EQ(state_of(), "stopped");
  erase("goes");
  mirror = start();
  ASSERT_TRUE(comes_to_equal());
  EXPECT_THAT(gaps(), IsEmpty());
  EXPECT_THAT(copy().err, HasSubstr("is mirroring it already"));
  mirror.stop(1min);

  // A list gives the same bytes as the watch did.
  EXPECT_THAT(copy().err, HasSubstr("1 objects, 0 written"));
  EXPECT_EQ(history().size(), 3);
}

TEST_F(SyncCommand, secret_values_reach_the_store_only_when_asked_for) {
  const auto apply_secret = [&](const std::string& value) {
    apply("{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {key: " + value + "}}");
  };
  apply_secret("hunter-one");
  Process mirror = start({"--resources=secrets"});
  ASSERT_TRUE(comes_to_watch("secrets"));
  apply_secret("hunter-two");
  kubectl({"delete", "secret", "s"});
  apply_secret("hunter-six");
  ASSERT_TRUE(eventually([&] { return history().size() == 4; }));
  mirror.stop(1min);
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::string bytes = must(read_file(file.path()));
    EXPECT_TRUE(bytes.find("hunter") == std::string::npos) << file;
    EXPECT_TRUE(bytes.find(base64_encode("hunter")) == std::string::npos) << file;
  }
  const Contents secrets = live(*find_builtin_resource("v1", "Secret"));
  EXPECT_EQ(mirrored("secrets")["s"]["data"]["key"], Json(base64_encode("REDACTED")));
  EXPECT_EQ(mirrored("secrets")["s"]["metadata"]["managedFields"],
            secrets.at("s")["metadata"]["managedFields"]);

  mirror = start({"--resources=secrets", "--secret-values"});
  EXPECT_TRUE(eventually([&] { return mirrored("secrets") == secrets; }));
}

TEST_F(SyncCommand, a_custom_kind_is_mirrored_from_its_installation_to_its_removal) {
  const std::string kind = "widgets.sync.example";
  const auto install = [&] {
    apply(R"({apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
      metadata: {name: widgets.sync.example}, spec: {group: sync.example, scope: Namespaced,
      names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .size}],
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}})");
    const Json widget = must(Json::parse(
        R"({"apiVersion": "sync.example/v1", "kind": "Widget", "metadata": {"name": "w"}, "a": 9007199254740993})"));
    const Resource widgets{"sync.example", "v1", "Widget", "widgets"};
    ASSERT_TRUE(eventually([&] { return client().api(widgets, ns()).create(widget).has_value(); }));
    EXPECT_TRUE(eventually([&] { return mirrored(kind) == live(widgets); }));
  };
  const Words words{"--resources=widgets,cm", "--discovery-interval=200ms"};
  Process mirror = start(words);
  ASSERT_TRUE(comes_to_watch());
  EXPECT_TRUE(eventually([&] {
    return testing::Value(run({"status"}).out, HasSubstr("no resource called \"widgets\""));
  }));
  install();
  EXPECT_THAT(cluster_status().value().kinds.back().kind.details, HasSubstr("Size"));
  kubectl({"delete", "crd", kind});
  ASSERT_TRUE(eventually([&] { return state_of(kind) == "removed"; }));
  EXPECT_THAT(mirrored(kind), IsEmpty());

  install();
  mirror.stop(1min);
  kubectl({"delete", "crd", kind});
  mirror = start(words);
  ASSERT_TRUE(eventually([&] { return state_of(kind) == "removed"; }));
  EXPECT_THAT(mirrored(kind), IsEmpty());
}

TEST_F(SyncCommand, a_cluster_that_hangs_or_a_forbidden_kind_holds_up_nothing_else) {
  FaultProxy proxy(cluster().server());
  proxy.stall();
  const std::string user = must(cluster().add_user("narrow"));
  std::string config = must(read_file(cluster().kubeconfig()));
  config.replace(config.find(cluster().server()), cluster().server().size(), proxy.url());
  const std::string far = cluster().directory() + "/far.kubeconfig";
  must(write_file(far, config));
  kubectl({"create", "role", "cm", "--verb=list,watch", "--resource=configmaps"});
  kubectl({"create", "rolebinding", "cm", "--role=cm", "--user=narrow"});
  put("x");

  const Process mirror = must(
      Process::start(command({"--cluster=far=" + far, "--cluster=a=" + user,
                              "--resources=pods,configmaps", "-n", ns(), "--address=127.0.0.1:0"}),
                     folder + "/log"));
  ASSERT_TRUE(comes_to_equal());
  ASSERT_TRUE(eventually([&] { return state_of("pods") == "failed"; }));
  EXPECT_THAT(run({"status"}).out, ContainsRegex("a +pods +failed .*forbidden"));
  EXPECT_THAT(scrape(), HasSubstr(R"(keelson_sync_kind_failing{cluster="a",kind="pods"} 1)"));
  EXPECT_THAT(scrape(), HasSubstr(R"(keelson_sync_cluster_up{cluster="far"} 0)"));
  proxy.heal();
  EXPECT_TRUE(eventually([&] {
    return testing::Value(run({"status", "far"}).out,
                          ContainsRegex("far +configmaps +watching +1"));
  }));
}

TEST_F(SyncCommand, a_recheck_on_demand_repairs_rows_that_were_tampered_with) {
  url = PostgresServer::shared().url();
  for (const char* name : {"altered", "intact", "renamed"}) put(name);
  const Process mirror = start({"--resources=configmaps", "--address=127.0.0.1:0"});
  ASSERT_TRUE(comes_to_watch());
  PostgresServer::psql(url, R"(
    UPDATE stored_objects SET name = 'stray' WHERE name = 'renamed';
    UPDATE stored_changes SET delta = '["{}"]'
    WHERE object_id IN (SELECT id FROM stored_objects WHERE name = 'altered'))");
  ASSERT_NE(mirrored(), live());
  EXPECT_THAT(run({"recheck", "a", "nothing"}).err, HasSubstr("has no kind"));
  ASSERT_TRUE(run({"recheck", "a", "cm"}).status.ok());
  ASSERT_TRUE(comes_to_equal());
  const auto counted = HasSubstr(R"(keelson_sync_repairs_total{cluster="a",kind="configmaps"} 3)");
  EXPECT_TRUE(eventually([&] { return testing::Value(scrape(), counted); })) << scrape();
}

TEST_F(SyncCommand, a_database_that_is_down_at_the_start_is_awaited_except_by_once) {
  PostgresServer& server = PostgresServer::shared();
  url = server.url();
  put("x");
  server.stop();
  const Process mirror = start();
  EXPECT_EQ(copy().status.code, 1);
  EXPECT_TRUE(eventually([&] { return log().find("waiting for the store") != std::string::npos; }));
  server.resume();
  EXPECT_TRUE(comes_to_equal());
}

TEST_F(SyncCommand, a_store_over_http_is_awaited_too_and_its_cluster_shows_as_down_meanwhile) {
  const auto refuse = [](const auto& /*request*/) { return net::ServerResponse{.status = 502}; };
  const auto server = must(net::HttpServer::start({}, refuse));
  url = "bcs+" + server.url();
  const Process mirror = start({"--address=127.0.0.1:0"});
  ASSERT_TRUE(eventually([&] { return log().find("waiting for the store") != std::string::npos; }));
  EXPECT_THAT(scrape(), HasSubstr(R"(keelson_sync_cluster_up{cluster="a"} 0)"));
}

TEST_F(SyncCommand, an_object_that_the_store_cannot_take_is_named_and_holds_up_no_other) {
  const std::string kind = "roles.rbac.authorization.k8s.io";
  const auto role = [&](const std::string& name) {
    kubectl({"create", "role", name, "--verb=get", "--resource=pods"});
  };
  const std::string too_long(3000, 'x');
  Process mirror = start({"--resources=roles"});
  ASSERT_TRUE(comes_to_watch(kind));
  role(too_long);
  role("next");
  ASSERT_TRUE(eventually([&] { return mirrored(kind).contains("next"); }));
  EXPECT_EQ(gaps().size(), 1);
  EXPECT_TRUE(eventually([&] {
    return testing::Value(run({"status"}).out, ContainsRegex("watching .*xxx.* is left out"));
  }));
  mirror.stop(1min);

  role("last");
  const Output partial = copy({"--resources=roles"});
  EXPECT_EQ(partial.status.code, 1);
  EXPECT_THAT(partial.err, HasSubstr("is left out"));
  EXPECT_EQ(mirrored(kind).size(), 2);
  kubectl({"delete", "role", too_long});
  EXPECT_TRUE(copy({"--resources=roles"}).status.ok());
}

TEST_F(SyncCommand, a_cluster_that_is_removed_stays_removed) {
  put("x");
  const Process mirror = start();
  ASSERT_TRUE(comes_to_watch());
  EXPECT_THAT(run({"remove", "b"}).err, HasSubstr("\"b\""));
  const Command remove = program("keelson", {"sync", "--to", url, "remove", "a"});
  ASSERT_TRUE(must(run_process(remove)).status.ok());
  ASSERT_TRUE(mirror.wait(1min));
  EXPECT_THAT(log(), HasSubstr("removed from the store"));
  EXPECT_FALSE(cluster_status());
}

TEST_F(SyncCommand, retention_drops_history_but_no_object) {
  for (const char* value : {"1", "2", "3"}) {
    put("x", value);
    ASSERT_TRUE(copy().status.ok());
  }
  EXPECT_EQ(history().size(), 3);
  put("x", std::string(10'000, 'x'));
  put("y", std::string(10'000, 'y'));
  ASSERT_TRUE(copy().status.ok());
  put("x", "4");
  ASSERT_TRUE(copy({"--resources=cm", "--history-size=1Ki"}).status.ok());
  EXPECT_LT(history().size(), 6);
  put("x", "5");
  ASSERT_TRUE(copy().status.ok());
  ASSERT_TRUE(copy({"--resources=cm", "--history-age=1ms"}).status.ok());
  EXPECT_THAT(history(), IsEmpty());
  EXPECT_EQ(mirrored(), live());
}

TEST_F(SyncCommand, derived_records_follow_the_cluster_into_bcs_storage) {
  BcsServer server;
  url = "bcs+" + server.url() + "?env=mesos";
  const auto slice = [&](const std::string& address) {
    apply(R"({apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4,
      metadata: {name: web, labels: {kubernetes.io/service-name: web}},
      ports: [{name: "", port: 8080}], endpoints: [{addresses: [)" +
          address + "]}]}");
  };
  apply(R"({apiVersion: v1, kind: List, items: [
    {apiVersion: v1, kind: Service, metadata: {name: web, labels: {BCSGROUP: outer}},
     spec: {ports: [{port: 80}]}},
    {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {rules: [
     {host: shop.example, http: {paths: [{path: /, pathType: Prefix,
      backend: {service: {name: web, port: {number: 80}}}}]}}]}},
    {apiVersion: v1, kind: Node, metadata: {name: n1}, spec: {podCIDRs: [10.1.0.0/24, "fd00::/64"]}}]})");
  slice("10.1.0.5");
  for (const std::string phase : {"Running", "Succeeded"}) {
    const std::string name = to_lower(phase);
    kubectl({"run", name, "--image=web"});
    Json edit;
    edit["status"]["phase"] = phase;
    edit["status"]["podIPs"][0]["ip"] = phase == "Running" ? "10.1.0.5" : "10.1.0.6";
    kubectl({"patch", "pod", name, "--subresource=status", "--type=merge", "-p", edit.dump()});
  }
  const Process mirror = start({"--resources=pods", "--derive=export-services,ip-pools"});
  const auto record = [&] {
    return server.rows()["mesos/watch/clusters/a/namespaces/" + ns() + "/exportservice/web"];
  };
  const auto target = [&] { return record().get("ports")[1]["backends"][0]["targetIP"]; };
  ASSERT_TRUE(eventually([&] { return target() == Json("10.1.0.5"); }));
  EXPECT_EQ(record()["ports"][1]["BCSVHost"], Json("shop.example"));
  slice("10.1.0.7");
  ASSERT_TRUE(eventually([&] { return target() == Json("10.1.0.7"); }));
  kubectl({"label", "service", "web", "BCSGROUP-"});
  EXPECT_TRUE(eventually([&] { return record().is_null(); }));

  Json pools;
  ASSERT_TRUE(eventually([&] {
    pools =
        server.rows()
            ["mesos/dynamic/cluster_resources/clusters/a/IPPoolStaticDetail/IPPoolStaticDetail-a"];
    return pools.size() == 3;
  }));
  EXPECT_EQ(pools[0]["active"], Json::array({"10.1.0.5"}));
  EXPECT_EQ(pools[1]["net"], Json("fd00::"));
  EXPECT_EQ(pools[2]["net"], Json("10.96.0.0"));
  EXPECT_FALSE(pools[2]["active"].empty());
}

TEST_F(SyncCommand, the_ip_service_replaces_derived_pools) {
  BcsServer server;
  const Json summary = Json::object({{"poolnum", 42}});
  server.set_reply("/v1/pool/a", Json::object({{"code", 0}, {"data", summary}}));
  server.set_reply("/v1/pool/a?info=detail", Json::object({{"code", 0}}));
  ASSERT_TRUE(copy({"--resources=cm", "--ip-service=" + server.url()}).status.ok());
  EXPECT_EQ(mirrored("ippoolstatics.sync.keelson.dev")["IPPoolStatic-a"]["data"], summary);
}

TEST_F(SyncCommand, patterns_choose_kinds_and_exclusions_take_them_away) {
  ASSERT_TRUE(copy({"--resources=*.batch,po", "--exclude=cronjob"}).status.ok());
  Words names;
  const sync::ClusterStatus status = cluster_status().value();
  for (const auto& each : status.kinds) names.push_back(each.kind.resource.name());
  EXPECT_THAT(names, ElementsAre("jobs.batch", "pods"));

  const Output all = copy({"--resources=all"});
  EXPECT_TRUE(all.status.ok()) << all.err;
  EXPECT_THAT(all.err, HasSubstr("clusterroles.rbac.authorization.k8s.io"));
  EXPECT_THAT(all.err, Not(HasSubstr("events.events.k8s.io")));
  EXPECT_EQ(copy({"--resources=pods,nonsense"}).status.code, 1);
}

TEST_F(SyncCommand, wrong_usage_names_the_flag_and_makes_no_store) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--writers=0"}, "--writers"},
      {{"--history-size=500m"}, "--history-size"},
      {{"--recheck-interval=1ms"}, "--recheck-interval"},
      {{"--cluster=a/b"}, "can't be a cluster's ID"},
      {{"--cluster=a="}, "lacks its context"},
      {{"--cluster=a=nowhere"}, "nowhere"},
      {{"--derive=ip-pools", "--service-cidr=10.0.0.0/33"}, "not a range"},
      {{"--address=8080"}, "--address"},
      {{"status"}, "mirror.db"},
      {{"remove", "a"}, "mirror.db"}};
  for (const auto& [words, said] : cases) {
    const Output output = run(words);
    EXPECT_FALSE(output.status.ok());
    EXPECT_THAT(output.err, HasSubstr(said));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

}  // namespace
}  // namespace keelson::test
