#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/net/certificates.h>
#include <keelson/runtime/webhooks.h>

#include "client/surroundings.h"
#include "running.h"
#include "support/cluster.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using core::v1::ConfigMap;
using testing::HasSubstr;

const Resource validating_hooks{"admissionregistration.k8s.io", "v1",
                                "ValidatingWebhookConfiguration", "validatingwebhookconfigurations",
                                false};
const Resource mutating_hooks{"admissionregistration.k8s.io", "v1", "MutatingWebhookConfiguration",
                              "mutatingwebhookconfigurations", false};

Webhooks denying_all() {
  return Webhooks().validate("/v", [](const auto&) { return Verdict::deny("heard"); });
}

struct Replica {
  Replica(Webhooks webhooks, WebhookOptions options, ManagerOptions managing = {})
      : manager(client().with_own_hooks(), std::move(managing)),
        server(serve_webhooks(manager, std::move(webhooks), std::move(options))) {}

  [[nodiscard]] std::string url() const {
    EXPECT_TRUE(eventually([&] { return !server.url().empty() || running.ended(); }));
    return server.url();
  }

  /// Whether a new connection works for someone who trusts `authority`.
  [[nodiscard]] bool trusted_by(const std::string& authority) const {
    const auto http = must(net::HttpClient::create({.tls = {.authority = authority}}));
    return http.send({.url = url()}).has_value();
  }

  Manager manager;
  WebhookServer server;
  Running running{manager};
};

class WebhooksTest : public ClusterTest {
 protected:
  /// Has the API server call `url` about the ConfigMaps of this test.
  void configure(const Resource& kind, const std::string& url) const {
    Json hook = must(parse_yaml_document(R"({name: a.test.dev, admissionReviewVersions: [v1],
        sideEffects: None, timeoutSeconds: 30,
        rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]})"));
    hook["clientConfig"]["url"] = url;
    hook["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] = ns();
    Json configuration = named(ns());
    configuration["webhooks"][0] = hook;
    must(client().api(kind).apply(configuration));
  }

  [[nodiscard]] std::string bundle() const {
    const Json read = must(must(client().api(validating_hooks).get(ns())).json());
    return must(base64_decode(read["webhooks"][0]["clientConfig"]["caBundle"].string_or()));
  }

  [[nodiscard]] std::string stored(std::string_view key) const {
    const Json read = must(must(secrets.get("tls")).json());
    return must(base64_decode(read["data"][key].string_or()));
  }

  [[nodiscard]] std::string attempt() const {
    return error_of(maps.create(named("probe"), {.dry_run = true}));
  }
  [[nodiscard]] bool heard() const { return attempt().ends_with("heard"); }

  Api<ConfigMap> maps = client().api<ConfigMap>(ns());
  Api<core::v1::Secret> secrets = client().api<core::v1::Secret>(ns());
  WebhookOptions options{.address = "127.0.0.1:0",
                         .issue = {{{ns(), "tls"}, {"127.0.0.1"}, {ns()}, {ns()}, 24h, 3s}},
                         .check_every = 200ms,
                         .shutdown_delay = 0s};
};

TEST_F(WebhooksTest, a_handler_sees_the_request_and_the_user_sees_its_answer) {
  Webhooks webhooks;
  webhooks.validate<ConfigMap>("/v", [&](const Admission<ConfigMap>& request) -> Result<Verdict> {
    EXPECT_EQ(request.resource, ConfigMap::resource());
    EXPECT_EQ(request.key.ns, ns());
    EXPECT_THAT(request.user.groups, testing::Contains("system:authenticated"));
    if (request.key.name == "probe" && request.dry_run) return Verdict::deny("heard");
    if (request.key.name == "throws") throw std::runtime_error("private");
    if (request.key.name == "fails") return fail(Code::unavailable, "no database");
    const auto value = [](const ConfigMap& map) {
      return std::string(map ? map.data().get("k").value_or("") : "none");
    };
    Verdict verdict = request.operation == AdmissionOperation::remove ? Verdict::deny("it stays")
                                                                      : Verdict::allow();
    return verdict.warn(request.user.name + ' ' + value(request.old_object) + '>' +
                        value(request.object) + '\n');
  });
  const Replica replica(webhooks, options);
  configure(validating_hooks, replica.url() + "/v");
  ASSERT_TRUE(eventually([&] { return heard(); })) << attempt();

  std::string warnings;
  Config config = client().config();
  config.on_warning = [&](std::string_view text) { warnings += text; };
  const auto warned = must(Client::create(config)).api<ConfigMap>(ns());
  must(warned.create(named("m", R"({"data":{"k":"1"}})")));
  must(warned.replace(named("m", R"({"data":{"k":"2"}})")));
  const Result<> removed = warned.remove("m");
  EXPECT_TRUE(failed_with(removed, Code::forbidden));
  EXPECT_THAT(error_of(removed), HasSubstr("denied the request: it stays"));
  // The server tries a deletion on its cached copy first, and again if that was behind.
  EXPECT_THAT(warnings, testing::AnyOf(R"(admin none>1\nadmin 1>2\nadmin 2>none\n)",
                                       R"(admin none>1\nadmin 1>2\nadmin 1>none\nadmin 2>none\n)"));

  EXPECT_THAT(error_of(maps.create(named("fails"))), HasSubstr("no database"));
  const auto thrown = maps.create(named("throws"));
  ASSERT_FALSE(thrown);
  EXPECT_EQ(thrown.error().status, 500);
  EXPECT_THAT(error_of(thrown), testing::Not(HasSubstr("private")));
}

