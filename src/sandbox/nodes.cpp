#include <mutex>
#include <thread>
#include <unordered_map>

#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/runtime/manager.h>
#include <keelson/sandbox/nodes.h>

#include "addresses.h"
#include "heartbeat.h"
#include "pod.h"

namespace keelson::sandbox {

using core::v1::Node;
using core::v1::Pod;

class SimulatedNodes::State {
 public:
  State(const Client& client, const NodeOptions& options)
      : options_(options),
        heartbeats_(client, options),
        manager_(client),
        nodes_(manager_.cache<Node>()),
        pods_(manager_.cache<Pod>({.field_selector = "spec.nodeName!="})) {}

  Result<> start(const std::stop_token& stop) {
    KEELSON_TRY(heartbeats_.register_nodes(stop));
    KEELSON_TRY(nodes_.wait_synced(stop));
    KEELSON_TRY(pods_.wait_synced(stop));
    for (const Pod& pod : pods_.list()) addresses_.reserve(std::string(pod.status().pod_ip()));

    const Index by_node = pods_.add_index(
        [](const Pod& pod) { return std::vector{std::string(pod.spec().node_name())}; });
    manager_.controller("sandbox-node")
        .reconciles(nodes_)
        .run([this](const Key& key, std::stop_token token) { return sync_node(key, token); });
    manager_.controller("sandbox-pod")
        .reconciles(pods_)
        .watches(
            nodes_,
            [this, by_node](const Node& node) { return pods_.keys({by_node, node.name()}); },
            [](const Node& before, const Node& after) {
              return !is_reachable(before) && is_reachable(after);
            })
        .workers(16)
        .run([this](const Key& key, std::stop_token token) { return sync_pod(key, token); });

    thread_ = std::jthread([this](std::stop_token token) {
      const Result<> ended = manager_.run(token);
      if (!ended && !token.stop_requested()) {
        log::error("the simulated nodes have stopped", {{"error", ended.error().text()}});
      }
    });
    return {};
  }

 private:
  struct Resident {
    std::string address;  ///< Held in the pool.
    Pod latest;           ///< From the cache or from our last write, whichever is newer.
    SimulatedPod simulation;
    bool removed = false;  ///< The cache may show the pod for a moment more.
  };

  /// Resource versions are numbers in etcd, which is all that a sandbox runs on.
  static bool is_newer(const Pod& a, const Pod& b) {
    return parse_int(a.resource_version()) > parse_int(b.resource_version());
  }

  Result<Next> sync_node(const Key& key, const std::stop_token& stop) {
    const Node node = nodes_.get(key);
    if (!is_reachable(node) || heartbeats_.address_of(key.name).empty()) return Next::done();
    return Next::after(KEELSON_TRY(heartbeats_.beat(node, stop)));
  }

  Result<Next> sync_pod(const Key& key, const std::stop_token& stop) {
    const Pod cached = pods_.get(key);
    forget_unless_same(key, cached);
    const std::string node(cached.spec().node_name());
    const std::string host = heartbeats_.address_of(node);
    if (host.empty() || !is_reachable(nodes_.get({"", node}))) return Next::done();

    Resident& resident = *KEELSON_TRY(admit(cached, host));
    if (is_newer(cached, resident.latest)) resident.latest = cached;
    const PodStep step = resident.simulation.step(KEELSON_TRY(resident.latest.json()), options_,
                                                  manager_.clock().wall());
    const Result<> done = carry_out(step, resident, stop);
    if (!done && !failed_with(done, Code::not_found)) return fail(done.error());
    return step.wake ? Next::after(*step.wake - manager_.clock().wall()) : Next::done();
  }

  Result<> carry_out(const PodStep& step, Resident& resident, const std::stop_token& stop) {
    const Key key = resident.latest.key();
    const std::string uid(resident.latest.uid());
    const auto api = manager_.client().api<Pod>(key.ns);
    if (!step.status_patch.is_null()) {
      Json patch = Json::object({{"status", step.status_patch}});
      patch["metadata"]["uid"] = uid;
      resident.latest = KEELSON_TRY(api.patch_status(key.name, Patch::strategic(patch), stop));
    }
    if (step.remove && !resident.removed) {
      const Write removal = Write::remove(Pod::resource(), key, {.uid = uid, .grace_seconds = 0});
      const auto last = object_cast<Pod>(KEELSON_TRY(manager_.client().send(removal, stop)));
      if (last) resident.latest = *last;
      resident.removed = true;
    }
    return {};
  }

  /// Only the reconcile of its own key touches a resident, so the pointer needs no lock.
  Result<Resident*> admit(const Pod& pod, const std::string& host) {
    const std::lock_guard lock(mutex_);
    if (const auto found = residents_.find(pod.key()); found != residents_.end()) {
      return &found->second;
    }
    const Json json = KEELSON_TRY(pod.json());
    std::string address(pod.spec().host_network() ? host : pod.status().pod_ip());
    if (address.empty()) address = addresses_.take(pod.annotation(annotations::loopback) == "true");
    if (address.empty()) return fail(Code::limit_exceeded, "no pod address is left");
    Resident resident{address, pod, SimulatedPod(json, host, address)};
    return &residents_.emplace(pod.key(), std::move(resident)).first->second;
  }

  void forget_unless_same(const Key& key, const Pod& pod) {
    const std::lock_guard lock(mutex_);
    const auto found = residents_.find(key);
    if (found == residents_.end() || found->second.latest.uid() == pod.uid()) return;
    addresses_.release(found->second.address);
    residents_.erase(found);
  }

  NodeOptions options_;
  Heartbeats heartbeats_;
  std::mutex mutex_;
  AddressPool addresses_;
  std::unordered_map<Key, Resident> residents_;
  Manager manager_;
  Cache<Node>& nodes_;
  Cache<Pod>& pods_;
  std::jthread thread_;
};

Result<> NodeOptions::check() const {
  if (count < 0 || count > max_count) {
    return fail(Code::invalid,
                "the number of nodes must be from 0 to " + std::to_string(max_count));
  }
  if (start_delay < Duration() || start_delay > std::chrono::hours(24)) {
    return fail(Code::invalid, "the start delay must be from 0s to 24h");
  }
  if (crash_backoff <= Duration() || lease_interval <= Duration()) {
    return fail(Code::invalid, "the crash back-off and the lease interval must be positive");
  }
  return {};
}

Result<SimulatedNodes> SimulatedNodes::start(const Client& client, const NodeOptions& options,
                                             std::stop_token stop) {
  KEELSON_TRY(options.check());
  auto state = std::make_unique<State>(client.with_field_manager("kubelet"), options);
  if (const Result<> started = state->start(stop); !started) {
    return fail(started.error().during("simulate nodes"));
  }
  return SimulatedNodes(std::move(state));
}

SimulatedNodes::SimulatedNodes(std::unique_ptr<State> state) : state_(std::move(state)) {}
SimulatedNodes::SimulatedNodes(SimulatedNodes&&) noexcept = default;
SimulatedNodes& SimulatedNodes::operator=(SimulatedNodes&&) noexcept = default;
SimulatedNodes::~SimulatedNodes() = default;

}  // namespace keelson::sandbox
