#include "hub/instruments.h"

namespace keelson::edge::hub {

Instruments Instruments::in(const Metrics& metrics) {
  const auto objects = [&](const char* action) {
    return metrics.counter("keelson_edge_objects_total", "Objects sent to nodes or withdrawn",
                           {{"action", action}});
  };
  const auto requests = [&](const char* outcome) {
    return metrics.counter("keelson_edge_requests_total", "Requests from nodes",
                           {{"outcome", outcome}});
  };
  const auto leases = [&](const char* outcome) {
    return metrics.counter("keelson_edge_lease_renewals_total", "Renewals of nodes' Leases",
                           {{"outcome", outcome}});
  };
  return {
      .in_step = metrics.gauge("keelson_edge_nodes_in_step",
                               "Connected nodes that have committed all that they should hold"),
      .unacknowledged_bytes = metrics.gauge("keelson_edge_unacknowledged_bytes",
                                            "Of deliveries under way, before compression"),
      .deliveries = metrics.counter("keelson_edge_deliveries_total", "Transactions sent to nodes"),
      .objects_sent = objects("sent"),
      .objects_withdrawn = objects("withdrawn"),
      .answered = requests("answered"),
      .unanswered = requests("unanswered"),
      .denied = requests("denied"),
      .throttled = requests("throttled"),
      .leases_renewed = leases("renewed"),
      .leases_failed = leases("failed"),
      .forwarding_seconds = metrics.histogram("keelson_edge_forwarding_seconds",
                                              "From a request's arrival to its answer"),
      .tolerations_written = metrics.counter("keelson_edge_toleration_writes_total",
                                             "Pods whose toleration was set for autonomy"),
  };
}

}  // namespace keelson::edge::hub
