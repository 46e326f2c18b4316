#include "probes.h"

#include <utility>

#include <keelson/core/log.h>
#include <keelson/net/listen_address.h>

#include "catching.h"

namespace keelson::detail {
namespace {

net::ServerResponse answer_checks(const std::vector<NamedCheck>& checks) {
  std::string failed;
  for (const auto& [name, check] : checks) {
    const Result<> result = catching(check);
    if (result) continue;
    // Anyone may ask, so the reason goes to the log alone.
    log::info("check failed", {{"check", name}, {"error", result.error().text()}});
    failed += "[-]" + name + " failed\n";
  }
  if (failed.empty()) return {.body = "ok"};
  return {.status = 500, .body = failed};
}

net::ServerResponse answer_probe(const Probes& probes, const net::ServerRequest& request) {
  if (request.method != "GET" && request.method != "HEAD") {
    return {.status = 405, .body = "use GET\n", .headers = {{"Allow", "GET, HEAD"}}};
  }
  if (request.path == "/healthz") return answer_checks(probes.health);
  if (request.path == "/readyz") return answer_checks(probes.ready);
  if (request.path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = probes.metrics.text()};
  }
  return {.status = 404, .body = "try /healthz, /readyz or /metrics\n"};
}

}  // namespace

Result<net::HttpServerOptions> listening_on(std::string_view address) {
  const auto listen = KEELSON_TRY(net::ListenAddress::parse(address));
  return net::HttpServerOptions{
      .address = listen.ip(), .port = listen.port, .max_body_bytes = 1024};
}

Result<net::HttpServer> serve_probes(std::string_view address, Probes probes) {
  auto options = KEELSON_TRY(listening_on(address));
  return net::HttpServer::start(std::move(options),
                                [probes = std::move(probes)](const net::ServerRequest& request) {
                                  return answer_probe(probes, request);
                                });
}

}  // namespace keelson::detail
