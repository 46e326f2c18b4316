#include <cstdlib>

#include <keelson/core/file.h>
#include <keelson/sandbox/programs.h>

#include "objects/blueprint.h"
#include "promql.h"
#include "rpc/client.h"
#include "setting.h"

namespace keelson::operations {
namespace {

using test::eventually;
using test::must;

struct Question {
  std::string query;
  std::string shown;
};

std::vector<Json> alerts() {
  std::vector<Json> all;
  const Json file = yaml(must(read_file("deploy/monitoring/alerts.yaml")));
  for (const Json& group : file["groups"].items()) {
    for (const Json& rule : group["rules"].items()) all.push_back(rule);
  }
  return all;
}

std::vector<Question> dashboard_questions() {
  std::vector<Question> all;
  const Json file = must(Json::parse(must(read_file("deploy/monitoring/dashboard.json"))));
  for (const Json& panel : file["panels"].items()) {
    for (const Json& target : panel["targets"].items()) {
      std::string query(target["expr"].string_or());
      const std::string variable = "$__rate_interval";
      if (const std::size_t at = query.find(variable); at != std::string::npos) {
        query.replace(at, variable.size(), "5m");
      }
      all.push_back({query, std::string(target["legendFormat"].string_or())});
    }
  }
  return all;
}

Words all_unexported(const test::Exported& exported) {
  std::vector<Question> questions = dashboard_questions();
  for (const Json& alert : alerts()) {
    questions.push_back({std::string(alert["expr"].string_or()),
                         std::string(alert["annotations"]["summary"].string_or())});
  }
  Words missing;
  for (const auto& [query, shown] : questions) {
    for (std::string& name : test::unexported(exported, query, shown)) {
      missing.push_back(std::move(name));
    }
  }
  return missing;
}

testing::AssertionResult promtool_accepts(Words arguments) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string root = cache != nullptr && *cache == '/'
                               ? cache
                               : std::string(home != nullptr ? home : "") + "/.cache";
  const std::string program = root + "/keelson/prometheus/usr/bin/promtool";
  const Result<Output> output = run_process({program, std::move(arguments)});
  if (!output)
    return testing::AssertionFailure() << "`scripts/test operations` unpacks " << program;
  return testing::AssertionResult(output->status.ok()) << output->out << output->err;
}

// A program that listens on a port of its own choosing, and logs which.
class Listening {
 public:
  Listening(const std::string& name, const Command& command, std::string_view before_port)
      : log_(test::cluster().directory() + "/" + name + ".log"),
        process_(must(Process::start(command, log_))) {
    const bool logged = eventually([&] {
      const std::string text = must(read_file(log_));
      const std::size_t at = text.find(before_port);
      if (at == std::string::npos || text.find('\n', at) == std::string::npos) return false;
      port_ = std::stoi(text.substr(at + before_port.size()));
      return true;
    });
    if (!logged) throw std::runtime_error(must(read_file(log_)));
  }
  explicit Listening(Words arguments)
      : Listening(arguments[0], with_metrics(arguments), "http://127.0.0.1:") {}

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string metrics() const {
    const std::string url = "http://127.0.0.1:" + std::to_string(port_) + "/metrics";
    return must(must(net::HttpClient::create({})).send({.url = url})).body;
  }

 private:
  static Command with_metrics(Words arguments) {
    arguments.insert(arguments.end(), {"--address", "127.0.0.1:0"});
    return test::program("keelson", std::move(arguments));
  }

