#include <map>
#include <set>
#include <tuple>

#include <keelson/core/text.h>
#include <keelson/sync/derived.h>

namespace keelson::sync {
namespace {

// A label's value can't hold a comma, so annotations count too. A label wins.
std::map<std::string, std::string> export_settings(const Json& metadata) {
  std::map<std::string, std::string> settings;
  for (const char* where : {"labels", "annotations"}) {
    for (const auto& [key, value] : metadata[where].members()) {
      if (!value.string_or().empty() || key.starts_with("BCS-WEIGHT-")) {
        settings.emplace(key, value.string_or());
      }
    }
  }
  return settings;
}

Json ready_backends(const Json& metadata, const Json& port, const std::vector<Json>& slices) {
  std::set<std::pair<std::string_view, std::int64_t>> targets;
  for (const Json& slice : slices) {
    if (slice["metadata"]["namespace"] != metadata["namespace"] ||
        slice["metadata"]["labels"]["kubernetes.io/service-name"] != metadata["name"] ||
        slice["addressType"].string_or() == "FQDN") {
      continue;
    }
    for (const Json& target : slice["ports"].items()) {
      const std::int64_t number = target["port"].int_or();
      if (target["name"].string_or() != port["name"].string_or() || number < 1) continue;
      for (const Json& endpoint : slice["endpoints"].items()) {
        // The API gives no meaning to further addresses, and takes an absent condition as ready.
        const std::string_view address = endpoint["addresses"][0].string_or();
        if (!address.empty() && endpoint["conditions"]["ready"].bool_or(true)) {
          targets.emplace(address, number);
        }
      }
    }
  }
  Json backends;
  for (const auto& [address, number] : targets) {
    backends.push_back(Json::object({{"targetIP", address}, {"targetPort", number}}));
  }
  return backends;
}

// The hosts and paths that lead to a port. The first is the port by itself.
std::set<std::pair<std::string_view, std::string_view>> routes_to(
    const Json& metadata, const Json& port, const std::vector<Json>& ingresses) {
  std::set<std::pair<std::string_view, std::string_view>> routes;
  routes.emplace();
  for (const Json& ingress : ingresses) {
    if (ingress["metadata"]["namespace"] != metadata["namespace"]) continue;
    for (const Json& rule : ingress["spec"]["rules"].items()) {
      for (const Json& path : rule["http"]["paths"].items()) {
        const Json& backend = path["backend"]["service"];
        const std::string_view name = backend["port"]["name"].string_or();
        // HTTP doesn't go to a UDP port that has the same number.
        const bool to_port = name.empty() ? backend["port"]["number"] == port["port"] &&
                                                port["protocol"].string_or("TCP") == "TCP"
                                          : name == port["name"].string_or();
        if (backend["name"] == metadata["name"] && to_port) {
          routes.emplace(rule["host"].string_or(), path["path"].string_or());
        }
      }
    }
  }
  return routes;
}

Json exported_ports(const Json& service, const std::vector<Json>& slices,
                    const std::vector<Json>& ingresses) {
  std::map<std::tuple<std::int64_t, std::string_view, std::string_view>, const Json*> sorted;
  for (const Json& port : service["spec"]["ports"].items()) {
    sorted[{port["port"].int_or(), port["protocol"].string_or(), port["name"].string_or()}] = &port;
  }
  Json entries;
  for (const auto& [order, port] : sorted) {
    const auto& [number, protocol, name] = order;
    const Json backends = ready_backends(service["metadata"], *port, slices);
    for (const auto& [host, path] : routes_to(service["metadata"], *port, ingresses)) {
      Json& entry = entries.push_back(Json::object({{"BCSVHost", host},
                                                    {"path", path},
                                                    {"protocol", protocol},
                                                    {"servicePort", number},
                                                    {"backends", backends}}));
      if (!name.empty()) entry["name"] = name;
    }
  }
  return entries;
}

}  // namespace

std::optional<Json> export_service(std::string_view cluster, const Json& service,
                                   const std::vector<Json>& endpoint_slices,
                                   const std::vector<Json>& ingresses) {
  const Json& metadata = service["metadata"];
  auto settings = export_settings(metadata);
  if (!settings.contains("BCSGROUP")) return std::nullopt;

  Json record = Json::object({{"cluster", settings["io.tencent.bcs.cluster"]},
                              {"namespace", metadata["namespace"]},
                              {"serviceName", metadata["name"]},
                              {"balance", settings["BCSBALANCE"]},
                              {"serviceWeight", Json::object()},
                              {"sslcert", false},
                              {"maxconn", 0},
                              {"ports", exported_ports(service, endpoint_slices, ingresses)}});
  for (const char* field : {"name", "namespace", "creationTimestamp", "labels", "annotations"}) {
    if (metadata.contains(field)) record["metadata"][field] = metadata[field];
  }
  record["metadata"]["clusterName"] = cluster;
  for (const std::string_view group : split(settings["BCSGROUP"], ',')) {
    record["BCSGroup"].push_back(group);
  }
  constexpr std::string_view weight = "BCS-WEIGHT-";
  for (const auto& [key, value] : settings) {
    if (!key.starts_with(weight)) continue;
    record["serviceWeight"][key.substr(weight.size())] = parse_int(value).value_or(0);
  }
  return record;
}

}  // namespace keelson::sync
