#include "compose/labels.h"
#include "compose/render.h"

namespace keelson::scheduler::compose {
namespace {

// An engine can only run a command in the container. The user's text is never part of a script.
constexpr std::string_view http_probe_script =
    R"(unset http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY; )"
    R"(if command -v curl >/dev/null; then exec curl -fgksS -o /dev/null "$@" "$0"; fi; )"
    R"(case $0 in https:*) set -- --no-check-certificate "$@";; esac; )"
    R"(exec wget -q -O /dev/null "$@" "$0")";
constexpr std::string_view tcp_probe_script =
    R"(if command -v bash >/dev/null; then exec bash -c ': </dev/tcp/127.0.0.1/$0' "$0"; fi; )"
    R"(nc -z 127.0.0.1 "$0" 2>/dev/null || nc 127.0.0.1 "$0" -e true)";

Result<Json> probe_command(const Probe& probe, const PodSpec& spec, const StringMap& variables,
                           const Whereabouts& where) {
  Json test = Json::array({"CMD"});
  for (const std::string& word : probe.command) test.push_back(expand(word, variables));
  if (!probe.command.empty()) return test;

  const auto port = port_number(spec, probe.http ? probe.http->port : probe.tcp_port.value_or(0));
  if (!port) return fail(Code::invalid, where.container + "readinessProbe names no known port");
  if (!probe.http) return Json::array({"CMD", "sh", "-c", tcp_probe_script, std::to_string(*port)});

  const HttpProbe& http = *probe.http;
  const std::string url = (http.scheme == "HTTPS" ? "https://" : "http://") +
                          (http.host.empty() ? "127.0.0.1" : http.host) + ":" +
                          std::to_string(*port) + (http.path.starts_with('/') ? "" : "/") +
                          http.path;
  test = Json::array({"CMD", "sh", "-c", http_probe_script, url});
  for (const HttpHeader& header : http.headers) {
    test.push_back("--header");
    test.push_back(header.name + ": " + header.value);
  }
  return test;
}

}  // namespace

Result<Json> render_health_check(const Container& container, const PodSpec& spec,
                                 const StringMap& variables, const Whereabouts& where) {
  using namespace std::chrono_literals;
  if (container.liveness_probe || container.startup_probe) {
    return refuse(where.kind,
                  where.container + (container.liveness_probe ? "livenessProbe" : "startupProbe"),
                  "Docker never restarts a container for its health; use a readinessProbe");
  }
  if (!container.readiness_probe) return Json();
  const Probe& probe = *container.readiness_probe;
  if (probe.success_threshold.value_or(1) != 1) {
    return refuse(where.kind, where.container + "readinessProbe.successThreshold",
                  "one success makes a container healthy");
  }
  return Json::object({{"Test", KEELSON_TRY(probe_command(probe, spec, variables, where))},
                       {"Interval", Duration(probe.period.value_or(10s)).count()},
                       {"Timeout", Duration(probe.timeout.value_or(1s)).count()},
                       {"StartPeriod", Duration(probe.initial_delay.value_or(0s)).count()},
                       {"Retries", probe.failure_threshold.value_or(3)}});
}

}  // namespace keelson::scheduler::compose
