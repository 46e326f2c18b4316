#include <algorithm>
#include <set>

#include <keelson/core/text.h>

#include "../volume_parts.h"
#include "agent.h"

namespace keelson::scheduler::nomad {
namespace {

/// One claim, or one replica's from a template.
struct WantedClaim {
  std::string mounted_as;
  std::string source;
  std::string index;  ///< Such as `[0]`, or empty.
  const ClaimTemplate* pattern = nullptr;

  [[nodiscard]] std::string name(const std::string& suffix) const {
    return source + suffix + index;
  }
};

std::vector<WantedClaim> claims_wanted(const Workload& workload) {
  std::vector<WantedClaim> claims;
  for (const Volume& volume : workload.pod_template.spec.volumes) {
    if (volume.claim) claims.push_back({volume.name, volume.claim->name});
  }
  for (const ClaimTemplate& claim : workload.claim_templates) {
    for (std::int32_t i = 0; i < workload.replicas.value_or(1); ++i) {
      claims.push_back(
          {claim.name, claim_source(workload, claim), "[" + std::to_string(i) + "]", &claim});
    }
  }
  return claims;
}

/// Each one's node, by its name.
Result<StringMap> host_volumes(Agent& agent, const std::string& ns, const Call& call) {
  const auto known =
      KEELSON_TRY(agent.api.send_all({{"volumes", ns, {{"type", "host"}}}, {"nodes"}}, call));
  StringMap nodes;
  for (const Json& volume : known[0].items()) {
    nodes[text_of(volume["Name"])] = text_of(volume["NodeID"]);
  }
  for (const Json& node : known[1].items()) {
    for (const auto& [name, volume] : node["HostVolumes"].members()) {
      // From the client's own file.
      if (volume["ID"].string_or().empty()) nodes[name] = text_of(node["ID"]);
    }
  }
  return nodes;
}

/// A new volume must not stand in for files that the claim keeps in another.
Result<> check_parts(const Workload& workload, const WantedClaim& claim, const StringMap& known) {
  std::set<std::string> mounted;
  for (const std::string& part : parts_of_claim(workload.pod_template.spec, claim.mounted_as)) {
    if (known.contains(*mounted.insert(claim.name(detail::part_suffix(part))).first)) continue;
    for (const std::string& outer : detail::outer_suffixes(part)) {
      if (!known.contains(claim.name(outer))) continue;
      return refuse(workload.kind, "the new volumeMounts[].subPath " + quote(part),
                    "it would hide what the volume " + quote(claim.name(outer)) +
                        " holds there; mount that whole, or use another claim");
    }
  }
  if (!mounted.contains(claim.name("")) || known.contains(claim.name(""))) return {};
  for (const auto& [name, node] : known) {
    if (mounted.contains(name) || !name.ends_with(claim.index) ||
        !detail::is_part_of(name.substr(0, name.size() - claim.index.size()), claim.source)) {
      continue;
    }
    return refuse(workload.kind, "volumeMounts[] without a subPath",
                  "it would lack the volume " + quote(name) + "; mount each earlier subPath too");
  }
  return {};
}

/// Gives its node, which Nomad picks if `node` is empty.
Result<std::string> make_host_volume(Agent& agent, const Key& key, const ClaimTemplate* claim,
                                     const std::string& node, const Call& call) {
  Json volume = Json::object(
      {{"Name", key.name}, {"Namespace", key.ns}, {"PluginID", "mkdir"}, {"NodeID", node}});
  if (claim != nullptr && !claim->storage_class.empty()) {
    volume["PluginID"] = claim->storage_class;
    volume["RequestedCapacityMinBytes"] = claim->storage_bytes.value_or(0);
    volume["RequestedCapacityMaxBytes"] = claim->storage_bytes.value_or(0);
  } else {
    volume["Parameters"]["mode"] = "0777";
  }
  for (const char* mode : {"single-node-writer", "single-node-reader-only"}) {
    volume["RequestedCapabilities"].push_back(
        Json::object({{"AttachmentMode", "file-system"}, {"AccessMode", mode}}));
  }
  const Request create{"volume/host/create", key.ns, {}, "PUT", Json::object({{"Volume", volume}})};
  Json made = KEELSON_TRY(agent.api.send(create, call))["Volume"];
  // Until its node has reported it, the job would be told that it can't be placed.
  for (int look = 0; look < 50 && made.get("State") == "pending"; ++look) {
    KEELSON_TRY(call.pause(std::chrono::milliseconds(200)));
    made = KEELSON_TRY(agent.api.send({"volume/host/" + text_of(made.get("ID")), key.ns}, call));
  }
  return text_of(made.get("NodeID"));
}

}  // namespace

Result<> provide_volumes(Agent& agent, const Workload& workload, bool dry_run, const Call& call) {
  const std::vector<WantedClaim> claims = claims_wanted(workload);
  if (claims.empty()) return {};
  const PodSpec& spec = workload.pod_template.spec;
  const std::string& ns = workload.metadata.ns;
  StringMap nodes = KEELSON_TRY(host_volumes(agent, ns, call));
  for (const WantedClaim& claim : claims) KEELSON_TRY(check_parts(workload, claim, nodes));
  if (dry_run) return {};

  for (const WantedClaim& claim : claims) {
    // A pod needs all of them on one node.
    std::string node;
    std::vector<std::string> missing;
    for (const std::string& part : parts_of_claim(spec, claim.mounted_as)) {
      std::string name = claim.name(detail::part_suffix(part));
      if (const auto found = nodes.find(name); found != nodes.end()) {
        node = found->second;
      } else {
        missing.push_back(std::move(name));
      }
    }
    // Inner ones first, or a write that is cut short would be refused the next time.
    std::ranges::reverse(missing);
    for (const std::string& name : missing) {
      node = KEELSON_TRY(make_host_volume(agent, {ns, name}, claim.pattern, node, call));
      nodes[name] = node;
    }
  }
  return {};
}

}  // namespace keelson::scheduler::nomad
