#include "heartbeat.h"

#include <fmt/format.h>

#include <keelson/api/coordination/v1.h>
#include <keelson/core/clock.h>

namespace keelson::sandbox {
namespace {

/// A kubelet reports an unchanged status this often. In between, its lease speaks for it.
constexpr Duration status_interval = std::chrono::minutes(5);

Json node_conditions(Time now, Time since) {
  Json conditions;
  for (const auto& [type, reason] : {std::pair{"MemoryPressure", "KubeletHasSufficientMemory"},
                                     {"DiskPressure", "KubeletHasNoDiskPressure"},
                                     {"PIDPressure", "KubeletHasSufficientPID"},
                                     {"Ready", "KubeletReady"}}) {
    conditions.push_back(
        Json::object({{"type", type},
                      {"status", std::string_view(type) == "Ready" ? "True" : "False"},
                      {"reason", reason},
                      {"message", "simulated"},
                      {"lastHeartbeatTime", format_time(now)},
                      {"lastTransitionTime", format_time(since)}}));
  }
  return conditions;
}

Json new_node(const std::string& name, const std::string& address, const Json& server) {
  const Time now = Clock::system().wall();
  const Json capacity = Json::object({{"cpu", "1000"},
                                      {"memory", "4Ti"},
                                      {"ephemeral-storage", "100Ti"},
                                      {"pods", std::to_string(NodeOptions::pods_per_node)}});
  const std::string_view platform = server["platform"].string_or();
  const std::string_view architecture = platform.substr(platform.find('/') + 1);
  Json node;
  node["metadata"]["name"] = name;
  node["metadata"]["labels"] = Json::object({{"kubernetes.io/hostname", name},
                                             {"kubernetes.io/os", "linux"},
                                             {"kubernetes.io/arch", architecture}});
  node["status"] = Json::object(
      {{"capacity", capacity},
       {"allocatable", capacity},
       {"conditions", node_conditions(now, now)},
       {"addresses", Json::array({Json::object({{"type", "InternalIP"}, {"address", address}}),
                                  Json::object({{"type", "Hostname"}, {"address", name}})})},
       {"nodeInfo", Json::object({{"kubeletVersion", server["gitVersion"]},
                                  {"containerRuntimeVersion", "containerd://simulated"},
                                  {"osImage", "Keelson sandbox"},
                                  {"operatingSystem", "linux"},
                                  {"architecture", architecture}})}});
  return node;
}

Json node_lease(const core::v1::Node& node, Time now) {
  Json lease;
  lease["metadata"]["name"] = node.name();
  lease["metadata"]["ownerReferences"].push_back(Json::object(
      {{"apiVersion", "v1"}, {"kind", "Node"}, {"name", node.name()}, {"uid", node.uid()}}));
  lease["spec"] = Json::object({{"holderIdentity", node.name()},
                                {"leaseDurationSeconds", 40},
                                {"renewTime", format_micro_time(now)}});
  return lease;
}

/// The conditions that are due to be written, or null.
Json due_node_conditions(const core::v1::Node& node, Time now) {
  for (const auto condition : node.status().conditions()) {
    if (condition.type() != "Ready" || condition.status() != "True") continue;
    if (now - condition.last_heartbeat_time().value_or(Time()) < status_interval) return {};
    return node_conditions(now, condition.last_transition_time().value_or(now));
  }
  return node_conditions(now, now);
}

}  // namespace

bool is_reachable(const core::v1::Node& node) {
  return node && node.annotation(annotations::unreachable) != "true";
}

Heartbeats::Heartbeats(Client client, const NodeOptions& options)
    : client_(std::move(client)), interval_(options.lease_interval) {
  for (int number = 1; number <= options.count; ++number) {
    addresses_.emplace(fmt::format("node-{}", number), fmt::format("198.19.255.{}", number));
  }
}

Result<> Heartbeats::register_nodes(const std::stop_token& stop) const {
  const net::Response version = KEELSON_TRY(client_.request({.path = "/version"}, stop));
  const Json server = KEELSON_TRY(Json::parse(version.body));
  for (const auto& [name, address] : addresses_) {
    const auto made =
        client_.api<core::v1::Node>().create(new_node(name, address, server), {}, stop);
    if (!made && !failed_with(made, Code::already_exists)) return fail(made.error());
  }
  return {};
}

std::string Heartbeats::address_of(std::string_view node) const {
  const auto found = addresses_.find(node);
  return found != addresses_.end() ? found->second : "";
}

Result<Duration> Heartbeats::beat(const core::v1::Node& node, const std::stop_token& stop) {
  const Clock& clock = Clock::system();
  const std::string name(node.name());
  if (!renewed_.contains(name) || clock.now() >= renewed_[name] + interval_) {
    KEELSON_TRY(client_.api<coordination::v1::Lease>("kube-node-lease")
                    .apply(node_lease(node, clock.wall()), {.force = true}, stop));
    renewed_[name] = clock.now();
  }
  if (Json conditions = due_node_conditions(node, clock.wall()); !conditions.is_null()) {
    Json patch;
    patch["status"]["conditions"] = std::move(conditions);
    KEELSON_TRY(client_.api<core::v1::Node>().patch_status(name, Patch::strategic(patch), stop));
  }
  return renewed_[name] + interval_ - clock.now();
}

}  // namespace keelson::sandbox
