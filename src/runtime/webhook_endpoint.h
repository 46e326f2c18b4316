#pragma once

#include <map>
#include <string>

#include <keelson/net/http_server.h>
#include <keelson/runtime/admission.h>
#include <keelson/runtime/metrics.h>

namespace keelson::detail {

/// Webhooks as an HTTP handler, with their metrics. Thread-safe.
class WebhookEndpoint {
 public:
  WebhookEndpoint(Webhooks webhooks, Metrics metrics);

  [[nodiscard]] net::ServerResponse answer(const net::ServerRequest& request) const;

 private:
  struct Series {
    Gauge in_flight;
    Histogram latency;
  };

  Webhooks webhooks_;
  Metrics metrics_;
  std::map<std::string, Series> series_;
};

}  // namespace keelson::detail
