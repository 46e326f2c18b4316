// Two hubs and two nodes, whose pods, config maps, secrets and Services change all day.

#include <array>
#include <atomic>
#include <deque>

#include <keelson/core/yaml.h>

#include "edge_node.h"
#include "support/must.h"

namespace keelson::badday {
namespace edge_workload {
namespace {

using namespace std::chrono_literals;
using test::must;

// The day has a network to itself, so these are free.
constexpr int first_hub_port = 7443;
constexpr int first_agent_port = 10261;
constexpr std::uint64_t pods_on_a_node = 4;

class EdgeJob final : public Job {
 public:
  explicit EdgeJob(Day& day) : day_(day) {}

  [[nodiscard]] std::string name() const override { return "edge"; }

  void start() override {
    day_.make_namespace("keelson-edge");
    day_.make_namespace(edge_namespace);
    for (const Resource& kind : edge_kinds()) {
      day_.record().follow(kind, edge_namespace, [this, &kind](const Change& change) {
        const std::string state = change.deleted ? "" : as_edge_object(change.object).state;
        const std::lock_guard lock(mutex_);
        truth_.note(kind.plural + "/" + std::string(change.object.name()), state);
      });
    }
    std::vector<std::string> addresses;
    for (std::size_t index = 0; index < hubs_.size(); ++index) {
      addresses.push_back("127.0.0.1:" + std::to_string(first_hub_port + index));
      hubs_[index] = &day_.launch(
          {.name = index == 0 ? "hub-a" : "hub-b",
           .arguments = {"edge", "hub", "--listen=" + addresses.back(), "--address=127.0.0.1:0"},
           .elder = index == 0,
           .logs_once_begun = "serving nodes"});
    }
    for (const Member* hub : hubs_) await_start_of(*hub);
    nodes_.emplace_back(day_, "shop", first_agent_port, addresses, true);
    nodes_.emplace_back(day_, "ship", first_agent_port + 1, addresses, false);
    write("ConfigMap", "shared");
    write("Service", "cart");
    for (EdgeNode& node : nodes_) {
      const std::string state = create_pod(node, node.name() + "-0");
      await(node.name() + " to get a pod",
            [&] { return node.holds("pods/" + node.name() + "-0", state); });
    }
  }

  [[nodiscard]] std::vector<Fault> faults() override {
    using Strike = std::string (EdgeJob::*)(const Blow&);
    const auto by = [this](Strike strike) { return std::bind_front(strike, this); };
    return {
        {"edge link cut", {"edge"}, {}, 2s, 70s, by(&EdgeJob::cut_links)},
        {"edge link silent", {"edge"}, {}, 2s, 70s, by(&EdgeJob::silence_links)},
        {"edge hub killed", {"edge"}, {}, 1s, 20s, by(&EdgeJob::kill_hub)},
        {"edge hub behind", {"edge"}, {}, 3s, 10s, by(&EdgeJob::let_a_hub_lag)},
    };
  }

  void drive(Random& random, const std::stop_token& stop) override {
    if (!pause(400ms, stop)) return;
    EdgeNode& node = nodes_[random() % nodes_.size()];
    const std::uint64_t what = random() % 10;
    const std::string pod_name = node.name() + "-" + std::to_string(random() % pods_on_a_node);
    const bool at_once = random() % 2 == 0;
    if (what == 0) return void(write("ConfigMap", "shared"));
    if (what == 1) return void(write("Service", "cart"));
    if (what == 2)
      return at_once ? void(write("Service", "sale")) : must(api("Service").remove("sale"));

    const auto found = api("Pod").get(pod_name);
    if (failed_with(found, Code::not_found)) return void(create_pod(node, pod_name));
    const EdgeObject pod = as_edge_object(must(found));
    const std::string own = pod.needs.back().substr(pod.needs.back().find('/') + 1);
    if (what < 7 || pod_name.ends_with("-0")) {
      touch(what % 3 == 0   ? "Pod"
            : what % 3 == 1 ? "ConfigMap"
                            : "Secret",
            what % 3 == 0 ? pod_name : own);
      return;
    }
    node.doom(pod.uid);
    must(api("Pod").remove(pod_name, {.uid = pod.uid, .grace_seconds = at_once ? 0 : 30}));
    for (const char* kind : {"ConfigMap", "Secret"}) must(api(kind).remove(own));
  }

  [[nodiscard]] Verdict verify() override {
    Verdict verdict{.summary = std::to_string(steps_) + " writes"};
    for (EdgeNode& node : nodes_) {
      node.judge(
          [this] {
            day_.record().catch_up();
            const std::lock_guard lock(mutex_);
            return truth_;
          },
          verdict);
    }
    return verdict;
  }

  [[nodiscard]] Lines plant() override {
    must(api("Pod").remove("shop-0", {.grace_seconds = 0}));
    must(api("ConfigMap").remove("shared"));
    return {"shop got a list without its running pods/shop-0",
            "ship got pods/ship-0 without configmaps/shared"};
  }

 private:
  [[nodiscard]] Api<Object> api(const char* kind) const {
    return day_.client().api(*find_builtin_resource("v1", kind), edge_namespace);
  }

  Json next_step() {
    Json object;
    object["metadata"]["annotations"][edge_step] = std::to_string(++steps_);
    return object;
  }

  // These give the object's new state.

