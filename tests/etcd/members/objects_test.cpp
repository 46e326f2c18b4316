#include <random>

#include <gmock/gmock.h>

#include <keelson/core/merge_patch.h>
#include <keelson/core/yaml.h>

#include "objects/pods.h"
#include "objects/surroundings.h"
#include "rpc/messages.h"
#include "support/must.h"

namespace keelson::etcd::objects {
namespace {

using test::must;
using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

Json cluster_with(std::string_view change) {
  return apply_merge_patch(
      must(parse_yaml_document("{metadata: {name: c, namespace: ns, uid: u}, spec: {size: 3}}")),
      must(parse_yaml_document(change)));
}

Blueprint with(std::string_view change = "{}") {
  return must(read_blueprint(cluster_with(change)));
}

Blueprint with_template(const std::string& fields) {
  return with("spec: {template: {" + fields + "}}");
}

std::vector<std::string> arguments(const Json& made) {
  std::vector<std::string> all;
  for (const Json& each : made["spec"]["containers"][0]["args"].items()) {
    all.emplace_back(each.string_or());
  }
  return all;
}

constexpr std::string_view generated_tls = R"(
spec: {secure: {tls: {autoTLSCert: {autoGenerateServerCert: true, autoGeneratePeerCert: true}}}})";

TEST(Objects, are_probed_in_a_way_that_a_full_database_passes) {
  const auto made = [](const std::string& version) {
    return pod(with("spec: {version: " + version + "}"), {});
  };
  for (const char* version : {"3.4.13", "3.4.18", "3.5.1"}) {
    EXPECT_TRUE(is_ready_without_quorum(made(version))) << version;
  }
  for (const char* version : {"3.4.19", "3.5.2", "3.6.0"}) {
    EXPECT_THAT(made(version).dump(), HasSubstr("/health?exclude=NOSPACE"));
    EXPECT_FALSE(is_ready_without_quorum(made(version))) << version;
  }
}

TEST(Objects, tell_the_quota_that_they_run_with) {
  EXPECT_EQ(quota_of(pod(with(), {})), std::int64_t{2} << 30);
  EXPECT_EQ(quota_of(pod(with_template("extraArgs: [quota-backend-bytes=5]"), {})), 5);
  EXPECT_EQ(quota_of(pod(with_template("env: [{name: ETCD_QUOTA_BACKEND_BYTES, value: '6'}]"), {})),
            6);
}

TEST(Objects, have_kstones_names) {
  const Blueprint blueprint = with(generated_tls);
  const Json made = pod(blueprint, {.ordinal = 2});
  EXPECT_EQ(made["metadata"]["name"], "c-etcd-2");
  EXPECT_EQ(made["spec"]["containers"][0]["image"], "quay.io/coreos/etcd:v3.4.13");
  EXPECT_EQ(made["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], "etcd-data-c-etcd-2");
  EXPECT_EQ(made["spec"]["volumes"][2]["secret"]["secretName"], "c-etcd-peer-cert");
  EXPECT_THAT(arguments(made), IsSupersetOf({"--initial-advertise-peer-urls=https://"
                                             "c-etcd-2.c-etcd-headless.ns.svc.cluster.local:2380",
                                             "--data-dir=/var/lib/etcd",
                                             "--cert-file=/etc/etcd/pki/server/server.pem"}));
  EXPECT_EQ(client_service(blueprint).get("metadata")["name"], "c-etcd");
  EXPECT_EQ(headless_service(blueprint).get("metadata")["name"], "c-etcd-headless");
  EXPECT_EQ(blueprint.tls.authority_secret, "c-etcd-cacert");
}

TEST(Objects, an_ordinal_is_read_only_from_this_clusters_names) {
  const Blueprint blueprint = with();
  EXPECT_EQ(blueprint.ordinal_of("c-etcd-3"), 3);
  EXPECT_EQ(blueprint.ordinal_of("etcd-data-c-etcd-0"), 0);
  EXPECT_EQ(blueprint.ordinal_of("https://c-etcd-6.c-etcd-headless.ns.svc.other:2380"), 6);
  for (const char* text : {"", "c-etcd-", "c-etcd-03", "c-etcd-+3", "c-etcd-1-etcd-0", "cc-etcd-1",
                           "http://c-etcd-1.c-etcd-headless.m.svc.cluster.local:2380"}) {
    EXPECT_EQ(blueprint.ordinal_of(text), std::nullopt) << text;
  }
}

TEST(Objects, extra_arguments_override_ours_in_each_spelling) {
  const auto all = arguments(
      pod(with_template("extraArgs: [pre-vote=false, --quota-backend-bytes=9, debug, a=b=c]"), {}));
  EXPECT_THAT(all, IsSupersetOf(
                       {"--pre-vote=false", "--quota-backend-bytes=9", "--debug=true", "--a=b=c"}));
  EXPECT_THAT(all, Not(Contains("--pre-vote=true")));
}

TEST(Objects, a_flag_and_its_variable_are_never_both_set) {
  const Json made = pod(with_template("env: [{name: ETCD_PRE_VOTE, value: 'false'}], "
                                      "extraArgs: [initial-cluster-token=t]"),
                        {});
  EXPECT_THAT(made.dump(), Not(HasSubstr("--pre-vote")));
  EXPECT_THAT(made.dump(), Not(HasSubstr("ETCD_INITIAL_CLUSTER_TOKEN")));
}

TEST(Objects, the_probe_follows_the_users_metrics_urls) {
  Json made = pod(with_template("extraArgs: ['listen-metrics-urls=http://0.0.0.0:9379']"), {});
  made["status"]["podIP"] = "fd00::5";
  EXPECT_EQ(metrics_url_of(made), "http://[fd00::5]:9379");
  EXPECT_EQ(endpoint_of(made), "http://[fd00::5]:2379");
  EXPECT_THAT(
      arguments(pod(with_template("extraArgs: ['listen-metrics-urls=http://127.0.0.1:2381']"), {})),
      Contains("--listen-metrics-urls=http://127.0.0.1:2381,http://0.0.0.0:2382"));
}

TEST(Objects, peers_go_without_reverse_dns_only_under_the_clusters_own_authority) {
  Blueprint blueprint = with(generated_tls);
  EXPECT_THAT(arguments(pod(blueprint, {})),
              Contains("--experimental-peer-skip-client-san-verification=true"));
  blueprint.version = "3.6.4";
  EXPECT_THAT(arguments(pod(blueprint, {})), Contains("--peer-skip-client-san-verification=true"));
  blueprint.tls.authority_generated = false;
  EXPECT_THAT(pod(blueprint, {}).dump(), Not(HasSubstr("skip")));
}

TEST(Objects, a_bad_spec_is_refused_by_name_but_can_still_be_observed) {
  for (const auto& [change, complaint] : std::map<std::string, std::string>{
           {"metadata: {name: 1c}", "metadata.name"},
           {"spec: {repository: 'example.com:5000/etcd:v3'}", "spec.repository"},
           {"spec: {clientPort: 2380}", "spec.clientPort"},
           {"spec: {template: {extraArgs: [force-new-cluster]}}", "--force-new-cluster"},
           {"spec: {template: {extraArgs: [data-dir=/x]}}", "--data-dir"},
           {"spec: {template: {extraArgs: ['--log-level debug']}}", "name=value"},
           {"spec: {template: {env: [{name: ETCD_INITIAL_CLUSTER}]}}", "ETCD_INITIAL_CLUSTER"},
           {"spec: {template: {env: [{name: ETCD_DEBUG}], extraArgs: [debug]}}", "both"},
           {"spec: {secure: {tls: {autoTLSCert: {extraServerCertSANs: [a b]}}}}", "\"a b\""},
           {"spec: {secure: {tls: {autoTLSCert: {lifetime: 1s}}}}", "lifetime"},
           {"metadata: {annotations: {etcdcluster.etcd.tkestack.io/cluster-domain: 'a,b'}}",
            "cluster-domain"}}) {
    const auto read = read_blueprint(cluster_with(change));
    ASSERT_FALSE(read) << change;
    EXPECT_THAT(read.error().message, HasSubstr(complaint));
    EXPECT_EQ(read_blueprint_leniently(cluster_with(change)).client_port, 2379);
  }
  EXPECT_EQ(with("spec: {repository: 'example.com:5000/etcd'}").image(),
            "example.com:5000/etcd:v3.4.13");
}

TEST(Objects, the_revision_follows_what_needs_a_restart_and_nothing_else) {
  const std::string before = revision(with(), {});
  for (const char* change :
       {"spec: {version: 3.4.23}", "spec: {repository: r}", "spec: {clientPort: 1}",
        "spec: {template: {labels: {a: b}}}", "spec: {template: {annotations: {a: b}}}",
        "spec: {template: {tolerations: [{operator: Exists}]}}",
        "spec: {template: {resources: {limits: {memory: 1Gi}}}}", generated_tls.data()}) {
    EXPECT_NE(revision(with(change), {}), before) << change;
  }
  EXPECT_NE(revision(with(), {.trust = "t"}), before);
  EXPECT_EQ(revision(with("spec: {size: 5}"), {.start = Start::join,
                                               .initial_cluster = "a=b,c=d",
                                               .token = "t",
                                               .data_dir = "/var/lib/etcd/x",
                                               .voting = true}),
            before);
}

// A change here restarts the members of every cluster when the operator is upgraded.
TEST(Objects, the_revision_is_the_same_in_every_release) {
  EXPECT_EQ(revision(with(generated_tls), {.trust = "t"}), "mgprt2mj9f");
}

TEST(Objects, a_sealed_pod_is_the_pod_that_resumes) {
  const Blueprint blueprint = with();
  for (const Start start : {Start::found, Start::join}) {
    const Json made = pod(blueprint, {.start = start, .initial_cluster = "a=b,c=d"});
    EXPECT_EQ(start_of(made), start);
    EXPECT_EQ(apply_merge_patch(made, seal_patch(blueprint, 0)), pod(blueprint, {}));
  }
}

TEST(Objects, data_counts_as_gone_only_on_a_sealed_members_last_word) {
  const auto gone = [](Start start, const std::string& state, const std::string& message) {
    Json made = pod(with(), {.start = start, .initial_cluster = "a=b,c=d"});
    Json& status = made["status"]["containerStatuses"][0];
    status["name"] = "etcd";
    status["lastState"]["terminated"]["message"] = message;
    status["state"][state] = Json::object();
    return found_no_data(made);
  };
  const std::string empty = "C | etcdmain: cannot fetch cluster info from peer urls: could not";
  EXPECT_TRUE(gone(Start::resume, "waiting", empty));
  EXPECT_FALSE(gone(Start::join, "waiting", empty));
  EXPECT_FALSE(gone(Start::resume, "running", empty));
  EXPECT_FALSE(gone(Start::resume, "terminated", empty));
  EXPECT_FALSE(gone(Start::resume, "waiting", "flag provided but not defined"));
}

TEST(Objects, only_a_new_run_after_one_without_data_is_still_looking_for_it) {
  using std::chrono::minutes;
  const Time now{std::chrono::hours(500'000)};
  const auto looks = [&](Duration age, const std::string& last_word) {
    Json made = pod(with(), {.start = Start::resume});
    Json& status = made["status"]["containerStatuses"][0];
    status["name"] = "etcd";
    status["lastState"]["terminated"]["message"] = last_word;
    status["state"]["running"]["startedAt"] =
        format_time(std::chrono::time_point_cast<Time::duration>(now - age));
    return looks_for_data_again(made, now);
  };
  EXPECT_TRUE(looks(minutes(0), "cannot fetch cluster info from peer urls"));
  EXPECT_FALSE(looks(minutes(2), "cannot fetch cluster info from peer urls"));
  EXPECT_FALSE(looks(minutes(0), "out of memory"));
}

TEST(Objects, members_spread_over_nodes_unless_the_user_has_a_rule) {
  const auto rule = [](const Blueprint& blueprint) {
    return pod(blueprint, {}).get("spec")["affinity"]["podAntiAffinity"].dump();
  };
  EXPECT_THAT(rule(with_template("affinity: {nodeAffinity: {}}")),
              HasSubstr("kubernetes.io/hostname"));
  EXPECT_EQ(rule(with_template("affinity: {podAntiAffinity: {}}")), "{}");
}

TEST(Objects, every_member_has_a_claim_that_outlives_the_cluster) {
  const Json made = claim(with(), 0);
  EXPECT_EQ(made["spec"]["resources"]["requests"]["storage"], "8Gi");
  EXPECT_FALSE(made["metadata"].contains("ownerReferences"));
}

TEST(Objects, the_tke_provider_gives_a_load_balancer_whose_address_is_certified) {
  const Blueprint blueprint = with(R"(
metadata:
  annotations:
    etcdcluster.etcd.tkestack.io/loadbalancer-provider-name: tke
    service.kubernetes.io/qcloud-loadbalancer-internal-subnetid: s
status: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}})");
  const Json service = client_service(blueprint);
  EXPECT_EQ(service["spec"]["type"], "LoadBalancer");
  EXPECT_THAT(service["metadata"]["annotations"].dump(), HasSubstr("subnetid\":\"s\""));
  EXPECT_THAT(blueprint.tls.extra_hosts, Contains("192.0.2.7"));
}

TEST(EtcdMessages, damaged_answers_are_errors_and_never_crashes) {
  const std::string member = rpc::encode({{1, ~std::uint64_t{0}}, {2, "name"}, {3, "http://a"}});
  const std::string whole = rpc::encode({{2, member}, {2, member}, {99, "unknown"}});
  EXPECT_EQ(must(rpc::decode_members(whole)).at(1).id, ~std::uint64_t{0});
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = whole.substr(0, 1 + random() % whole.size());
    damaged[random() % damaged.size()] = static_cast<char>(random());
    const auto members = rpc::decode_members(damaged);
    ASSERT_TRUE(members || failed_with(members, Code::malformed));
    refused += members || rpc::decode_status(damaged) || rpc::decode_range(damaged) ? 0 : 1;
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace keelson::etcd::objects
