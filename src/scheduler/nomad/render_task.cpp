#include <algorithm>

#include <keelson/core/text.h>

#include "interpolation.h"
#include "record.h"
#include "render.h"

namespace keelson::scheduler::nomad {
namespace {

Result<std::string> pod_field(const Workload& workload, const std::string& path,
                              const std::string& at) {
  if (path == "metadata.name") return pod_name_pattern(workload);
  if (path == "metadata.namespace") return workload.metadata.ns;
  if (path == "spec.nodeName") return placeholder("node.unique.name");
  // Others reach a pod at its node's address.
  if (path == "status.hostIP" || path == "status.podIP") {
    return placeholder("attr.unique.network.ip-address");
  }
  const PodTemplate& pod = workload.pod_template;
  for (const auto& [prefix, map] : {std::pair{"metadata.labels['", &pod.labels},
                                    std::pair{"metadata.annotations['", &pod.annotations}}) {
    if (!path.starts_with(prefix) || !path.ends_with("']")) continue;
    const std::size_t start = std::string_view(prefix).size();
    const auto found = map->find(path.substr(start, path.size() - start - 2));
    return found != map->end() ? found->second : "";
  }
  return refuse(workload.kind, at + ".env[].valueFrom.fieldRef " + quote(path));
}

Result<> refuse_in_container(Kind kind, const Container& container, const std::string& at) {
  const auto secret = [](const auto& source) { return source.secret.has_value(); };
  if (std::ranges::any_of(container.env, secret)) {
    return refuse(kind, at + ".env[].valueFrom.secretKeyRef", "it has no Secrets");
  }
  if (std::ranges::any_of(container.env_from, secret)) {
    return refuse(kind, at + ".envFrom[].secretRef", "it has no Secrets");
  }
  if (container.image_pull_policy == "Never") {
    return refuse(kind, at + ".imagePullPolicy Never", "it pulls any image that is missing");
  }
  if (container.run_as_group && !container.run_as_user) {
    return refuse(kind, at + ".securityContext.runAsGroup", "set runAsUser too");
  }
  if (std::ranges::count(container.ports, "SCTP", &ContainerPort::protocol) > 0) {
    return refuse(kind, at + ".ports[].protocol SCTP");
  }
  for (const Resources* resources : {&container.requests, &container.limits}) {
    for (const auto& entry : resources->other) {
      if (entry.first == "ephemeral-storage") continue;
      return refuse(kind, at + ".resources " + quote(entry.first));
    }
  }
  return {};
}

Result<> render_resources(const Container& container, const Surroundings& around, Json& task) {
  const Resources& requests = container.requests;
  const Resources& limits = container.limits;
  task["Resources"] = Json::object({{"CPU", 100}, {"MemoryMB", 300}});
  // One number is both the reservation and, if it is enforced, the limit.
  if (const auto millis = limits.cpu_millis ? limits.cpu_millis : requests.cpu_millis) {
    const std::int64_t bounded = std::min<std::int64_t>(*millis, INT32_MAX);
    task["Resources"]["CPU"] =
        std::max<std::int64_t>(1, (bounded * KEELSON_TRY(around.mhz_per_core()) + 999) / 1000);
    if (limits.cpu_millis) task["Config"]["cpu_hard_limit"] = true;
  }
  if (const auto bytes = requests.memory_bytes ? requests.memory_bytes : limits.memory_bytes) {
    const std::int64_t reserved = std::max<std::int64_t>(10, mebibytes(*bytes));
    task["Resources"]["MemoryMB"] = reserved;
    // MemoryMaxMB would be ignored unless the cluster allows oversubscription.
    const std::int64_t limit = mebibytes(limits.memory_bytes.value_or(0));
    if (limit > reserved) task["Config"]["memory_hard_limit"] = limit;
  }
  return {};
}

Result<> render_process(const Workload& workload, const Container& container, const std::string& at,
                        const Surroundings& around, Json& task) {
  StringMap own;
  for (const EnvVar& variable : container.env) add_placeholders(variable.value, own);
  for (const auto* words : {&container.command, &container.args}) {
    for (const std::string& word : *words) add_placeholders(word, own);
  }
  Container with_own = container;
  for (const auto& [name, value] : own) with_own.env.insert(with_own.env.begin(), {name, value});
  const StringMap variables =
      KEELSON_TRY(environment_of(with_own, around.config, [&](const std::string& path) {
        return pod_field(workload, path, at);
      }));

  for (const auto& [name, value] : variables) {
    if (value == placeholder(name)) continue;
    task["Env"][name] = for_environment(value);
    if (value.find("${") != std::string::npos) task["Meta"][dollar_key] = "$";
  }
  for (const std::string& word : container.command) {
    task["Config"]["entrypoint"].push_back(for_driver(expand(word, variables)));
  }
  for (const std::string& word : container.args) {
    task["Config"]["args"].push_back(for_driver(expand(word, variables)));
  }
  return {};
}

}  // namespace

Result<Json> render_task(const Workload& workload, const Container& container,
                         const std::string& at, const std::vector<Port>& ports,
                         const Surroundings& around) {
  KEELSON_TRY(refuse_in_container(workload.kind, container, at));
  const PodSpec& spec = workload.pod_template.spec;
  // To Nomad, 0 means five seconds.
  const Duration grace = std::max<Duration>(
      spec.termination_grace.value_or(std::chrono::seconds(30)), std::chrono::milliseconds(1));
  Json task = Json::object(
      {{"Name", container.name}, {"Driver", "docker"}, {"KillTimeout", grace.count()}});

  Json& config = task["Config"];
  config["image"] = for_driver(container.image);
  if (!container.working_dir.empty()) config["work_dir"] = for_driver(container.working_dir);
  if (container.image_pull_policy == "Always") config["force_pull"] = true;
  if (container.privileged) config["privileged"] = true;
  if (container.read_only_root) config["readonly_rootfs"] = true;
  if (container.tty) config["tty"] = true;
  if (container.open_stdin) config["interactive"] = true;
  if (spec.host_network) config["network_mode"] = "host";
  for (const Port& port : ports) {
    if (port.container == container.name) config["ports"].push_back(port.label);
  }
  if (container.run_as_user) {
    task["User"] = std::to_string(*container.run_as_user) +
                   (container.run_as_group ? ":" + std::to_string(*container.run_as_group) : "");
  }

  KEELSON_TRY(render_process(workload, container, at, around, task));
  KEELSON_TRY(render_resources(container, around, task));
  KEELSON_TRY(render_mounts(workload, container, at, around, task));
  KEELSON_TRY(render_probes(workload, container, at, ports, task));
  return task;
}

}  // namespace keelson::scheduler::nomad
