#include <algorithm>

#include <keelson/core/hash.h>
#include <keelson/core/names.h>
#include <keelson/core/quantity.h>
#include <keelson/core/text.h>

#include "../volume_parts.h"
#include "interpolation.h"
#include "node_labels.h"
#include "record.h"
#include "render.h"

namespace keelson::scheduler::nomad {
namespace {

using namespace std::chrono_literals;

std::int64_t nanos(Duration duration) { return duration.count(); }

Result<> refuse_what_nomad_lacks(const Workload& workload, const std::string& at) {
  const PodSpec& spec = workload.pod_template.spec;
  const Kind kind = workload.kind;
  if (workload.paused) return refuse(kind, "spec.paused");
  if (workload.strategy.type == "OnDelete")
    return refuse(kind, "spec.updateStrategy.type OnDelete");
  if (spec.active_deadline) return refuse(kind, at + ".activeDeadlineSeconds");
  if (!spec.priority_class_name.empty()) {
    return refuse(kind, at + ".priorityClassName", "set priority, from 1 to 100");
  }
  if (spec.priority && (*spec.priority < 0 || *spec.priority > 100)) {
    return refuse(kind, at + ".priority", "a job's priority is from 1 to 100");
  }
  return {};
}

std::vector<Port> ports_of(const PodSpec& spec) {
  std::vector<Port> ports;
  const auto add = [&](const Container& container, const ContainerPort& wanted) {
    Port port{wanted.name, wanted.container_port,
              spec.host_network ? wanted.container_port : wanted.host_port, wanted.host_ip,
              container.name};
    // Nomad maps TCP and UDP together.
    if (port.inside != 0 && std::ranges::any_of(ports, [&](const Port& other) {
          return other.inside == port.inside &&
                 (port.outside == 0 || other.outside == port.outside);
        })) {
      return;
    }
    if (port.label.empty()) port.label = "port_" + std::to_string(port.inside);
    while (std::ranges::count(ports, port.label, &Port::label) > 0) port.label += '_';
    ports.push_back(std::move(port));
  };
  for (const Container& container : spec.containers) {
    for (const ContainerPort& port : container.ports) add(container, port);
  }
  for (const Container& container : spec.containers) {
    for (const auto* probe :
         {&container.readiness_probe, &container.liveness_probe, &container.startup_probe}) {
      if (!*probe) continue;
      const auto target = (*probe)->http ? (*probe)->http->port : (*probe)->tcp_port;
      if (target) add(container, {.container_port = port_number(spec, *target).value_or(0)});
    }
  }
  return ports;
}

Result<Json> render_network(const Workload& workload, const std::vector<Port>& ports,
                            const Surroundings& around) {
  const PodSpec& spec = workload.pod_template.spec;
  // Only a bridge lets containers share localhost, but it needs the CNI plugins.
  const bool bridge = spec.containers.size() > 1 && !spec.host_network;
  Json network = Json::object({{"Mode", bridge ? "bridge" : "host"}});
  for (const Port& port : ports) {
    Json entry = Json::object({{"Label", port.label}, {"Value", port.outside}});
    if (!spec.host_network) entry["To"] = port.inside;
    if (!port.host_ip.empty() && port.host_ip != "0.0.0.0") {
      entry["HostNetwork"] = KEELSON_TRY(around.host_network(port.host_ip));
    }
    network[port.outside != 0 ? "ReservedPorts" : "DynamicPorts"].push_back(std::move(entry));
  }
  return network;
}

Result<Json> render_update(const Workload& workload) {
  const Strategy& strategy = workload.strategy;
  const std::int32_t count = workload.replicas.value_or(1);
  const IntOrString usual = workload.kind == Kind::deployment ? IntOrString(std::string("25%")) : 1;
  const auto unavailable =
      KEELSON_TRY(strategy.max_unavailable.value_or(usual).scaled(count, Round::down));
  const auto surge = KEELSON_TRY(strategy.max_surge.value_or(usual).scaled(count, Round::up));
  // A canary is the only way to start a new pod before an old one stops.
  const bool surges = strategy.max_unavailable && unavailable == 0 && surge > 0 &&
                      workload.kind == Kind::deployment;
  if (workload.kind == Kind::daemon_set && strategy.max_surge &&
      KEELSON_TRY(strategy.max_surge->scaled(1, Round::up)) > 0) {
    return refuse(workload.kind, "spec.updateStrategy.rollingUpdate.maxSurge");
  }
  const Duration min_ready = workload.min_ready.value_or(0s);
  const Duration grace = workload.pod_template.spec.termination_grace.value_or(30s);
  const Duration deadline =
      std::max<Duration>({workload.progress_deadline.value_or(600s), min_ready + 2s, grace});
  const std::int64_t parallel = strategy.type == "Recreate" ? count : surges ? surge : unavailable;
  return Json::object({{"MaxParallel", std::max<std::int64_t>(parallel, 1)},
                       {"Canary", surges ? surge : 0},
                       {"AutoPromote", surges},
                       {"HealthCheck", "checks"},
                       {"MinHealthyTime", nanos(min_ready)},
                       {"HealthyDeadline", nanos(deadline - 1s)},
                       {"ProgressDeadline", nanos(deadline)}});
}

Json render_restarts(const PodSpec& spec) {
  const bool never = spec.restart_policy == "Never";
  return Json::object({{"Attempts", never ? 0 : 3},
                       {"Delay", nanos(5s)},
                       {"Interval", nanos(60s)},
                       {"Mode", never ? "fail" : "delay"}});
}

Json render_constraints(const PodSpec& spec) {
  Json constraints = Json::array();
  const auto require = [&](const std::string& target, const std::string& value) {
    constraints.push_back(
        Json::object({{"LTarget", target}, {"Operand", "="}, {"RTarget", value}}));
  };
  for (const auto& [key, value] : spec.node_selector) require(constraint_target(key), value);
  if (!spec.node_name.empty()) require(constraint_target(hostname_label), spec.node_name);
  return constraints;
}

void render_storage(const Workload& workload, Json& group) {
  const PodSpec& spec = workload.pod_template.spec;
  std::int64_t disk = 0;
  const auto add_claim = [&](const std::string& name, const std::string& source, Json volume) {
    volume["Type"] = "host";
    for (const std::string& part : parts_of_claim(spec, name)) {
      const std::string suffix = detail::part_suffix(part);
      volume["Name"] = name + suffix;
      volume["Source"] = source + suffix;
      group["Volumes"][name + suffix] = volume;
    }
  };
  for (const Volume& volume : spec.volumes) {
    if (volume.empty_dir && volume.empty_dir->medium.empty()) {
      disk += mebibytes(volume.empty_dir->size_limit_bytes.value_or(0));
    }
    if (!volume.claim) continue;
    add_claim(volume.name, volume.claim->name,
              Json::object({{"ReadOnly", volume.claim->read_only}}));
  }
  for (const ClaimTemplate& claim : workload.claim_templates) {
    add_claim(claim.name, claim_source(workload, claim), Json::object({{"PerAlloc", true}}));
  }
  for (const Container& container : spec.containers) {
    for (const Resources* resources : {&container.requests, &container.limits}) {
      const auto asked = resources->other.find("ephemeral-storage");
      if (asked == resources->other.end()) continue;
      disk += mebibytes(Quantity::parse(asked->second).value_or(Quantity()).units());
      break;
    }
  }
  // Logs take their room from the same 300 MiB that Nomad gives by default.
  if (disk > 0) group["EphemeralDisk"]["SizeMB"] = 300 + disk;
}

}  // namespace

std::string pod_name_pattern(const Workload& workload) {
  if (workload.kind == Kind::pod) return workload.metadata.name;
  return workload.metadata.name + "-" +
         placeholder(workload.kind == Kind::stateful_set ? "NOMAD_ALLOC_INDEX"
                                                         : "NOMAD_SHORT_ALLOC_ID");
}

Result<Json> render_job(const Workload& workload, const Surroundings& around) {
  const PodTemplate& pod = workload.pod_template;
  const PodSpec& spec = pod.spec;
  const std::string at = workload.kind == Kind::pod ? "spec" : "spec.template.spec";
  KEELSON_TRY(refuse_what_nomad_lacks(workload, at));
  const bool batch = spec.restart_policy == "Never" || spec.restart_policy == "OnFailure";
  const std::vector<Port> ports = ports_of(spec);

  Json group = Json::object({{"Name", workload.metadata.name},
                             {"Count", workload.replicas.value_or(1)},
                             {"Constraints", render_constraints(spec)},
                             {"RestartPolicy", render_restarts(spec)}});
  Json& network = group["Networks"].push_back(KEELSON_TRY(render_network(workload, ports, around)));
  if (!batch) group["Update"] = KEELSON_TRY(render_update(workload));
  if (workload.kind == Kind::pod) {
    group["ReschedulePolicy"] = Json::object({{"Attempts", 0}, {"Unlimited", false}});
  }
  render_storage(workload, group);

  const std::string hostname = spec.hostname.empty() && workload.kind == Kind::stateful_set
                                   ? pod_name_pattern(workload)
                                   : spec.hostname;
  const bool bridge = network.get("Mode") == "bridge";
  if (bridge && !hostname.empty()) network["Hostname"] = for_environment(hostname);
  for (const bool init : {true, false}) {
    const std::vector<Container>& containers = init ? spec.init_containers : spec.containers;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      const std::string path =
          at + (init ? ".initContainers[" : ".containers[") + std::to_string(i) + "]";
      Json task = KEELSON_TRY(render_task(workload, containers[i], path, ports, around));
      if (init) task["Lifecycle"] = Json::object({{"Hook", "prestart"}, {"Sidecar", false}});
      if (!bridge && !hostname.empty()) task["Config"]["hostname"] = for_driver(hostname);
      if (bridge || spec.host_network) task["Config"].erase("ports");
      task["RestartPolicy"] = render_restarts(spec);
      // As on Kubernetes, a change to the template's own metadata replaces the pods.
      task["Meta"]["keelson_template"] =
          short_hash(object_of(pod.labels).dump() + object_of(pod.annotations).dump());
      group["Tasks"].push_back(std::move(task));
    }
  }

  Json job = Json::object({{"ID", workload.metadata.name},
                           {"Name", workload.metadata.name},
                           {"Namespace", workload.metadata.ns},
                           {"Type", workload.kind == Kind::daemon_set ? "system"
                                    : batch                           ? "batch"
                                                                      : "service"},
                           {"Meta", object_of(workload.metadata.labels)},
                           {"TaskGroups", Json::array({std::move(group)})}});
  if (spec.priority.value_or(0) != 0) job["Priority"] = *spec.priority;
  return job;
}

}  // namespace keelson::scheduler::nomad