TEST_F(WebhooksTest, edits_are_stored_for_a_whole_batch_at_once_and_for_a_large_object) {
  Webhooks webhooks;
  webhooks.mutate("/m", [](const Admission<>& request, Json& map) {
    map["metadata"]["annotations"]["a.dev/by"] = request.user.name;
    map["metadata"]["finalizers"].edit_items().emplace_back("a.dev/last");
    map["data"].erase("drop");
    return request.dry_run ? Verdict::deny("heard") : Verdict::allow();
  });
  const Replica replica(webhooks, options);
  configure(mutating_hooks, replica.url() + "/m");
  ASSERT_TRUE(eventually([&] { return heard(); })) << attempt();

  std::vector<Write> writes(100);
  for (std::size_t i = 0; i < writes.size(); ++i) {
    Json map = named(std::to_string(i), R"({"metadata":{"finalizers":["a.dev/first"]}})");
    map["data"] = Json::object({{"drop", "x"}, {"keep", std::string(i == 0 ? 1'000'000 : 1, 'v')}});
    writes[i] = Write::create(config_maps, ns(), map);
  }
  for (const auto& result : client().send_all(writes, {.slow_start = false})) {
    const ConfigMap map(must(result));
    EXPECT_EQ(map.annotation("a.dev/by"), "admin");
    EXPECT_EQ(map.metadata().finalizers()[1], "a.dev/last");
    EXPECT_EQ(map.data().size(), 1);
  }
  must(maps.remove("1"));
}

TEST_F(WebhooksTest, no_call_fails_on_any_replica_while_certificates_expire) {
  options.issue->lifetime = 20s;
  const auto electing = [&](std::string identity) {
    return ManagerOptions{.leader_election = {{{ns(), "lease"}, std::move(identity), 90s, 60s}}};
  };
  const Replica one(denying_all(), options, electing("one"));
  const Replica two(denying_all(), options, electing("two"));
  ASSERT_TRUE(eventually([&] { return one.manager.still_leader() || two.manager.still_leader(); }));
  configure(validating_hooks, (one.manager.still_leader() ? two : one).url() + "/v");
  ASSERT_TRUE(eventually([&] { return heard(); })) << attempt();

  const std::string first = stored("ca.crt");
  const Time expiry = must(net::certificate_expiry(stored("tls.crt")));
  ASSERT_TRUE(eventually([&] {
    EXPECT_THAT(attempt(), HasSubstr("heard"));
    EXPECT_TRUE(one.trusted_by(bundle()));
    EXPECT_TRUE(two.trusted_by(bundle()));
    Clock::system().sleep_for(100ms);
    return Time::clock::now() > expiry + 1s || HasFailure();
  }));
  EXPECT_THAT(bundle(), testing::Not(HasSubstr(first)));
}

TEST_F(WebhooksTest, deleting_the_secret_rotates_without_a_gap_and_then_nothing_is_written) {
  const Replica replica(denying_all(), options);
  configure(validating_hooks, replica.url() + "/v");
  ASSERT_TRUE(eventually([&] { return heard(); })) << attempt();
  const std::string first = bundle();
  must(secrets.remove("tls"));
  ASSERT_TRUE(eventually([&] {
    EXPECT_THAT(attempt(), HasSubstr("heard"));
    EXPECT_TRUE(replica.trusted_by(bundle()));
    Clock::system().sleep_for(100ms);
    return bundle().find(first) == std::string::npos || HasFailure();
  }));
  EXPECT_FALSE(replica.trusted_by(first));

  const std::string second = bundle();
  must(client().api(validating_hooks).remove(ns()));
  configure(validating_hooks, replica.url() + "/v");
  ASSERT_TRUE(eventually([&] { return bundle() == second; }));
  const auto version = [&] {
    const Object secret = must(secrets.get("tls"));
    const Object configuration = must(client().api(validating_hooks).get(ns()));
    return std::string(secret.resource_version()).append(configuration.resource_version());
  };
  const std::string settled = version();
  const Replica later(denying_all(), options);
  EXPECT_TRUE(later.trusted_by(second));
  EXPECT_TRUE(consistently([&] { return version() == settled; }));
}

