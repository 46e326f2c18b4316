#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/net/certificates.h>
#include <keelson/sync/bcs.h>

#include "bcs_server.h"
#include "support/eventually.h"
#include "support/must.h"
#include "sync/engine/fakes.h"

namespace keelson::sync::fakes {
namespace {

using test::eventually;
using test::must;
using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using testing::UnorderedElementsAre;

// Objects that can only be listed.
class Listing : public Source {
 public:
  void add(const Resource& resource, const Key& key, Json object = Json::object()) {
    object["kind"] = resource.kind;
    kinds_[resource.name()] = {resource};
    // In an order that the server won't keep.
    objects[resource.name()][key] = R"({"z":1,)" + object.dump().substr(1);
  }
  Result<Offer> discover(const std::stop_token& /*stop*/) override {
    Offer offer;
    for (const auto& [name, kind] : kinds_) offer.kinds.push_back(kind);
    return offer;
  }
  Result<std::string> list(const Resource& resource, const EachObject& each,
                           const std::stop_token& /*stop*/) override {
    for (const auto& [key, json] : objects.at(resource.name())) {
      KEELSON_TRY(each({.key = key, .json = json}));
    }
    return "7";
  }
  Result<> watch(const Resource& /*resource*/, const std::string& /*position*/,
                 const EachEvent& each, const std::stop_token& stop) override {
    KEELSON_TRY(each({}));
    Clock::system().sleep_for(std::chrono::hours(1), stop);
    return {};
  }

  std::map<std::string, std::map<Key, std::string>> objects;

 private:
  std::map<std::string, Kind> kinds_;
};

struct Bcs : testing::Test {
  [[nodiscard]] std::unique_ptr<Store> open(const std::string& env = "k8s") const {
    return must(open_bcs_store("bcs+" + server.url() + "?env=" + env));
  }
  Result<> copy(const std::string& env, const std::shared_ptr<Source>& from) const {
    const auto store = open(env);
    MirrorOptions options = hasty();
    options.once = true;
    Mirror mirror(*store, options);
    mirror.add("a", {from});
    return mirror.run({});
  }
  void add_one_of_each() {
    const Json record = Json::object({{"data", Json::object({{"record", 1}})}});
    source->add(pods, {"ns", "p"});
    source->add({"", "v1", "Node", "nodes", false}, {"", "n"});
    source->add({"apps", "v1", "StatefulSet", "statefulsets"}, {"ns", "s"});
    source->add({"discovery.k8s.io", "v1", "EndpointSlice", "endpointslices"}, {"ns", "e"});
    source->add({"sync.keelson.dev", "v1", "ExportService", "exportservices"}, {"ns", "x"}, record);
    source->add({"sync.keelson.dev", "v1", "IPPoolStatic", "ippoolstatics", false},
                {"", "IPPoolStatic-a"}, record);
  }

