#include "cluster_faults.h"

#include <algorithm>
#include <set>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/cluster.h"

namespace keelson::badday {
namespace {

using namespace std::chrono_literals;
using sandbox::Component;
using test::must;

std::vector<Member*> linked_members(Day& day) {
  std::vector<Member*> members = day.members();
  std::erase_if(members, [](const Member* member) { return !member->launch().uses_cluster; });
  return members;
}

/// The logs of the processes that use the cluster, from now on.
class Complaints {
 public:
  explicit Complaints(Day& day) {
    for (const Member* member : linked_members(day))
      places_.emplace_back(member, member->log_end());
  }

  /// Waits until some process has logged one of `texts`, and says which have.
  [[nodiscard]] std::string await_any(const Lines& texts) const {
    std::set<std::string> names;
    await(fmt::format("a process to log one of {}", texts), [&] {
      for (const auto& [member, place] : places_) {
        const std::string log = member->log_from(place);
        for (const std::string& text : texts) {
          if (log.find(text) != std::string::npos) names.insert(member->name());
        }
      }
      return !names.empty();
    });
    return fmt::format("felt by {}", fmt::join(names, ", "));
  }

 private:
  std::vector<std::pair<const Member*, std::size_t>> places_;
};

Result<Object> touch_marker(const Client& client) {
  Json marker;
  marker["metadata"]["name"] = "badday";
  marker["data"]["at"] = format_micro_time(Clock::system().wall());
  return client.api(*find_builtin_resource("v1", "ConfigMap"), "default").apply(marker);
}

std::string restart_api_server(Day& day, const Blow& blow) {
  const Complaints complaints(day);
  day.disturb("api", [&] {
    test::cluster().kill(Component::api_server);
    pause(blow.length);
    must(test::cluster().restart(Component::api_server));
  });
  return complaints.await_any({"can't follow the server"});
}

std::string restart_etcd(Day& day, const Blow& blow) {
  const Client impatient = day.client().with_timeout(1s);
  day.disturb("api", [&] {
    const Instant until = Clock::system().after(blow.length);
    test::cluster().kill(Component::etcd);
    const bool wrote = touch_marker(impatient).has_value();
    Clock::system().sleep_until(until);
    must(test::cluster().restart(Component::etcd));
    if (wrote) throw std::runtime_error("a write went through without etcd");
    // Each kind has a connection to etcd, with a back-off of its own.
    await("the API server to find etcd again", [&] {
      return touch_marker(day.client()) &&
             day.client().request({.path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/"
                                           "leases/keelson"});
    });
  });
  return "no write went through";
}

std::string compact_behind_their_backs(Day& day, const Blow& blow) {
  const Complaints complaints(day);
  const std::vector<Member*> members = linked_members(day);
  day.disturb("api", [&] {
    const Instant until = Clock::system().after(blow.length);
    for (Member* member : members) member->link().refuse();
    day.record().hold_back_pod_cache();
    // A watch resumes at the revision after its last, so it takes two to pass that.
    for (int i = 0; i < 2; ++i)
      await("a write", [&] { return touch_marker(day.client()).has_value(); });
    day.record().compact();
    Clock::system().sleep_until(until);
    for (Member* member : members) member->link().heal();
  });
  return complaints.await_any({"so listing again", "too old"});
}

// The server's own fairness does the refusing: they get a priority level of one seat, and a slow
// upload sits in it.
std::string throttle(Day& day, const Blow& blow) {
  Json subjects;
  subjects.push_back(
      Json::object({{"kind", "Group"}, {"group", Json::object({{"name", "badday"}})}}));
  for (const Member* member : linked_members(day)) {
    const std::string& user = member->launch().user;
    subjects.push_back(Json::object({{"kind", "User"}, {"user", Json::object({{"name", user}})}}));
  }
  const auto confine_to = [&](std::string_view level) {
    const std::string schema = fmt::format(
        R"({{"apiVersion": "flowcontrol.apiserver.k8s.io/v1", "kind": "FlowSchema",
             "metadata": {{"name": "badday"}},
             "spec": {{"matchingPrecedence": 2, "priorityLevelConfiguration": {{"name": "{}"}},
               "rules": [{{"subjects": {}, "resourceRules": [{{"verbs": ["*"], "apiGroups": ["*"],
                 "resources": ["*"], "namespaces": ["*"], "clusterScope": true}}]}}]}}}})",
        level, subjects.dump());
    await("the flow schema to be taken", [&] {
      day.apply(schema);
      return true;
    });
  };

  test::FaultProxy narrow(test::cluster().server());
  narrow.delay(100ms);
  const Client hog =
      must(Client::from_environment({.kubeconfig = Day::add_user("hog"), .server = narrow.url()}));
  const sandbox::AuditLog audit = test::cluster().audit_log().from_now();
  // A standby only reads, and its leader may be frozen. The audit log has no reads.
  const auto counted = [&] {
    double sum = 0;
    for (const Member* member : linked_members(day)) {
      if (!member->name().starts_with("run-")) continue;
      sum += member->metric(R"(rest_client_requests_total{code="429")").value_or(0);
    }
    return sum;
  };
  double fewest_counted = counted();  // A count starts from zero with each term.
  std::int64_t refused = 0;
  day.disturb("api", [&] {
    const Instant until = Clock::system().after(blow.length);
    confine_to("badday");
    const std::jthread hogging([&](const std::stop_token& stop) {
      const RawRequest upload{.method = "POST",
                              .path = "/api/v1/namespaces/default/configmaps",
                              .body = std::string(std::size_t{3} << 20, ' ')};
      while (pause(10ms, stop)) std::ignore = hog.request(upload, stop);
    });
    Clock::system().sleep_until(until);
    await("a request to be refused with 429", [&] {
      refused = std::ranges::count_if(must(audit.writes()), [](const sandbox::AuditedWrite& write) {
        return write.status == 429 && write.user != "hog";
      });
      const double now_counted = counted();
      fewest_counted = std::min(fewest_counted, now_counted);
      refused = std::max(refused, static_cast<std::int64_t>(now_counted - fewest_counted));
      return refused > 0;
    });
    confine_to("workload-high");
  });
  return fmt::format("at least {} requests were refused", refused);
}

