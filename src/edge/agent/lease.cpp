#include "agent/lease.h"

#include <algorithm>

namespace keelson::edge::agent {

Result<> Lease::handle(const Exchange& exchange) {
  const ObjectId& id = exchange.route.id;
  const std::string& method = exchange.request.method;
  const bool renewal = method == "POST" || method == "PUT";
  Json lease = renewal ? KEELSON_TRY(exchange.body()) : Json();
  const std::string_view name = renewal ? lease.get("metadata")["name"].string_or() : id.name;
  if (id.ns != "kube-node-lease" || name != node_ || (!renewal && method != "GET")) {
    return fail(Code::forbidden, "only this node's own Lease can be read and renewed here");
  }
  if (!renewal) return body_.empty() ? no_such(id) : exchange.answer(200, body_);

  const auto seconds = static_cast<int>(
      std::clamp<std::int64_t>(lease.get("spec")["leaseDurationSeconds"].int_or(40), 1, 86400));
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";
  lease["metadata"]["resourceVersion"] = std::to_string(++renewals_);
  body_ = lease.dump();
  expires_ = clock_.after(std::chrono::seconds(seconds));
  upstream_.tell(Heartbeat{.lease_seconds = seconds});
  return exchange.answer(method == "POST" ? 201 : 200, body_);
}

}  // namespace keelson::edge::agent