  const Resource pods{"", "v1", "Pod", "pods"};
  test::BcsServer server;
  std::shared_ptr<Listing> source = std::make_shared<Listing>();
};

TEST_F(Bcs, each_kind_goes_to_its_k8s_path) {
  add_one_of_each();
  must(copy("k8s", source));
  const std::string spaced = "k8s/dynamic/namespace_resources/clusters/a/namespaces/ns/";
  const std::string global = "k8s/dynamic/cluster_resources/clusters/a/";
  const Json record = Json::object({{"record", 1}});
  EXPECT_THAT(
      server.rows(),
      UnorderedElementsAre(Pair(spaced + "Pod/p", Json::object({{"kind", "Pod"}, {"z", 1}})),
                           Pair(spaced + "StatefulSet/s", _), Pair(spaced + "EndpointSlice/e", _),
                           Pair(spaced + "KeelsonExportService/x", _), Pair(global + "Node/n", _),
                           Pair(global + "IPPoolStatic/IPPoolStatic-a", record),
                           Pair("k8s/watch/clusters/a/namespaces/ns/exportservice/x", record)));
}

TEST_F(Bcs, each_kind_goes_to_its_mesos_path) {
  add_one_of_each();
  must(copy("mesos", source));
  const std::string spaced = "mesos/dynamic/namespace_resources/clusters/a/namespaces/ns/";
  const std::string global = "mesos/dynamic/cluster_resources/clusters/a/";
  const Json record = Json::object({{"record", 1}});
  EXPECT_THAT(server.rows(),
              UnorderedElementsAre(
                  Pair(spaced + "taskgroup/p", _), Pair(spaced + "application/s", _),
                  Pair(spaced + "endpoint/e", _), Pair(spaced + "exportservice/x", record),
                  Pair(global + "node/n", _), Pair(global + "IPPoolStatic/IPPoolStatic-a", record),
                  Pair("mesos/watch/clusters/a/namespaces/ns/exportservice/x", record)));
}

TEST_F(Bcs, a_second_copy_writes_only_what_differs_on_any_page) {
  add_one_of_each();
  for (int i = 0; i < 510; ++i) source->add(pods, {"ns", "many-" + std::to_string(i)});
  must(copy("k8s", source));
  const auto expected = server.rows();
  int writes = server.writes();
  must(copy("k8s", source));
  EXPECT_EQ(server.writes(), writes);

  const std::string spaced = "k8s/dynamic/namespace_resources/clusters/a/namespaces/ns/";
  server.set_row(spaced + "Pod/p", Json::object());
  server.set_row(spaced + "Pod/stale", Json::object());
  server.set_row("k8s/watch/clusters/a/namespaces/ns/exportservice/x", Json::object());
  must(copy("k8s", source));
  EXPECT_TRUE(server.rows() == expected);
  EXPECT_EQ(server.writes(), writes + 4);

  source->objects["exportservices.sync.keelson.dev"].clear();
  must(copy("k8s", source));
  EXPECT_EQ(server.rows().size(), expected.size() - 2);
}

TEST_F(Bcs, a_failure_under_status_200_is_tried_again_and_never_counted_as_written) {
  source->add(pods, {"ns", "a b/c?"});
  server.fail_every(1);
  EXPECT_THAT(copy("k8s", source).error().text(), HasSubstr("put resource failed"));
  const auto store = open();
  EXPECT_EQ(must(store->open_kind(must(store->claim("a", "test")), {pods})), "");
  must(store->remove_cluster("a"));

  const Running mirror(*store, source);
  ASSERT_TRUE(eventually([&] { return mirror.kind("pods").progress.state == "failed"; }));
  server.fail_every(0);
  ASSERT_TRUE(eventually([&] { return mirror.watching("pods"); }));
  EXPECT_THAT(server.rows(), ElementsAre(Pair(testing::EndsWith("/Pod/a%20b%2Fc%3F"), _)));
  EXPECT_EQ(must(store->open_kind({"a", 1}, {pods})), "7");
}

TEST_F(Bcs, applications_of_one_name_and_two_kinds_keep_a_row_each) {
  source->add({"apps", "v1", "StatefulSet", "statefulsets"}, {"ns", "twin"});
  source->add({"apps", "v1", "DaemonSet", "daemonsets"}, {"ns", "twin"});
  must(copy("mesos", source));
  must(copy("mesos", source));
  EXPECT_EQ(server.rows().size(), 2);
  EXPECT_EQ(server.writes(), 2);
  source->objects["daemonsets.apps"].clear();
  must(copy("mesos", source));
  ASSERT_EQ(server.rows().size(), 1);
  EXPECT_EQ(server.rows().begin()->second["kind"], Json("StatefulSet"));
}

TEST_F(Bcs, two_kinds_of_one_type_are_refused) {
  source->add(pods, {"ns", "p"});
  source->add({"example.com", "v1", "Pod", "pods"}, {"ns", "p"});
  EXPECT_THAT(copy("k8s", source).error().text(), HasSubstr("exclude one"));
}

TEST_F(Bcs, an_event_is_sent_once_in_the_form_of_the_events_path) {
  source->add({"", "v1", "Event", "events"}, {"ns", "e"}, must(Json::parse(R"({
    "metadata": {"uid": "u"}, "type": "Warning", "reason": "BackOff", "message": "again",
    "source": {"component": "kubelet"}, "lastTimestamp": "1970-01-01T00:01:00Z",
    "involvedObject": {"kind": "Pod", "namespace": "ns", "name": "p"}})")));
  must(copy("k8s", source));
  must(copy("k8s", source));
  ASSERT_EQ(server.events().size(), 1);
  Json event = server.events().front();
  EXPECT_EQ(event["data"]["reason"], Json("BackOff"));
  event.erase("data");
  EXPECT_EQ(event, must(Json::parse(R"({
    "id": "u", "env": "k8s", "kind": "Pod", "level": "Warning", "component": "kubelet",
    "type": "BackOff", "describe": "again", "clusterId": "a", "eventTime": 60,
    "extraInfo": {"namespace": "ns", "name": "p", "kind": "Pod"}})")));
}

TEST_F(Bcs, a_writer_hears_of_a_recheck_once_and_stops_when_replaced) {
  const auto store = open();
  const Claim claim = must(store->claim("a", "first"));
  must(store->open_kind(claim, {pods}));
  must(open()->request_recheck("a", "pods"));
  const Report report{.state = "running", .kinds = {{"pods"}, {"nodes"}}};
  EXPECT_THAT(must(store->report(claim, report)), ElementsAre("pods"));
  EXPECT_THAT(must(store->report(claim, report)), ElementsAre());
  EXPECT_EQ(must(open()->holder("a")).value().state, "running");

  must(open()->claim("a", "second"));
  EXPECT_TRUE(failed_with(store->report(claim, report), Code::conflict));
  EXPECT_TRUE(failed_with(store->apply(claim, {.kind = "pods"}), Code::conflict));
}

TEST_F(Bcs, removing_a_cluster_leaves_the_rows_of_others) {
  add_one_of_each();
  must(copy("mesos", source));
  const std::string other =
      "mesos/dynamic/namespace_resources/clusters/b/namespaces/ns/taskgroup/p";
  server.set_row(other, Json::object());
  must(open("mesos")->remove_cluster("a"));
  EXPECT_THAT(server.rows(), ElementsAre(Pair(other, _)));
  EXPECT_TRUE(failed_with(open("mesos")->remove_cluster("a"), Code::not_found));
}

TEST_F(Bcs, the_ip_service_is_copied_and_its_failure_erases_nothing) {
  const Json summary = Json::object({{"poolnum", 1}, {"activeip", 2}});
  const Json detail = Json::array({Json::object({{"net", "10.0.0.0"}})});
  server.set_reply("/v1/pool/a", Json::object({{"code", 0}, {"data", summary}}));
  server.set_reply("/v1/pool/a?info=detail", Json::object({{"code", 0}, {"data", detail}}));
  const auto pools = must(ip_service_source(server.url(), "a"));
  must(copy("k8s", pools));
  server.set_reply("/v1/pool/a", Json::object({{"code", 1}, {"message", "zk is down"}}));
  EXPECT_THAT(copy("k8s", pools).error().text(), HasSubstr("zk is down"));
  EXPECT_THAT(server.rows(), ElementsAre(Pair(_, summary), Pair(_, detail)));
}

TEST_F(Bcs, mutual_tls_takes_its_files_from_the_url) {
  const auto authority = must(net::create_authority("bcs"));
  const auto ours = must(net::issue_certificate(
      authority, {.common_name = "x", .hosts = {"127.0.0.1"}, .server = true, .client = true}));
  const test::BcsServer secure({.certificate = ours.certificate,
                                .key = ours.private_key,
                                .client_authority = authority.certificate});
  const std::string base = testing::TempDir() + "bcs-" + random_suffix();
  const std::map<std::string, std::string> files{
      {"ca", authority.certificate}, {"cert", ours.certificate}, {"key", ours.private_key}};
  for (const auto& [name, pem] : files) must(write_file(base + name, pem));
  const std::string url = "bcs+" + secure.url() + "?ca=" + base + "ca";
  EXPECT_FALSE(must(open_bcs_store(url))->claim("a", "test"));
  EXPECT_TRUE(
      must(open_bcs_store(url + "&cert=" + base + "cert&key=" + base + "key"))->claim("a", "test"));
  for (const auto& [name, pem] : files) std::remove((base + name).c_str());
}

TEST_F(Bcs, a_wrong_url_is_named_as_such) {
  const std::string url = "bcs+" + server.url();
  EXPECT_THAT(open_bcs_store(url + "?env=swarm").error().text(), HasSubstr("k8s or mesos"));
  EXPECT_THAT(open_bcs_store(url + "?evn=k8s").error().text(), HasSubstr("\"evn\""));
  EXPECT_THAT(must(open_bcs_store(url + "/wrong"))->claim("a", "test").error().text(),
              HasSubstr("check the URL"));
}

}  // namespace
}  // namespace keelson::sync::fakes
