#include <algorithm>

#include "compose/labels.h"
#include "compose/render.h"

namespace keelson::scheduler::compose {
namespace {

using namespace std::chrono_literals;

// An engine can only run a command in the container. The user's text comes in as arguments.
constexpr std::string_view http_probe_script =
    R"(unset http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY; )"
    R"(if command -v curl >/dev/null; then exec curl -fgksS -o /dev/null "$@" "$0"; fi; )"
    R"(case $0 in https:*) set -- --no-check-certificate "$@";; esac; )"
    R"(exec wget -q -O /dev/null "$@" "$0")";
constexpr std::string_view tcp_probe_script =
    R"(if command -v bash >/dev/null; then exec bash -c ': </dev/tcp/127.0.0.1/$0' "$0"; fi; )"
    R"(nc -z 127.0.0.1 "$0" 2>/dev/null || nc 127.0.0.1 "$0" -e true)";

// The engine never restarts a container for its health, so the check itself ends one that has
// missed too often. A miss is counted beforehand, as the check may hang. /dev/shm is empty after
// each start. `guard FIRST_TICK MISSES_TO_TERM MISSES_TO_KILL COMMAND...`
constexpr std::string_view guard_script = R"(state=/dev/shm/.keelson-probes ticks=0 misses=0 up=0
[ ! -s $state ] || read -r ticks misses up <$state
save() { echo $ticks $misses $up >$state; }
guard() {
  [ $ticks -ge $1 ] || return
  misses=$((misses + 1)); save
  [ $misses -ne $2 ] || kill 1
  [ $misses -lt $3 ] || kill -9 -1
  [ $misses -lt $2 ] || exit 1
  shift 3; "$@" && misses=0 && save
}
ticks=$((ticks + 1)); save
)";

std::chrono::seconds period_of(const Probe& probe) {
  return probe.period.value_or(0s) > 0s ? *probe.period : 10s;
}

std::int64_t ticks_in(std::chrono::seconds span, std::chrono::seconds tick) {
  return (span + tick - 1s) / tick;
}

// As many checks as take as long as the probe's failures would.
std::int64_t misses_of(const Probe& probe, std::chrono::seconds tick) {
  const std::int32_t threshold = probe.failure_threshold.value_or(0);
  return ticks_in(period_of(probe) * (threshold > 0 ? threshold : 3), tick);
}

std::string shell_words(const Json& words) {
  std::string text;
  for (const Json& word : words.items()) {
    text += " '";
    for (const char c : word.string_or())
      text += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
    text += "'";
  }
  return text;
}

Result<Json> probe_command(const Probe& probe, const PodSpec& spec, const StringMap& variables,
                           const Whereabouts& where) {
  Json test;
  for (const std::string& word : probe.command) test.push_back(expand(word, variables));
  if (!probe.command.empty()) return test;

  const auto port = port_number(spec, probe.http ? probe.http->port : probe.tcp_port.value_or(0));
  if (!port) return fail(Code::invalid, where.container + "ports lacks the port of a probe");
  if (!probe.http) return Json::array({"sh", "-c", tcp_probe_script, std::to_string(*port)});

  const HttpProbe& http = *probe.http;
  const std::string url = (http.scheme == "HTTPS" ? "https://" : "http://") +
                          (http.host.empty() ? "127.0.0.1" : http.host) + ":" +
                          std::to_string(*port) + (http.path.starts_with('/') ? "" : "/") +
                          http.path;
  test = Json::array({"sh", "-c", http_probe_script, url});
  for (const HttpHeader& header : http.headers) {
    test.push_back("--header");
    test.push_back(header.name + ": " + header.value);
  }
  return test;
}

Result<Json> guarded_command(const Container& container, const PodSpec& spec,
                             const StringMap& variables, const Whereabouts& where,
                             std::chrono::seconds tick) {
  const auto guard = [&](const Probe& probe) -> Result<std::string> {
    const std::int64_t term = misses_of(probe, tick) + 1;
    const std::int64_t kill = term + ticks_in(spec.termination_grace.value_or(30s), tick);
    return "guard " + std::to_string(ticks_in(probe.initial_delay.value_or(0s), tick)) + " " +
           std::to_string(term) + " " + std::to_string(kill) +
           shell_words(KEELSON_TRY(probe_command(probe, spec, variables, where)));
  };
  std::string script(guard_script);
  if (container.startup_probe) {
    script += "[ $up = 1 ] || " + KEELSON_TRY(guard(*container.startup_probe)) +
              " || exit 1\nup=1; save\n";
  }
  if (container.liveness_probe) script += KEELSON_TRY(guard(*container.liveness_probe)) + "\n";
  script += container.readiness_probe ? shell_words(KEELSON_TRY(probe_command(
                                            *container.readiness_probe, spec, variables, where)))
                                      : "true";
  return Json::array({"sh", "-c", script});
}

}  // namespace

Result<> render_health_check(Json& body, const Container& container, const PodSpec& spec,
                             const StringMap& variables, const Whereabouts& where) {
  std::chrono::seconds tick = std::chrono::seconds::max();
  std::chrono::seconds timeout = 0s;
  for (const auto* probe :
       {&container.readiness_probe, &container.liveness_probe, &container.startup_probe}) {
    if (!*probe) continue;
    tick = std::min(tick, period_of(**probe));
    timeout += std::max((*probe)->timeout.value_or(1s), 1s);
  }
  Json& check = body["Healthcheck"];
  if (timeout == 0s) return {};
  const Probe readiness = container.readiness_probe.value_or(Probe{.period = tick});
  if (readiness.success_threshold.value_or(1) > 1) {
    return refuse(where.kind, where.container + "readinessProbe.successThreshold",
                  "one success makes a container healthy");
  }
  const bool guarded = container.liveness_probe || container.startup_probe;
  Json test = KEELSON_TRY(guarded ? guarded_command(container, spec, variables, where, tick)
                                  : probe_command(readiness, spec, variables, where));
  test.edit_items().insert(test.items().begin(), "CMD");
  check = Json::object({{"Test", std::move(test)},
                        {"Interval", Duration(tick).count()},
                        {"Timeout", Duration(timeout).count()},
                        {"StartPeriod", Duration(readiness.initial_delay.value_or(0s)).count()},
                        {"Retries", misses_of(readiness, tick)}});
  // A container's first process can't be killed from within, so that must be the engine's init.
  if (guarded) body["HostConfig"]["Init"] = true;
  return {};
}

}  // namespace keelson::scheduler::compose
