#include <set>

#include <gmock/gmock.h>

#include <keelson/client/discovery.h>
#include <keelson/client/retry.h>
#include <keelson/core/log.h>

#include "client/attempts.h"
#include "scripted_server.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

const net::Headers retry_now = {{"Retry-After", "0"}};

TEST(Retries, only_what_is_safe_and_may_help_is_retried) {
  const detail::Operation read;
  const detail::Operation write{.method = "POST"};
  const auto status = [](int code, net::Headers headers = {}) {
    return net::Response{code, std::move(headers)};
  };
  const auto broken = [](std::string_view reason) {
    return fail({.code = Code::unavailable, .reason = std::string(reason)});
  };
  EXPECT_TRUE(retry_delay(write, status(429), 1));
  EXPECT_GE(retry_delay(write, status(503, {{"retry-after", "7"}}), 1), 7s);
  EXPECT_LE(retry_delay(write, status(429, {{"retry-after", "999999999999999"}}), 1), 2h);
  EXPECT_TRUE(retry_delay(write, broken(net::reason_unprocessed), 1));
  EXPECT_TRUE(retry_delay(read, broken(net::reason_connection_lost), 1));
  EXPECT_FALSE(retry_delay(write, broken(net::reason_connection_lost), 1));
  EXPECT_FALSE(retry_delay(read, status(500), 1));
  EXPECT_FALSE(retry_delay(read, status(409, retry_now), 1));
}

TEST(Retries, end_at_their_limit_or_before_the_deadline_with_the_servers_error) {
  const ScriptedServer server({refusal(429)});
  EXPECT_TRUE(failed_with(server.client({.max_retries = 2}).get(widgets, {"a", "b"}),
                          Code::too_many_requests));
  EXPECT_EQ(server.requests().size(), 3);
  const ScriptedServer later({refusal(503, {{"Retry-After", "600"}})});
  EXPECT_EQ(error_of(later.client().get(widgets, {"a", "b"})),
            "get widgets.test.keelson.dev a/b: no");
}

TEST(Retries, a_stop_token_ends_the_pause) {
  const ScriptedServer server({refusal(429, {{"Retry-After", "900"}})});
  std::stop_source stop;
  const Client client = server.client({.timeout = 1h}).with_stop(stop.get_token());
  const Hook hook = client.observe([&](const RequestInfo&) { stop.request_stop(); });
  EXPECT_TRUE(failed_with(client.get(widgets, {"a", "b"}), Code::cancelled));
}

TEST(Hooks, the_guard_is_asked_before_every_attempt_at_a_write) {
  const ScriptedServer server({refusal(429), refusal(503, retry_now), reply()});
  const Client client = server.client();
  const Write write = Write::remove(widgets, {"a", "b"});
  int asked = 0;
  Hook guard = client.with_json().guard_writes([&]() -> Result<> {
    if (++asked > 2) return fail(Code::cancelled, "not the leader");
    return {};
  });
  EXPECT_THAT(error_of(client.send(write)), HasSubstr("not the leader"));
  EXPECT_EQ(client.send_all({&write, 1})[0].error().reason, reason_not_sent);
  EXPECT_FALSE(client.request({"PUT", "/"}));
  EXPECT_FALSE(client.remove_all(widgets, "a", {}));
  EXPECT_EQ(server.requests().size(), 2);

  EXPECT_TRUE(client.get(widgets, write.key));
  EXPECT_TRUE(client.for_lease().send(write));
  EXPECT_TRUE(client.with_own_hooks().send(write));
  guard.reset();
  EXPECT_TRUE(client.send(write));
}

TEST(Hooks, the_observer_sees_every_attempt) {
  const ScriptedServer server({refusal(429), reply()});
  const Client client = server.client();
  std::vector<std::string> seen;
  const Hook hook = client.observe([&](const RequestInfo& info) {
    seen.push_back(std::string(info.verb) + " " + std::string(info.resource) + "/" +
                   std::string(info.subresource) + " " + std::to_string(info.status));
  });
  must(client.api(widgets, "a").patch_status("b", Patch::merge(Json::object())));
  EXPECT_THAT(seen, ElementsAre("patch widgets/status 429", "patch widgets/status 200"));
}