  std::string touch(const char* kind, const std::string& called) {
    return as_edge_object(must(api(kind).patch(called, Patch::merge(next_step())))).state;
  }

  std::string write(const char* kind, const std::string& called, const std::string& owner = {},
                    Json spec = {}) {
    Json object = next_step();
    object["metadata"]["name"] = called;
    if (!owner.empty()) object["metadata"]["annotations"][edge_owner] = owner;
    if (std::string_view(kind) == "Service") spec["ports"][0]["port"] = 80;
    if (!spec.is_null()) object["spec"] = std::move(spec);
    const auto made = api(kind).create(object);
    if (failed_with(made, Code::already_exists)) return touch(kind, called);
    return as_edge_object(must(made)).state;
  }

  // What it needs is made just before, and so reaches a hub at about the same time.
  std::string create_pod(const EdgeNode& node, const std::string& called) {
    const std::string own = called + "-" + std::to_string(steps_);
    for (const char* kind : {"ConfigMap", "Secret"}) write(kind, own, node.name());
    Json spec = must(parse_yaml_document(
        "{automountServiceAccountToken: false, containers: [{name: app, image: app, envFrom: "
        "[configMapRef: {name: shared}, configMapRef: {name: " +
        own + "}, secretRef: {name: " + own + "}]}]}"));
    spec["nodeName"] = node.name();
    return write("Pod", called, node.name(), std::move(spec));
  }

  void each_link(const std::function<void(test::FaultProxy&)>& act) {
    for (EdgeNode& node : nodes_) {
      for (std::size_t hub = 0; hub < hubs_.size(); ++hub) act(node.link(hub));
    }
  }

  // The other hub stays out of reach until the links are healed.
  void steer_to(std::size_t hub) {
    for (EdgeNode& node : nodes_) {
      node.link(hub).heal();
      node.link(1 - hub).refuse();
    }
  }

  // Starting from there saves a reconnection.
  std::size_t busy_hub() { return nodes_.front().is_served_by(1) ? 1 : 0; }

  static void await_start_of(const Member& hub) {
    await(hub.name() + " to start",
          [&] { return hub.log().find(hub.launch().logs_once_begun) != std::string::npos; });
  }

  void await_service_by(std::size_t hub) {
    for (EdgeNode& node : nodes_) {
      await(node.name() + " to be in step with " + hubs_[hub]->name(),
            [&] { return node.is_served_by(hub); });
    }
  }

  // Both nodes write a status, and one then loses its power.
  std::string work_offline(const Blow& blow) {
    for (EdgeNode& node : nodes_) node.mark();
    nodes_.back().restart();
    pause(blow.length);
    std::int64_t kept = 0;
    for (const EdgeNode& node : nodes_) {
      await(node.name() + " to keep a backlog", [&] {
        const std::int64_t statuses = node.status().get("backlog")["statuses"].int_or();
        kept += statuses;
        return statuses > 0;
      });
    }
    return "the nodes kept " + std::to_string(kept) + " statuses";
  }

  std::string cut_links(const Blow& blow) {
    each_link(&test::FaultProxy::refuse);
    const std::string felt = work_offline(blow);
    each_link(&test::FaultProxy::heal);
    return felt;
  }

  std::string silence_links(const Blow& blow) {
    each_link(&test::FaultProxy::stall);
    const std::string felt = work_offline(blow);
    // What was under way is lost, or else it arrives late.
    if (blow.pick % 2 == 0) each_link(&test::FaultProxy::cut);
    each_link(&test::FaultProxy::heal);
    return felt;
  }

  std::string kill_hub(const Blow& blow) {
    const std::size_t victim = day_.spares(*hubs_[0]) ? 1 : busy_hub();
    steer_to(victim);
    await_service_by(victim);
    each_link(&test::FaultProxy::heal);
    hubs_[victim]->kill();
    await_service_by(1 - victim);
    pause(blow.length);
    hubs_[victim]->start();
    await_start_of(*hubs_[victim]);
    return "both nodes moved to " + hubs_[1 - victim]->name();
  }

  // The nodes come to a hub whose watches are just returning, each in its own time.
  std::string let_a_hub_lag(const Blow& blow) {
    const std::size_t behind = 1 - busy_hub();
    steer_to(1 - behind);
    hubs_[behind]->link().refuse();
    for (const auto& [kind, called] :
         {std::pair("Service", "cart"), std::pair("ConfigMap", "shared")}) {
      await("a change that one hub misses",
            [this, of = kind, it = called] { return !touch(of, it).empty(); });
    }
    pause(blow.length);
    await_service_by(1 - behind);
    nodes_.back().wipe([&] {
      hubs_[behind]->link().heal();
      steer_to(behind);
    });
    await_service_by(behind);
    each_link(&test::FaultProxy::heal);
    return "both nodes moved to " + hubs_[behind]->name() + ", one of them without its store";
  }

  Day& day_;
  std::mutex mutex_;
  Trail truth_;  // Under the mutex.
  std::atomic<int> steps_ = 0;
  std::array<Member*, 2> hubs_{};
  std::deque<EdgeNode> nodes_;
};

}  // namespace
}  // namespace edge_workload

std::unique_ptr<Job> edge_job(Day& day) { return std::make_unique<edge_workload::EdgeJob>(day); }

}  // namespace keelson::badday