TEST_F(WebhooksTest, files_are_followed_and_half_of_a_change_harms_nothing) {
  const auto issue = [](const net::Identity& authority, std::chrono::seconds lifetime) {
    return must(net::issue_certificate(
        authority,
        {.common_name = "a", .hosts = {"127.0.0.1"}, .server = true, .lifetime = lifetime}));
  };
  const auto old_authority = must(net::create_authority("old"));
  const auto new_authority = must(net::create_authority("new"));
  const Folder folder;
  const auto mount = [&](const net::Identity& identity) {
    options.files = {folder.write("tls.crt", identity.certificate),
                     folder.write("tls.key", identity.private_key)};
  };
  mount(issue(old_authority, 1h));
  options.issue.reset();
  const Replica replica(denying_all(), options, {.address = "127.0.0.1:0"});
  ASSERT_TRUE(replica.trusted_by(old_authority.certificate));
  const auto ready = [&] {
    const auto http = must(net::HttpClient::create());
    return must(http.send({.url = replica.manager.url() + "/readyz"})).status == 200;
  };
  EXPECT_TRUE(ready());

  const net::Identity next = issue(new_authority, 1h);
  folder.write("tls.crt", next.certificate);
  EXPECT_TRUE(consistently([&] { return replica.trusted_by(old_authority.certificate); }, 600ms));
  mount(issue(old_authority, 1s));
  EXPECT_TRUE(eventually([&] { return !ready(); }));
  mount(next);
  EXPECT_TRUE(eventually([&] { return ready() && replica.trusted_by(new_authority.certificate); }));
}

TEST_F(WebhooksTest, a_stopping_replica_still_answers_within_its_limits_and_to_its_callers) {
  const auto authority = must(net::create_authority("callers"));
  const auto caller = must(net::issue_certificate(authority, {.common_name = "a", .client = true}));
  options.client_authority = authority.certificate;
  options.max_request_bytes = 1000;
  options.shutdown_delay = 2s;
  Replica replica(denying_all(), options);
  const std::string url = replica.url() + "/v";
  const auto http = must(
      net::HttpClient::create({.tls = {stored("ca.crt"), caller.certificate, caller.private_key}}));
  EXPECT_FALSE(replica.trusted_by(stored("ca.crt")));
  EXPECT_EQ(must(http.send({"POST", url, {}, std::string(1001, ' ')})).status, 413);
  replica.running.request_stop();
  ASSERT_TRUE(eventually([&] { return replica.server.url().empty(); }));
  const std::string review =
      R"({"apiVersion":"admission.k8s.io/v1","request":{"uid":"u","operation":"DELETE"}})";
  const net::Response last =
      must(http.send({"POST", url, {{"Content-Type", "application/json"}}, review}));
  EXPECT_THAT(last.body, HasSubstr("heard"));
  EXPECT_EQ(net::find_header(last.headers, "connection"), "close");
  EXPECT_EQ(replica.running.stop(), "ok");
}

TEST_F(WebhooksTest, a_mistake_in_the_setup_ends_the_run_and_overwrites_nothing) {
  const auto outcome = [&](const Client& as) {
    Manager manager(as.with_own_hooks());
    serve_webhooks(manager, {}, options);
    return error_of(manager.run({}));
  };
  must(secrets.create(named("tls", R"({"stringData":{"password":"theirs"}})")));
  EXPECT_THAT(outcome(client()), HasSubstr("someone else's data"));
  EXPECT_EQ(stored("tls.crt"), "");
  must(cluster().add_user("powerless"));
  EXPECT_THAT(outcome(client("powerless")), HasSubstr("forbidden"));
  options.issue->lifetime = 10s;
  EXPECT_THAT(outcome(client()), HasSubstr("a quarter of lifetime"));
  options.files = {"no-such.crt", "no-such.key"};
  EXPECT_THAT(outcome(client()), HasSubstr("either issue or files"));
  options.issue.reset();
  EXPECT_THAT(outcome(client()), HasSubstr("no-such.crt"));
}

}  // namespace
}  // namespace keelson::test