// As when a NAT forgets them: nothing passes, nobody is told, and new connections work.
std::string silence_connections(Day& day, const Blow& blow) {
  const Complaints complaints(day);
  const std::vector<Member*> members = linked_members(day);
  const Instant until = Clock::system().after(blow.length);
  std::string felt;
  day.disturb("api", [&] {
    for (Member* member : members) member->link().stall_open();
    felt = complaints.await_any({"timed out", "ping", "can't follow the server"});
  });
  Clock::system().sleep_until(until);
  for (Member* member : members) member->link().cut();
  return felt;
}

}  // namespace

std::vector<Fault> cluster_faults(Day& day) {
  day.apply(R"({"apiVersion": "flowcontrol.apiserver.k8s.io/v1",
    "kind": "PriorityLevelConfiguration", "metadata": {"name": "badday"},
    "spec": {"type": "Limited", "limited": {"nominalConcurrencyShares": 0,
      "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}}})");
  const auto on_day = [&day](auto strike) { return std::bind_front(strike, std::ref(day)); };
  // Even the shortest restart outlasts the leader's renew deadline, with the time that it takes.
  return {{"API server restart", {"api"}, {}, 8s, 25s, on_day(restart_api_server)},
          {"etcd restart", {"api"}, {}, 2s, 15s, on_day(restart_etcd)},
          {"compacted watch", {"api", "links"}, {}, 1s, 8s, on_day(compact_behind_their_backs)},
          {"429s", {"api"}, {}, 4s, 25s, on_day(throttle)},
          {"silent connections", {"links"}, {"api"}, 8s, 70s, on_day(silence_connections)}};
}

}  // namespace keelson::badday
