#include <algorithm>
#include <set>

#include <keelson/core/text.h>

#include "agent.h"
#include "node_labels.h"

namespace keelson::scheduler::nomad {
namespace {

std::int64_t cores_of(const Json& node) {
  const Json& resources = node["NodeResources"];
  return std::max<std::int64_t>({resources["Cpu"]["TotalCpuCores"].int_or(),
                                 std::ssize(resources["Processors"]["Topology"]["Cores"].items()),
                                 1});
}

std::int64_t node_mhz_per_core(const Json& node) {
  return std::max<std::int64_t>(node["NodeResources"]["Cpu"]["CpuShares"].int_or() / cores_of(node),
                                1);
}

Result<Json> node_stubs(Agent& agent, const Call& call) {
  return agent.api.send({"nodes", "", {{"resources", "true"}}}, call);
}

Node node_of(const Json& whole) {
  Node node{.metadata = {.name = text_of(whole["Name"]),
                         .labels = strings_of(whole["Meta"]),
                         .annotations = {{derived("datacenter"), text_of(whole["Datacenter"])},
                                         {derived("pool"), text_of(whole["NodePool"])}},
                         .uid = text_of(whole["ID"])},
            .unschedulable = whole["SchedulingEligibility"] == "ineligible"};
  const Json& attributes = whole["Attributes"];
  for (const WellKnownLabel& known : well_known_labels) {
    node.metadata.labels[std::string(known.key)] =
        known.key == hostname_label ? node.metadata.name : text_of(attributes[known.attribute]);
  }
  const Json& reserved = whole["ReservedResources"];
  const std::int64_t millis = cores_of(whole) * 1000;
  const std::int64_t memory = whole["NodeResources"]["Memory"]["MemoryMB"].int_or();
  const bool ready = whole["Status"] == "ready";
  node.status = {.capacity = {millis, memory << 20},
                 .allocatable = {millis - (reserved["Cpu"]["CpuShares"].int_or() * 1000 /
                                           node_mhz_per_core(whole)),
                                 (memory - reserved["Memory"]["MemoryMB"].int_or()) << 20},
                 .phase = ready                               ? "Running"
                          : whole["Status"] == "initializing" ? "Pending"
                                                              : "Terminated",
                 .conditions = {{"Ready", ready ? "True" : "False", text_of(whole["Status"]),
                                 text_of(whole["StatusDescription"])}},
                 .addresses = {{"InternalIP", text_of(attributes["unique.network.ip-address"])}},
                 .version = text_of(attributes["nomad.version"])};
  return node;
}

Json label_changes(const StringMap& before, const StringMap& after) {
  Json changes = Json::object();
  for (const auto& entry : before) {
    if (!after.contains(entry.first)) changes[entry.first] = nullptr;
  }
  for (const auto& [key, value] : after) {
    if (!before.contains(key) || before.at(key) != value) changes[key] = value;
  }
  return changes;
}

}  // namespace

Manifests list_nodes(Agent& agent, const Call& call) {
  // Only a whole node has its Meta.
  const Json stubs = KEELSON_TRY(agent.api.send({"nodes"}, call));
  std::vector<Details::Wanted> wanted;
  for (const Json& stub : stubs.items()) {
    wanted.push_back(
        {{"node/" + net::percent_encode(stub["ID"].string_or())}, stub["ModifyIndex"].int_or()});
  }
  std::vector<Json> nodes = KEELSON_TRY(agent.details.fetch(agent.api, "nodes", wanted, call));
  std::erase(nodes, Json());
  // A machine that was set up again is there twice. The later one keeps the name.
  std::ranges::sort(nodes, std::greater(),
                    [](const Json& node) { return node["CreateIndex"].int_or(); });
  std::set<std::string> names;
  std::vector<Json> manifests;
  for (const Json& whole : nodes) {
    Node node = node_of(whole);
    if (!names.insert(node.metadata.name).second)
      node.metadata.name += "-" + node.metadata.uid.substr(0, 8);
    manifests.push_back(to_manifest(node));
  }
  return manifests;
}

Result<Written> write_node(Agent& agent, const Submission& submission, const Call& call) {
  if (submission.current.is_null()) return refuse(Kind::node, "create", "start a Nomad client");
  const Node current = KEELSON_TRY(from_manifest<Node>(submission.current));
  const Node wanted = KEELSON_TRY(from_manifest<Node>(submission.manifest));
  if (!object_of(wanted.metadata.annotations).empty())
    return refuse(Kind::node, "metadata.annotations");
  Json changes = label_changes(current.metadata.labels, wanted.metadata.labels);
  for (const WellKnownLabel& known : well_known_labels) {
    if (changes.get(known.key).is_string())
      return refuse(Kind::node, "a change to the label " + quote(known.key));
    changes.erase(known.key);
  }
  const std::string& id = current.metadata.uid;
  const bool cordons = wanted.unschedulable != current.unschedulable;
  const Json eligibility = Json::object(
      {{"NodeID", id}, {"Eligibility", wanted.unschedulable ? "ineligible" : "eligible"}});
  const Json metadata = Json::object({{"NodeID", id}, {"Meta", changes}});
  if (changes.empty() && !cordons) return Written{submission.current, Outcome::unchanged};
  if (submission.dry_run) {
    return Written{submission.manifest, Outcome::configured, Json::array({metadata, eligibility})};
  }

  if (!changes.empty()) {
    KEELSON_TRY(agent.api.send({"client/metadata", "", {{"node_id", id}}, "POST", metadata}, call));
  }
  if (cordons)
    KEELSON_TRY(agent.api.send({"node/" + id + "/eligibility", "", {}, "POST", eligibility}, call));
  // The client tells the servers of new metadata in its own time.
  while (true) {
    const Json whole = KEELSON_TRY(agent.api.send({"node/" + id}, call));
    if (std::ranges::all_of(changes.members(), [&](const auto& change) {
          return whole["Meta"][change.first] == change.second;
        })) {
      Node node = node_of(whole);
      node.metadata.name = current.metadata.name;
      return Written{to_manifest(node), Outcome::configured};
    }
    KEELSON_TRY(call.pause(std::chrono::milliseconds(250)));
  }
}

Result<> remove_node(Agent& agent, const Removal& removal, const Call& call) {
  const std::string id = text_of(removal.current["metadata"]["uid"]);
  KEELSON_TRY(agent.api.send({"node/" + id + "/purge", "", {}, "POST"}, call));
  return {};
}

Result<std::int64_t> mhz_per_core(Agent& agent, const Call& call) {
  if (const std::int64_t known = agent.mhz_per_core; known != 0) return known;
  const auto stubs = node_stubs(agent, call);
  if (!stubs && stubs.error().code != Code::forbidden) return fail(stubs.error());
  if (!stubs || stubs->empty()) {
    return fail(Code::invalid,
                "Nomad counts CPU in MHz, and no node can be read to learn a core's; let the token "
                "read nodes, or give the setting mhz_per_core");
  }
  std::int64_t slowest = INT32_MAX;
  for (const Json& stub : stubs->items()) slowest = std::min(slowest, node_mhz_per_core(stub));
  agent.mhz_per_core = slowest;
  return slowest;
}

Result<std::int64_t> mhz_for_reading(Agent& agent, const Call& call) {
  const auto known = mhz_per_core(agent, call);
  return failed_with(known, Code::invalid) ? 1000 : known;
}

Result<std::string> host_network_at(Agent& agent, Kind kind, const std::string& address,
                                    const Call& call) {
  const Json stubs = KEELSON_TRY(node_stubs(agent, call));
  for (const Json& stub : stubs.items()) {
    for (const Json& network : stub["NodeResources"]["NodeNetworks"].items()) {
      for (const Json& known : network["Addresses"].items()) {
        if (known["Address"] == address) return text_of(known["Alias"]);
      }
    }
  }
  return refuse(kind, "ports[].hostIP " + quote(address), "no client has a host_network there");
}

}  // namespace keelson::scheduler::nomad
