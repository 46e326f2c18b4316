#include "agent/endpoints.h"

#include <algorithm>
#include <utility>

#include "agent/edits.h"
#include "agent/kinds.h"

namespace keelson::edge::agent {
namespace {

std::string_view address_of(const Json& pod, bool ipv6) {
  for (const Json& item : pod["status"]["podIPs"].items()) {
    const std::string_view ip = item["ip"].string_or();
    if ((ip.find(':') != std::string_view::npos) == ipv6) return ip;
  }
  return {};
}

/// `pod` is null if it has gone.
void describe_pod(Json& endpoint, const Json& pod, bool ipv6, bool publish_unready) {
  const std::string_view address = address_of(pod, ipv6);
  const std::string_view phase = pod["status"]["phase"].string_or();
  const bool there = !address.empty() && phase != "Succeeded" && phase != "Failed";
  const bool terminating = !pod["metadata"]["deletionTimestamp"].is_null();
  const bool serving = there && is_ready(pod);
  if (there) endpoint["addresses"] = Json::array({address});
  Json& conditions = endpoint["conditions"];
  conditions["ready"] = (there && publish_unready) || (serving && !terminating);
  conditions["serving"] = serving;
  conditions["terminating"] = terminating;
}

Result<bool> publishes_unready(const Transaction& transaction, const ObjectId& id,
                               const Json& slice) {
  const Json& name = slice["metadata"]["labels"]["kubernetes.io/service-name"];
  const ObjectId service_id{services, id.ns, std::string(name.string_or())};
  if (transaction.entry(service_id) == nullptr) return false;
  const Json service = KEELSON_TRY(transaction.object(service_id));
  return service["spec"]["publishNotReadyAddresses"].bool_or();
}

Result<> correct_slice(Transaction& transaction, const ObjectId& id) {
  const Json original = KEELSON_TRY(transaction.object(id));
  const std::string_view family = original["addressType"].string_or();
  if (family == "FQDN" || original["endpoints"].empty()) return {};
  const bool publish_unready = KEELSON_TRY(publishes_unready(transaction, id, original));
  const Entry& held = *transaction.entry(id);
  Json slice = original;
  Entry entry = held;
  entry.local_pods.clear();
  for (Json& endpoint : slice["endpoints"].edit_items()) {
    const Json& target = endpoint.get("targetRef");
    if (endpoint.get("nodeName").string_or() != transaction.before().node() ||
        target["kind"].string_or() != "Pod") {
      continue;
    }
    const ObjectId pod_id{pods, id.ns, std::string(target["name"].string_or())};
    entry.local_pods.push_back(pod_id.name);
    const Entry* pod = transaction.entry(pod_id);
    if (pod == nullptr && transaction.before().entry(pod_id) == nullptr) continue;
    const bool same =
        pod != nullptr && !pod->hidden && target["uid"].string_or(pod->uid) == pod->uid;
    describe_pod(endpoint, same ? KEELSON_TRY(transaction.object(pod_id)) : Json(),
                 family == "IPv6", publish_unready);
  }
  if (slice != original || entry.local_pods != held.local_pods) {
    transaction.put(id, std::move(entry), std::move(slice));
  }
  return {};
}

}  // namespace

Result<> correct_endpoints(Transaction& transaction) {
  const std::vector<ObjectId> delivered = transaction.changed(endpoint_slices);
  std::set<ObjectId> slices(delivered.begin(), delivered.end());
  for (const ObjectId& pod : transaction.changed(pods)) {
    for (const auto& [id, entry] : transaction.before().of(endpoint_slices, pod.ns)) {
      if (std::ranges::count(entry.local_pods, pod.name) > 0) slices.insert(id);
    }
  }
  for (const ObjectId& id : slices) {
    if (transaction.entry(id) != nullptr) KEELSON_TRY(correct_slice(transaction, id));
  }
  return {};
}

}  // namespace keelson::edge::agent
