#include "client_metrics.h"

namespace keelson::detail {

Hook report_requests(const Client& client, const Metrics& metrics) {
  return client.observe([metrics](const RequestInfo& request) {
    const std::string host(request.host);
    const std::string method(request.method);
    const std::string code = request.status != 0 ? std::to_string(request.status) : "<error>";
    metrics
        .counter("rest_client_requests_total", "Attempts at requests to the API server.",
                 {{"code", code}, {"host", host}, {"method", method}})
        .add();
    metrics
        .histogram("rest_client_request_duration_seconds",
                   "How long the API server took to answer.", {{"host", host}, {"verb", method}})
        .observe(std::chrono::duration<double>(request.duration).count());
  });
}

}  // namespace keelson::detail
