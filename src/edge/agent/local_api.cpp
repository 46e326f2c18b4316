#include "agent/local_api.h"

#include <utility>

#include <keelson/core/text.h>

#include "agent/local_writes.h"

namespace keelson::edge::agent {
namespace {

constexpr std::string_view signing_requests = "certificatesigningrequests.certificates.k8s.io";

const Kind* kind_at(const Route& route) {
  const Kind* kind = find_kind(route.id.resource);
  return kind != nullptr && kind->resource->version == route.version ? kind : nullptr;
}

}  // namespace

Result<> LocalApi::handle(const net::ServerRequest& request,
                          const std::shared_ptr<net::Reply>& reply, Caller caller) const {
  if (request.path == "/healthz" || request.path == "/readyz") {
    if (request.path == "/readyz") KEELSON_TRY(require_complete(false));
    reply->send(200, "text/plain", "ok");
    return {};
  }
  auto parsed = Route::parse(request.path);
  if (!parsed) {
    const Json document = discovery_document(request.path);
    if (document.is_null()) return fail(parsed.error());
    reply->send(200, json_type, document.dump());
    return {};
  }
  const Exchange exchange{request, reply, *std::move(parsed)};
  const Route& route = exchange.route;
  if (!request.parameter("dryRun").empty()) {
    return fail(Code::invalid, "the edge agent does no dry runs");
  }
  if (EventBacklog::is_about(route)) return events.take(exchange);

  const Kind* kind = kind_at(route);
  const bool reads = request.method == "GET" && route.subresource.empty();
  if (caller == Caller::network) {
    if (!reads || kind == nullptr || kind->readers == Kind::Readers::kubelet) {
      return fail(Code::forbidden,
                  "kube-proxy and DNS may not " + printable(request.method + ' ' + request.path));
    }
    KEELSON_TRY(require_complete(true));
  }
  if (kind != nullptr) {
    KEELSON_TRY(require_complete(kind->readers == Kind::Readers::cluster_network));
    return reads ? read(exchange, *kind) : write(exchange);
  }
  if (route.id.resource == "leases.coordination.k8s.io") return lease.handle(exchange);
  if (route.id.resource == "serviceaccounts" && route.subresource == "token" &&
      request.method == "POST") {
    return tokens.request(exchange);
  }
  if (reads && (route.id.name.empty() || exchange.has_flag("watch"))) {
    if (route.id.resource == signing_requests) return poll_signing_request(exchange);
    return fail(Code::not_found, "the edge agent can't list or watch " + quote(request.path));
  }
  return forward(exchange);
}

Result<> LocalApi::require_complete(bool cluster_network) const {
  if (!holdings.standing().synced) {
    return fail(Code::unavailable,
                "the edge agent's store is new or was damaged, and no hub has filled it yet");
  }
  if (cluster_network && !holdings.standing().cluster_network) {
    return fail(Code::unavailable,
                "the edge agent has nothing for kube-proxy and DNS: it needs --cluster-network, "
                "and to have reached a hub since");
  }
  return {};
}

Result<> LocalApi::read(const Exchange& exchange, const Kind& kind) const {
  const ObjectId& id = exchange.route.id;
  if (exchange.has_flag("watch")) return watches.start(exchange, *kind.resource);
  if (id.name.empty()) return watches.list(exchange, *kind.resource);
  if (holdings.visible(id) != nullptr) return exchange.answer(200, KEELSON_TRY(holdings.body(id)));
  return kind.ask_if_missing && upstream.channel() ? forward(exchange) : no_such(id);
}

Result<> LocalApi::write(const Exchange& exchange) const {
  const auto& [id, version, subresource] = exchange.route;
  const std::string& method = exchange.request.method;
  const bool whole = subresource.empty();
  const bool edit = (method == "PATCH" || method == "PUT") &&
                    (id.resource == csi_nodes ? whole
                                              : subresource == "status" &&
                                                    (id.resource == pods || id.resource == nodes));
  if (edit && holdings.visible(id) != nullptr) return edit_locally(holdings, exchange);
  if (edit && id.resource == pods) return no_such(id);
  if (method == "DELETE" && whole && id.resource == pods) return delete_locally(holdings, exchange);
  if (method == "POST" && id.name.empty()) {
    if (id.resource == csi_nodes) return create_locally(holdings, exchange);
    if (id.resource == nodes && holdings.visible({nodes, {}, holdings.node()}) != nullptr) {
      return fail(Code::already_exists, "nodes " + quote(holdings.node()) + " already exists");
    }
  }
  return forward(exchange);
}

Result<> LocalApi::forward(const Exchange& exchange) const {
  Request request = as_forwarded(exchange.request);
  // A precondition names our version of an object, of which the API server knows nothing.
  const Entry* held = holdings.visible(exchange.route.id);
  if (held != nullptr && (request.method == "PATCH" || request.method == "PUT")) {
    if (auto body = exchange.body(); body && version_of(*body) == held->version) {
      (*body)["metadata"]["resourceVersion"] = std::to_string(held->origin_version);
      request.body = body->dump();
      if (request.method == "PUT") request.content_type = json_type;
    }
  }
  upstream.call(std::move(request), [reply = exchange.reply](Response response) {
    relay(*reply, std::move(response));
  });
  return {};
}

// The link carries no watches. A kubelet that waits for its certificate lists its request by name,
// and does so again, after a pause of its own, each time that its watch is said to have expired.
Result<> LocalApi::poll_signing_request(const Exchange& exchange) const {
  const ObjectId id = KEELSON_TRY(Filter::parse(exchange, holdings.node())).scope();
  if (id.name.empty() || exchange.has_flag("sendInitialEvents")) {
    return fail(Code::invalid, "a signing request can only be listed by name here");
  }
  if (exchange.has_flag("watch")) {
    const Json expired = status_of({.code = Code::expired, .message = "list it again"});
    return exchange.answer(200, watch_event("ERROR", expired.dump()));
  }
  const Resource* resource =
      find_builtin_resource("certificates.k8s.io/v1", "CertificateSigningRequest");
  upstream.call({.method = "GET", .path = path_of(*resource, id)},
                [resource, reply = exchange.reply](Response response) {
                  if (succeeded(response) || response.status == 404) {
                    const std::string items = succeeded(response) ? response.body : "";
                    response = {.status = 200, .body = list_opening(*resource, 1) + items + "]}"};
                  }
                  relay(*reply, std::move(response));
                });
  return {};
}

}  // namespace keelson::edge::agent
