#include "day.h"

#include <iostream>

#include <fmt/format.h>

#include <keelson/core/log.h>

#include "support/cluster.h"

namespace keelson::badday {
namespace {

using namespace std::chrono_literals;
using test::must;

const bool day_is_configured = test::use_cluster([] {
  log::set_level(log::Level::off);  // The simulated nodes would tell of every outage.
  auto options = sandbox::ClusterOptions::with_real_node();
  options.nodes.count = 3;
  // Watches of config maps go to etcd, and so expire by a compaction. Pods are too busy for that:
  // with a backlog, this etcd skips what is compacted and tells nobody (etcd-io/etcd#17529).
  options.api_server_flags = {"--watch-cache-sizes=configmaps#0", "--etcd-compaction-interval=0"};
  // Kubernetes itself must take no pod out of service, or the observers would blame Keelson.
  options.controller_manager_flags = {"--node-monitor-grace-period=10m"};
  return options;
}());

sandbox::RealNode entered_node() {
  sandbox::RealNode node = must(test::cluster().real_node());
  must(node.enter());
  return node;
}

}  // namespace

Day::Day(Settings settings)
    : settings_(std::move(settings)),
      node_(entered_node()),
      client_(test::client()),
      record_(test::cluster().directory()) {
  if (settings_.folder.empty()) settings_.folder = test::cluster().directory();
  Json labels;
  labels["metadata"]["labels"][simulated_label] = "true";
  for (const char* name : {"node-1", "node-2", "node-3"}) {
    must(client_.api(*find_builtin_resource("v1", "Node")).patch(name, Patch::merge(labels)));
  }
  apply(R"({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
            "metadata": {"name": "badday"}, "subjects": [{"kind": "Group", "name": "badday"}],
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}})");
}

void Day::apply(std::string_view json) const {
  const Json object = must(Json::parse(json));
  const Resource* resource =
      find_builtin_resource(object["apiVersion"].string_or(), object["kind"].string_or());
  if (resource == nullptr) throw std::runtime_error("no built-in kind: " + std::string(json));
  const std::string ns(object["metadata"]["namespace"].string_or());
  must(client_.api(*resource, ns).apply(object, {.force = true}));
}

void Day::make_namespace(const std::string& name) const {
  apply(fmt::format(R"({{"apiVersion": "v1", "kind": "Namespace", "metadata": {{"name": "{}"}}}})",
                    name));
  apply(fmt::format(R"({{"apiVersion": "v1", "kind": "ServiceAccount",
                         "metadata": {{"name": "default", "namespace": "{}"}}}})",
                    name));
}

Output Day::keelson(std::vector<std::string> arguments) const {
  return must(run_process(test::program("keelson", std::move(arguments), sandbox::users::admin),
                          {.timeout = 4min}));
}

std::string Day::add_user(const std::string& name) {
  return must(test::cluster().add_user(name, {"badday"}));
}

Member& Day::launch(Launch launch) {
  if (launch.uses_cluster && launch.kubeconfig.empty()) {
    launch.user = launch.name;
    launch.kubeconfig = add_user(launch.user);
  }
  const std::lock_guard lock(mutex_);
  return members_.emplace_back(std::move(launch), test::cluster().server(), settings_.folder);
}

std::vector<Member*> Day::members() {
  const std::lock_guard lock(mutex_);
  std::vector<Member*> all;
  for (Member& member : members_) all.push_back(&member);
  return all;
}

void Day::say(std::string_view text) const {
  const std::string clock = format_time(Clock::system().wall()).substr(11, 8);
  const std::lock_guard lock(mutex_);
  std::cout << clock << ' ' << text << '\n' << std::flush;
}

void Day::breach(const std::string& text) {
  say("BREACH: " + text);
  const std::lock_guard lock(mutex_);
  breaches_.push_back(text);
}

Lines Day::breaches() const {
  const std::lock_guard lock(mutex_);
  return breaches_;
}

void Day::disturb(const std::string& what, const std::function<void()>& outage) {
  const auto count = [&](int change) {
    const std::lock_guard lock(mutex_);
    outages_[what].under_way += change;
    outages_[what].ended = Clock::system().now();
  };
  count(+1);
  try {
    outage();
  } catch (...) {
    count(-1);
    throw;
  }
  count(-1);
}

Instant Day::calm_since(const std::string& what) const {
  const std::lock_guard lock(mutex_);
  const auto found = outages_.find(what);
  if (found == outages_.end()) return began_;
  return found->second.under_way > 0 ? Clock::system().now() : found->second.ended;
}

void await(std::string_view what, const std::function<bool()>& condition, Duration patience) {
  const Instant deadline = Clock::system().after(patience);
  std::string why;
  do {
    try {
      if (condition()) return;
      why.clear();
    } catch (const std::exception& error) {
      why = std::string(": ") + error.what();
    }
  } while (Clock::system().now() < deadline && pause(200ms));
  throw std::runtime_error(
      fmt::format("waited {} in vain for {}{}", format_duration(patience), what, why));
}

bool pause(Duration time, const std::stop_token& stop) {
  return Clock::system().sleep_for(time, stop);
}

}  // namespace keelson::badday
