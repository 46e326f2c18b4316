#include <memory>
#include <optional>
#include <tuple>

#include <keelson/core/text.h>

#include "../commands.h"
#include "printer.h"
#include "selection.h"
#include "session.h"

namespace keelson::cli {
namespace {

struct LogsFlags {
  std::string pod;
  std::string container;
  scheduler::LogOptions options;
  BackendFlags backend;
  int tail = -1;
  Duration since{};
};

std::string default_container(const Item& pod) {
  const Json::Items& containers = pod.object["spec"]["containers"].items();
  const Json& wanted =
      pod.object["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"];
  for (const Json& container : containers) {
    if (container["name"] == wanted) return std::string(wanted.string_or());
  }
  return containers.empty() ? "" : std::string(containers[0]["name"].string_or());
}

// The pod that `scope` names, or the best of those that it has.
Result<Item> best_pod(const Backend& cluster, const Scope& scope) {
  const auto rank = [](const Item& pod) {
    const std::string_view phase = pod.object["status"]["phase"].string_or();
    return std::tuple(phase == "Running", phase != "Pending",
                      pod.metadata("deletionTimestamp").empty(), pod.metadata("creationTimestamp"));
  };
  std::optional<Item> best;
  const EachItem consider = [&](Item pod) -> Result<> {
    if (!best || rank(pod) > rank(*best)) best = std::move(pod);
    return {};
  };
  KEELSON_TRY(cluster.read(scope, Form::object, [&](const Item& item) {
    return scope.resource.name() == "pods" ? consider(item) : cluster.read_pods_of(item, consider);
  }));
  if (best) return *std::move(best);
  return fail(Code::not_found, scope.resource.kind + " " + quote(scope.name) + " has no pods");
}

// A pipe gets the container's own bytes. A terminal would obey them.
Result<> copy_log(const Backend& cluster, const Key& pod, const scheduler::LogOptions& options,
                  const Terminal& out) {
  if (!is_screen(out)) {
    return cluster.logs(pod, options,
                        [&](std::string_view bytes) { return write_checked(out, bytes); });
  }
  constexpr std::size_t longest_line = std::size_t{1} << 20;
  std::string line;
  const auto show_line = [&] {
    if (line.ends_with('\r')) line.pop_back();
    return write_checked(out, printable_lines(std::exchange(line, {})) + "\n");
  };
  KEELSON_TRY(cluster.logs(pod, options, [&](std::string_view bytes) -> Result<> {
    for (const char byte : bytes) {
      if (byte != '\n') line += byte;
      if (byte == '\n' || line.size() >= longest_line) KEELSON_TRY(show_line());
    }
    return {};
  }));
  return line.empty() ? Result<>() : show_line();
}

Result<> run_logs(const Context& context, const LogsFlags& flags) {
  scheduler::LogOptions options = flags.options;
  if (!flags.container.empty()) {
    if (!options.container.empty()) return usage_error("name the container only once");
    options.container = flags.container;
  }
  if (flags.tail < -1) return usage_error("--tail takes a number of lines, or -1 for all");
  if (flags.tail >= 0) options.tail_lines = flags.tail;
  if (flags.since > Duration::zero())
    options.since = std::chrono::ceil<std::chrono::seconds>(flags.since);
  if (flags.pod.empty()) return usage_error("the pod's name is empty");
  const bool has_kind = flags.pod.find('/') != std::string::npos;
  const Selection selection{KEELSON_TRY(parse_references(
      {has_kind ? flags.pod : "pods/" + flags.pod}, !flags.backend.is_kubernetes()))};

  const auto backend = KEELSON_TRY(connect(context, flags.backend));
  const Backend& cluster = *backend;
  const auto scopes = KEELSON_TRY(cluster.resolve(selection));
  const Scope scope = KEELSON_TRY(scopes[0]);
  Key key{scope.ns, scope.name};
  // With both names given, the right to read logs is enough.
  if (scope.resource.name() != "pods" || options.container.empty()) {
    const Item pod = KEELSON_TRY(best_pod(cluster, scope));
    key = {pod.metadata("namespace"), pod.metadata("name")};
    if (key.name != scope.name) context.err.write("Showing pod " + quote(key.name) + ".\n");
    if (options.container.empty()) {
      options.container = default_container(pod);
      if (pod.object["spec"]["containers"].size() > 1) {
        context.err.write("Showing container " + quote(options.container) +
                          "; -c picks another.\n");
      }
    }
  }
  const Result<> copied = copy_log(cluster, key, options, context.out);
  return options.follow ? until_interrupted(copied) : copied;
}

}  // namespace

Subcommand logs_command() {
  auto flags = std::make_shared<LogsFlags>();
  scheduler::LogOptions& options = flags->options;
  Subcommand command{
      .name = "logs",
      .summary = "Show a container's log",
      .details = "A terminal shows control characters as escapes. A pipe gets the exact bytes.",
      .arguments = {{"POD", "A pod, or KIND/NAME for one of its pods", &flags->pod},
                    {"CONTAINER", "The same as -c", &flags->container, false}},
      .flags = {{"-c,--container", "The container, in place of the pod's default",
                 &options.container},
                {"-f,--follow,-w,--watch", "Go on until the container ends", &options.follow},
                {"--tail", "Only this many of the latest lines. -1 is all", &flags->tail},
                {"--since", "Only lines newer than this, such as 10m", &flags->since},
                {"-p,--previous", "The run before the last restart", &options.previous},
                {"--timestamps", "Start each line with its time", &options.timestamps}},
      .run = [flags](const Context& context) { return run_logs(context, *flags); }};
  flags->backend.declare(command);
  return command;
}

}  // namespace keelson::cli