TEST(Requests, names_and_selectors_stay_text_behind_the_servers_prefix) {
  const ScriptedServer server({reply(R"({"kind":"List","metadata":{}})")});
  const Client client = server.client({.server = "/k8s/c-1/", .user_agent = "tool/1.0"});
  for (const char* name : {"", ".", "..", "a/status", "a%2Fb"}) {
    EXPECT_TRUE(failed_with(client.send(Write::remove(widgets, {"a", name})), Code::invalid));
    EXPECT_TRUE(failed_with(client.remove_all(widgets, name, {}), Code::invalid));
  }
  EXPECT_TRUE(failed_with(client.request({.path = "version"}), Code::invalid));
  EXPECT_THAT(server.requests(), testing::IsEmpty());

  std::ignore = client.api(config_maps, "a").patch("b?c#d e\n", {});
  EXPECT_EQ(server.requests().back().path,
            "/k8s/c-1/api/v1/namespaces/a/configmaps/b%3Fc%23d%20e%0A");
  EXPECT_EQ(server.requests().back().query, "fieldManager=tool");
  must(client.list(widgets, "", {.label_selector = "a in (b+c)&watch=1"}));
  EXPECT_EQ(server.requests().back().parameter("labelSelector"), "a in (b+c)&watch=1");
}

TEST(Requests, a_proxys_page_becomes_a_readable_error) {
  const std::string page = "<html>\n<h1>Bad \x1b[2JGateway</h1>\n<p>nginx</p></html>";
  const ScriptedServer gateway({{502, "text/html", page}});
  const auto refused = gateway.client().get(widgets, {"a", "b"});
  EXPECT_TRUE(failed_with(refused, Code::unavailable));
  EXPECT_THAT(error_of(refused),
              testing::MatchesRegex(".*answered 502: Bad [^\x1b<]*Gateway nginx"));

  const ScriptedServer portal({{200, "text/html", page}});
  EXPECT_TRUE(failed_with(portal.client().get(widgets, {"a", "b"}), Code::malformed));
  EXPECT_TRUE(failed_with(portal.client().list(widgets, "a"), Code::malformed));
  EXPECT_TRUE(failed_with(must(portal.client().watch(widgets, "a")).next(), Code::malformed));
  EXPECT_TRUE(failed_with(Discovery::fetch(portal.client()), Code::malformed));
}

TEST(Requests, joined_warnings_are_told_apart) {
  const ScriptedServer server({{.headers = {{"Warning", R"(299 - "a \"b\", c" "date", 110 - "x")"},
                                            {"Warning", R"(299 - "d", 299 - "open)"}}}});
  std::vector<std::string> warnings;
  must(server.client({.on_warning = [&](auto text) { warnings.emplace_back(text); }})
           .request({.path = "/"}));
  EXPECT_THAT(warnings, ElementsAre("a \"b\", c", "d", "open"));
}

TEST(Lists, start_over_when_a_token_expires_and_refuse_to_go_in_circles) {
  const auto page = [](const std::string& name, const std::string& token) {
    return reply(R"({"items":[{"metadata":{"name":")" + name + R"("}}],"metadata":{"continue":")" +
                 token + "\"}}");
  };
  const ScriptedServer server({page("old", "next"), refusal(410), page("new", "")});
  const List<> list = must(server.client().list(widgets, "a"));
  ASSERT_EQ(list.items.size(), 1);
  EXPECT_EQ(list.items[0].name(), "new");
  EXPECT_EQ(server.requests()[1].parameter("continue"), "next");

  const ScriptedServer circling({page("a", "same")});
  EXPECT_TRUE(failed_with(circling.client().list(widgets, "a"), Code::malformed));
}

TEST(Watches, a_streaming_list_ends_with_a_marked_bookmark) {
  const ScriptedServer server({reply(R"({"type":"BOOKMARK","object":{"metadata":{}}}
      {"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"7",
       "annotations":{"k8s.io/initial-events-end":"true"}}}})")});
  auto watch = must(server.client().watch(widgets, "a", {.send_initial_events = true}));
  EXPECT_FALSE(must(watch.next()).value().initial_events_end);
  const auto last = must(watch.next()).value();
  EXPECT_TRUE(last.initial_events_end);
  EXPECT_EQ(last.object.resource_version(), "7");
  EXPECT_THAT(
      server.requests()[0].query,
      HasSubstr(
          "allowWatchBookmarks=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"));
}

TEST(Update, keeps_a_field_that_only_a_newer_server_knows) {
  const ScriptedServer server({reply(R"({"apiVersion":"v1","kind":"ConfigMap","future":[{"a":1}],
      "metadata":{"name":"b","namespace":"a","resourceVersion":"7"}})")});
  // The same object as protobuf, where `future` is field 15.
  const Object read =
      must(Object::from_protobuf("v1", "ConfigMap", "\x0a\x09\x0a\1b\x1a\1a\x32\x01\x37\x7a\1x"));
  must(server.client().update(config_maps, read, [](Json& object) { object["data"]["k"] = "v"; }));
  const Json written = json(server.requests().back().body);
  EXPECT_EQ(written["future"], json(R"([{"a":1}])"));
  EXPECT_EQ(written["data"]["k"], Json("v"));
  EXPECT_EQ(written["metadata"]["resourceVersion"], Json("7"));
}

TEST(Discovery, without_aggregation_a_broken_group_breaks_no_other) {
  const std::map<std::string, std::string> documents = {
      {"/api", R"({"versions":["v1"]})"},
      {"/api/v1", R"({"resources":[{"name":"pods","kind":"Pod","namespaced":true},
                                   {"name":"pods/log","kind":"Pod"}]})"},
      {"/apis", R"({"groups":[{"name":"broken.test","versions":[{"version":"v1"}]},
          {"name":"a.test","versions":[{"version":"v1"},{"version":"v2"}],
           "preferredVersion":{"version":"v2"}}]})"},
      {"/apis/a.test/v1", R"({"resources":[{"name":"things","kind":"Thing"}]})"},
      {"/apis/a.test/v2",
       R"({"resources":[{"name":"things","kind":"Thing","shortNames":["pod"]}]})"},
  };
  const ScriptedServer server([&](const net::ServerRequest& request, std::size_t) {
    return documents.contains(request.path) ? reply(documents.at(request.path)) : refusal(503);
  });
  const Discovery found = must(Discovery::fetch(server.client()));
  EXPECT_EQ(must(found.find("pod")).kind, "Pod");
  EXPECT_THAT(found.resources[0].subresources, ElementsAre("log"));
  EXPECT_EQ(must(found.find("Thing")).version, "v2");
  EXPECT_EQ(must(found.find("things.v1.a.test")).version, "v1");
  EXPECT_TRUE(failed_with(found.find_kind("broken.test/v1", "Any"), Code::unavailable));
  EXPECT_THAT(error_of(found.find("any")), HasSubstr("broken.test/v1"));
}