  std::string log_;
  Process process_;
  int port_ = 0;
};

class Monitoring : public test::ClusterTest {};

TEST_F(Monitoring, the_running_programs_export_every_metric_and_label_that_is_named) {
  install_kinds();
  const std::string folder = test::cluster().directory();
  const Listening member(
      "member",
      {must(sandbox::find_cluster_program("etcd")),
       {"--data-dir=" + folder + "/member", "--enable-grpc-gateway=false",
        "--listen-client-urls=http://127.0.0.1:0", "--advertise-client-urls=http://127.0.0.1:0",
        "--listen-peer-urls=http://127.0.0.1:0"}},
      "client requests on 127.0.0.1:");
  std::ignore = test::kubectl({"create", "namespace", "keelson-edge"});
  kubectl({"apply", "-f", "examples/shardgroup.yaml", "-f", "examples/etcd-cluster.yaml"});
  must(test::client()
           .api(etcd_clusters, ns())
           .create(yaml("metadata: {name: plain}\nspec: {size: 1, version: 3.4.23, clientPort: " +
                        std::to_string(member.port()) + "}")));
  const Listening controllers({"run", "-n", ns()});
  const Listening mirror(
      {"sync", "--to", "sqlite:" + folder + "/mirror.db", "--resources", "namespaces"});
  const Listening hub({"edge", "hub", "--listen", "127.0.0.1:0"});

  // There is no node here, so that etcd stands in for the member's pod.
  etcd::objects::Blueprint names{.name = "plain"};
  names.ns = ns();
  const auto admin = must(etcd::rpc::Client::create({})).with_timeout(std::chrono::minutes(1));
  const std::string url = "http://127.0.0.1:" + std::to_string(member.port());
  must(admin.set_peer_url(url, must(admin.status(url)).member_id, names.peer_url(0)));
  const Write placing =
      Write::patch(*find_builtin_resource("v1", "Pod"), {ns(), "plain-etcd-0"},
                   Patch::merge(yaml("status: {podIP: 127.0.0.1}")), {.subresource = "status"});
  ASSERT_TRUE(eventually([&] { return test::client().send(placing).has_value(); }));

  test::Exported exported;
  test::add_samples(exported, "up 1");  // Prometheus's own.
  std::ignore = eventually([&] {
    for (const Listening* program : {&controllers, &mirror, &hub}) {
      test::add_samples(exported, program->metrics());
    }
    return all_unexported(exported).empty();
  });
  EXPECT_EQ(all_unexported(exported), Words());

  exported.erase("keelson_sync_lag_seconds");
  EXPECT_EQ(all_unexported(exported), Words(2, "keelson_sync_lag_seconds"));
}

TEST(MetricNames, a_misspelt_metric_label_or_value_is_found) {
  test::Exported exported;
  test::add_samples(exported, "# TYPE ghost gauge\nlag{cluster=\"a b\",kind=\"pods\"} 1\nsize 2\n");
  const auto missing = [&](const char* query, const char* shown = "") {
    return test::unexported(exported, query, shown);
  };
  EXPECT_EQ(missing("max by (cluster) (rate(lag{kind=\"pods\"}[5m])) > 1e3", "{{cluster}}"),
            Words());
  EXPECT_EQ(missing("lag{kind!=\"x\", kind=~\"y\"} unless on (job) size", "{{ $value }}"), Words());
  EXPECT_EQ(missing("size / sum(rate(lags[5m])) or ghost"), (Words{"lags", "ghost"}));
  EXPECT_EQ(missing("lag{knid=~\"p.*\"}"), Words{"lag{knid}"});
  EXPECT_EQ(missing("lag{kind=\"pod\"}"), Words{"lag{kind=pod}"});
  EXPECT_EQ(missing("sum by (kind) (lag / size)"), Words{"size{kind}"});
  EXPECT_EQ(missing("lag", "{{ $labels.name }}"), Words{"lag{name}"});
  EXPECT_EQ(missing("sum by (kind) (lag)", "{{cluster}}"), Words{"{{cluster}}"});
}

TEST(Alerts, each_says_what_is_wrong_and_what_to_do_and_is_in_the_manual) {
  const std::string manual = must(read_file("docs/operations.md"));
  ASSERT_FALSE(alerts().empty());
  for (const Json& alert : alerts()) {
    for (const char* field : {"summary", "description", "runbook"}) {
      EXPECT_NE(alert["annotations"][field].string_or(), "") << alert;
    }
    const std::string name(alert["alert"].string_or());
    EXPECT_NE(manual.find('`' + name + '`'), std::string::npos) << name;
  }
}

TEST(Alerts, prometheus_accepts_them_and_fires_them_only_when_it_should) {
  EXPECT_TRUE(
      promtool_accepts({"check", "rules", "--lint-fatal", "deploy/monitoring/alerts.yaml"}));
  EXPECT_TRUE(promtool_accepts({"test", "rules", "tests/operations/alert_cases.yaml"}));
}

TEST(Dashboard, prometheus_accepts_every_query) {
  Json file = yaml("groups: [{name: dashboard}]");
  const auto accepts = [&](const std::vector<Question>& questions) {
    Json& rules = file["groups"][0]["rules"];
    for (const Question& question : questions) {
      rules.push_back(Json::object(
          {{"record", "query" + std::to_string(rules.size())}, {"expr", question.query}}));
    }
    const std::string path = test::cluster().directory() + "/queries.yaml";
    must(write_file(path, file.dump()));
    return promtool_accepts({"check", "rules", path});
  };
  ASSERT_FALSE(dashboard_questions().empty());
  EXPECT_TRUE(accepts(dashboard_questions()));
  EXPECT_FALSE(accepts({{"rate(up)"}}));
}

}  // namespace
}  // namespace keelson::operations
