#include "probes.h"

#include <utility>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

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
  const auto colon = address.rfind(':');
  const auto port = parse_int(address.substr(colon + 1));
  if (colon == std::string_view::npos || !port || !std::in_range<std::uint16_t>(*port)) {
    return fail(Code::invalid,
                quote(address) + " is not an address such as 127.0.0.1:8080 or :8080");
  }
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  return net::HttpServerOptions{.address = std::string(host.empty() ? "0.0.0.0" : host),
                                .port = static_cast<std::uint16_t>(*port),
                                .max_body_bytes = 1024};
}

Result<net::HttpServer> serve_probes(std::string_view address, Probes probes) {
  auto options = KEELSON_TRY(listening_on(address));
  return net::HttpServer::start(std::move(options),
                                [probes = std::move(probes)](const net::ServerRequest& request) {
                                  return answer_probe(probes, request);
                                });
}

}  // namespace keelson::detail
