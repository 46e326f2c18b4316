#include "webhook_endpoint.h"

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

net::ServerResponse review_response(const Webhooks& webhooks, const net::ServerRequest& request) {
  if (request.method != "POST") {
    return {.status = 405, .body = "use POST\n", .headers = {{"Allow", "POST"}}};
  }
  const std::string_view type = net::find_header(request.headers, "content-type");
  if (to_lower(trim(type.substr(0, type.find(';')))) != "application/json") {
    return {.status = 415, .body = "send application/json\n"};
  }
  const Result<Json> reply = Json::parse(request.body).and_then([&](const Json& review) {
    return webhooks.answer(request.path, review);
  });
  if (!reply) return {.status = 400, .body = reply.error().text() + '\n'};
  return {.content_type = "application/json", .body = reply->dump()};
}

}  // namespace

WebhookEndpoint::WebhookEndpoint(Webhooks webhooks, Metrics metrics)
    : webhooks_(std::move(webhooks)), metrics_(std::move(metrics)) {
  for (const std::string& path : webhooks_.paths()) {
    series_[path] = {
        metrics_.gauge("controller_runtime_webhook_requests_in_flight",
                       "Admission requests being answered.", {{"webhook", path}}),
        metrics_.histogram("controller_runtime_webhook_latency_seconds",
                           "How long an admission request took.", {{"webhook", path}})};
  }
}

net::ServerResponse WebhookEndpoint::answer(const net::ServerRequest& request) const {
  const auto found = series_.find(request.path);
  if (found == series_.end()) return {.status = 404, .body = "no webhook has this path\n"};
  const Series& series = found->second;
  const Instant start = Clock::system().now();
  series.in_flight.add(1);
  net::ServerResponse response = review_response(webhooks_, request);
  series.in_flight.add(-1);
  series.latency.observe(std::chrono::duration<double>(Clock::system().now() - start).count());
  metrics_
      .counter("controller_runtime_webhook_requests_total", "Admission requests, by HTTP status.",
               {{"code", std::to_string(response.status)}, {"webhook", request.path}})
      .add();
  return response;
}

}  // namespace keelson::detail