TEST(Retries, a_write_is_sent_again_ten_times_and_then_no_more) {
  const ScriptedServer server({refusal(503, retry_now)});
  const Client client = server.client();
  detail::Attempts attempts(client, {.method = "POST", .target = "/"}, {});
  int retries = 0;
  for (; retries < 20; ++retries) {
    Result<net::Response> outcome = net::Response{503, retry_now};
    if (!attempts.conclude(outcome)) break;
  }
  EXPECT_EQ(retries, 10);
}

TEST(Requests, without_a_handler_each_warning_is_logged_once) {
  const ScriptedServer server({{.headers = {{"Warning", R"(299 - "v1 is going away")"}}}});
  std::vector<std::string> lines;
  log::set_sink([&](const log::Record& record) { lines.push_back(log::render(record)); });
  const Client client = server.client();
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(client.request({.path = "/"}));
  log::set_sink({});
  EXPECT_THAT(lines, ElementsAre(HasSubstr("v1 is going away")));
}

TEST(Watches, ask_for_bookmarks_and_a_random_timeout_and_leave_the_version_as_it_is) {
  const ScriptedServer server({reply("")});
  const Client client = server.client();
  for (int i = 0; i < 10; ++i) must(client.watch(widgets, "a", {.resource_version = "no/number"}));
  std::set<int> timeouts;
  for (const net::ServerRequest& request : server.requests()) {
    EXPECT_EQ(request.parameter("allowWatchBookmarks"), "true");
    EXPECT_EQ(request.parameter("resourceVersion"), "no/number");
    timeouts.insert(std::stoi(request.parameter("timeoutSeconds")));
  }
  EXPECT_GT(timeouts.size(), 1);
  EXPECT_GE(*timeouts.begin(), 300);
  EXPECT_LE(*timeouts.rbegin(), 600);
}

TEST(Update, of_json_keeps_unknown_fields_within_lists_and_exact_integers) {
  const std::string future = R"([{"big":9007199254740993,"name":"a","zero":0}])";
  const ScriptedServer server({reply(R"({"apiVersion":"v1","kind":"Pod","spec":{"containers":)" +
                                     future + R"(},"metadata":{"name":"b","namespace":"a",
                                     "resourceVersion":"7","future":null}})")});
  must(update_latest(server.client().api({"", "v1", "Pod", "pods"}, "a"), "b",
                     [](Json& pod) { pod["spec"]["nodeName"] = "n"; }));
  EXPECT_THAT(server.requests().back().body, HasSubstr(future + R"(,"nodeName":"n")"));
  EXPECT_THAT(server.requests().back().body, HasSubstr(R"("future":null)"));
}

}  // namespace
}  // namespace keelson::test
