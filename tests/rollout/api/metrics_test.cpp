#include <algorithm>
#include <mutex>
#include <set>

#include <gmock/gmock.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/net/http_server.h>

#include "rollout/fixture.h"

namespace keelson::rollout {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::must;
using testing::HasSubstr;

// `a{b,c}` is `ab` and `ac`.
std::vector<std::string> expand_braces(const std::string& pattern) {
  const std::size_t open = pattern.find('{');
  if (open == std::string::npos) return {pattern};
  const std::size_t close = pattern.find('}');
  const std::string choices = pattern.substr(open + 1, close - open - 1);
  std::vector<std::string> all;
  for (const std::string_view choice : split(choices, ',')) {
    const auto more = expand_braces(std::string(pattern).replace(open, close - open + 1, choice));
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

// By name, the type and the labels: `gauge cluster, group`.
using Catalogue = std::map<std::string, std::string>;

Catalogue documented_metrics() {
  Catalogue metrics;
  const std::string page = must(read_file("docs/rollout-metrics.md"));
  for (const std::string_view line : split(page, '\n')) {
    if (!line.starts_with("| `carbon_") && !line.starts_with("| `keelson_")) continue;
    const auto cells = split(line, '|');
    std::string labels(trim(cells[3]));
    if (labels.starts_with('L'))
      labels.replace(0, 1, "cluster, application, rollingset, group, role");
    for (const std::string& name : expand_braces(std::string(split(cells[1], '`')[1]))) {
      metrics[name] = std::string(trim(cells[2])) + (labels.empty() ? "" : " ") + labels;
    }
  }
  return metrics;
}

Catalogue exported_metrics(const std::string& text) {
  Catalogue metrics;
  const auto lines = split(text, '\n');
  for (std::size_t index = 0; index + 1 < lines.size(); ++index) {
    const std::string_view line = lines[index];
    if (!line.starts_with("# TYPE carbon_") && !line.starts_with("# TYPE keelson_")) continue;
    const auto words = split(line, ' ');
    std::string& entry = metrics[std::string(words[2])] = words[3];
    const auto sample = split(lines[index + 1], '{');
    if (sample.size() < 2) continue;
    const char* separator = " ";
    for (const std::string_view label : split(sample[1], ',')) {
      if (label.starts_with("quantile=") || label.starts_with("le=")) continue;
      entry.append(std::exchange(separator, ", ")).append(split(label, '=')[0]);
    }
  }
  return metrics;
}

class CarbonMetrics : public RolloutTest {
 protected:
  CarbonMetrics() {
    log::set_level(log::Level::info);
    log::set_sink([this](const log::Record& record) {
      Json fields = Json::object({{"message", record.message}});
      for (const Json::Field& field : record.fields) fields[field.key] = field.value;
      const std::scoped_lock lock(mutex_);
      records_.push_back(std::move(fields));
    });
    group = group_manifest({{"a", 2}}, 1, 1, {{sandbox::annotations::loopback, "true"}});
    group["metadata"]["labels"]["app.hippo.io/app-name"] = "search";
  }
  ~CarbonMetrics() override {
    stop();
    log::set_sink({});
    log::set_level(log::Level::error);
  }

  void start() {
    manager.emplace(test::client(sandbox::users::keelson).with_own_hooks(),
                    ManagerOptions{.ns = ns()});
    add_controllers(*manager);
    thread_ = std::jthread([this](std::stop_token token) { std::ignore = manager->run(token); });
  }
  void stop() { thread_ = {}; }

  [[nodiscard]] std::string text() const { return manager->metrics().text(); }

  // The sum of the series of that name whose labels have `part`.
  [[nodiscard]] double total(const std::string& name, std::string_view part = {}) const {
    double sum = 0;
    const std::string all = text();
    for (const std::string_view line : split(all, '\n')) {
      if (!line.starts_with(name + "{") || line.find(part) == std::string_view::npos) continue;
      sum += std::stod(std::string(line.substr(line.rfind(' '))));
    }
    return sum;
  }

  std::vector<Json> logged_writes() {
    const std::scoped_lock lock(mutex_);
    std::vector<Json> found = records_;
    std::erase_if(found, [](const Json& record) { return !record.contains("request_id"); });
    return found;
  }

  std::optional<Manager> manager;

 private:
  std::mutex mutex_;
  std::vector<Json> records_;
  std::jthread thread_;
};

TEST_F(CarbonMetrics, all_that_are_documented_are_exported_and_go_with_their_objects) {
  start();
  apply();
  ASSERT_TRUE(reaches("Complete"));
  const auto first = pods().front();
  kubectl({"patch", "workernode", std::string(first.metadata().owner_references()[0].name()),
           "--type=merge", "-p", R"({"spec": {"reclaim": true}})"});
  ASSERT_TRUE(eventually([&] { return total("carbon_controller_failover_latency_count") == 1; }));
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  Json& shard = group["spec"]["shardTemplates"]["a"]["shardSpec"];
  shard["replicas"] = 1;
  apply();
  ASSERT_TRUE(eventually([&] { return pods().size() == 1; }));

  const auto last = pods().front();
  const auto server =
      must(net::HttpServer::start({.address = std::string(last.status().pod_ip())},
                                  [](const net::ServerRequest&) { return net::ServerResponse(); }));
  shard["healthCheckerConfig"] =
      Json::object({{"type", "Lv7Health"},
                    {"lv7Config", Json::object({{"path", "/"}, {"port", server.port()}})}});
  apply();
  const Catalogue documented = documented_metrics();
  ASSERT_GT(documented.size(), 30);
  std::ignore = eventually([&] { return exported_metrics(text()) == documented; });
  EXPECT_THAT(exported_metrics(text()), testing::ContainerEq(documented));

  const std::string scope =
      R"({cluster="unknown",application="search",rollingset="g.a",group="unknown",role="unknown")";
  EXPECT_EQ(total("carbon_kube_api_client_create_pod_counter", scope + R"(,success="true")"), 3);
  EXPECT_TRUE(
      eventually([&] { return total("carbon_controller_ready_replica_counter", scope) == 1; }));

  kubectl({"delete", "shardgroup/g"});
  EXPECT_TRUE(eventually([&] { return !testing::Value(text(), HasSubstr("search")); })) << text();
}

TEST_F(CarbonMetrics, each_write_in_the_audit_log_is_counted_and_logged_under_its_id) {
  start();
  apply();
  ASSERT_TRUE(reaches("Complete"));
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  // Events are written even after the stop, and would be missing from one of the three records.
  ASSERT_TRUE(stays_quiet());
  stop();

  std::map<std::string, Json> logged;
  for (const Json& record : logged_writes()) {
    logged[std::string(record["request_id"].string_or())] = record;
  }
  ASSERT_GT(logged.size(), 15);
  EXPECT_EQ(total("keelson_rollout_writes_total"), logged.size());

  std::map<std::string, Json> audited;
  ASSERT_TRUE(eventually([&] {
    const std::string audit = must(read_file(test::cluster().directory() + "/audit.log"));
    for (const std::string_view line : split(audit, '\n')) {
      const Json entry = Json::parse(line).value_or(Json());
      if (entry["user"]["username"] != sandbox::users::keelson) continue;
      if (entry["objectRef"]["namespace"] != ns()) continue;
      audited[std::string(entry["auditID"].string_or())] = entry;
    }
    // One that the stop cut short may never have arrived.
    return std::ranges::all_of(logged, [&](const auto& entry) {
      return entry.second["outcome"] == "unanswered" || audited.contains(entry.first);
    });
  }));
  for (const auto& [id, entry] : audited) {
    const Json& record = logged[id];
    ASSERT_EQ(record["verb"], entry["verb"]) << entry;
    EXPECT_EQ(record["name"], entry["objectRef"]["name"]);
    EXPECT_TRUE(record["ms"].is_number());
    if (record["outcome"] != "unanswered") {
      EXPECT_EQ(record["status"], entry["responseStatus"]["code"]);
    }
  }
}

TEST_F(CarbonMetrics, latencies_include_the_time_without_a_controller_and_count_once) {
  const std::string change = "carbon_controller_update_crd_latency";
  const std::string completion = "carbon_controller_complete_latency";
  const auto time_passes = [] { Clock::system().sleep_for(1500ms); };
  group["spec"]["latestPercent"] = 50;
  apply();
  time_passes();
  start();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(total(change + "_count"), 1);
  EXPECT_GE(total(change + "_sum"), 1500);
  EXPECT_EQ(total(completion + "_count"), 1);

  roll("index:2");
  ASSERT_TRUE(reaches("CanaryReached"));
  stop();
  time_passes();
  start();
  ASSERT_TRUE(eventually(
      [&] { return total("carbon_controller_controller_sync_latency_count", "shardgroup") > 0; }));
  EXPECT_EQ(total(change + "_count"), 0);
  group["spec"]["latestPercent"] = 100;
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(total(completion + "_count"), 1);
  EXPECT_GE(total(completion + "_sum"), 1500);

  // Neither a restart nor a change of size is a new version.
  stop();
  start();
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["replicas"] = 3;
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(total(completion + "_count"), 0);
}

}  // namespace
}  // namespace keelson::rollout
