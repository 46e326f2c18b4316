#include <algorithm>

#include <keelson/core/names.h>
#include <keelson/core/text.h>

#include "record.h"
#include "render.h"

namespace keelson::scheduler::nomad {
namespace {

/// In a manifest, 0 asks for the default too.
Duration or_default(std::optional<std::chrono::seconds> time, int seconds) {
  return time && time->count() > 0 ? std::min<std::chrono::seconds>(*time, std::chrono::hours(24))
                                   : std::chrono::seconds(seconds);
}

std::int32_t failures_allowed(const Probe& probe) {
  return probe.failure_threshold.value_or(0) > 0 ? std::min(*probe.failure_threshold, 10'000) : 3;
}

Result<Json> render_check(const Workload& workload, const Probe& probe, const std::string& name,
                          const std::string& at, const std::vector<Port>& ports) {
  const std::string field = at + "." + name + "Probe";
  if (!probe.command.empty()) {
    return refuse(workload.kind, field + ".exec",
                  "only Consul runs commands; use httpGet or tcpSocket");
  }
  if (probe.success_threshold.value_or(1) > 1)
    return refuse(workload.kind, field + ".successThreshold");
  if (probe.http && !probe.http->host.empty())
    return refuse(workload.kind, field + ".httpGet.host");

  const IntOrString target = probe.http ? probe.http->port : probe.tcp_port.value_or(0);
  const auto port = std::ranges::find(
      ports, port_number(workload.pod_template.spec, target).value_or(0), &Port::inside);
  if (port == ports.end()) return refuse(workload.kind, field, "an init container has no probes");
  Json check = Json::object({{"Name", name},
                             {"Type", probe.http ? "http" : "tcp"},
                             {"PortLabel", port->label},
                             {"Interval", or_default(probe.period, 10).count()},
                             {"Timeout", or_default(probe.timeout, 1).count()}});
  if (const auto& http = probe.http) {
    check["Path"] = (http->path.starts_with('/') ? "" : "/") + http->path;
    check["Protocol"] = http->scheme == "HTTPS" ? "https" : "http";
    if (http->scheme == "HTTPS") check["TLSSkipVerify"] = true;  // As the kubelet does.
    for (const HttpHeader& header : http->headers)
      check["Header"][header.name].push_back(header.value);
  }
  return check;
}

}  // namespace

Result<> render_probes(const Workload& workload, const Container& container, const std::string& at,
                       const std::vector<Port>& ports, Json& task) {
  Json checks;
  Duration startup{};
  if (const auto& probe = container.startup_probe) {
    startup = or_default(probe->initial_delay, 0) +
              or_default(probe->period, 10) * failures_allowed(*probe);
    Json& check =
        checks.push_back(KEELSON_TRY(render_check(workload, *probe, "startup", at, ports)));
    check["CheckRestart"] = Json::object({{"Limit", failures_allowed(*probe)},
                                          {"Grace", or_default(probe->initial_delay, 0).count()}});
  }
  if (const auto& probe = container.readiness_probe) {
    checks.push_back(KEELSON_TRY(render_check(workload, *probe, "readiness", at, ports)));
  }
  if (const auto& probe = container.liveness_probe) {
    Json& check =
        checks.push_back(KEELSON_TRY(render_check(workload, *probe, "liveness", at, ports)));
    check["CheckRestart"] =
        Json::object({{"Limit", failures_allowed(*probe)},
                      {"Grace", (startup + or_default(probe->initial_delay, 0)).count()}});
  }
  if (checks.empty()) return {};
  // A check has to belong to a service.
  const Json label = checks.items().front()["PortLabel"];
  task["Services"].push_back(
      Json::object({{"Name", dns_label(workload.metadata.name + "-" + container.name + "-probe")},
                    {"Provider", "nomad"},
                    {"PortLabel", label},
                    {"Meta", Json::object({{probe_key, "true"}})},
                    {"Checks", std::move(checks)}}));
  return {};
}

}  // namespace keelson::scheduler::nomad
