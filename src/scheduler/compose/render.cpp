#include "compose/render.h"

#include <algorithm>
#include <set>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/archive.h"
#include "compose/images.h"
#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

constexpr std::int64_t least_memory = 6 << 20;

Result<> check_placement(const PodSpec& spec, const Whereabouts& where, const Node& node) {
  const auto no = [&](const char* field, std::string_view why) {
    return refuse(where.kind, where.spec + field, why);
  };
  const std::string only = "the only node is " + quote(node.metadata.name);
  if (spec.active_deadline) return no("activeDeadlineSeconds", "nothing would enforce it");
  if (!spec.priority_class_name.empty()) return no("priorityClassName", "nothing is preempted");
  if (spec.priority.value_or(0) != 0) return no("priority", "nothing is preempted");
  if (!spec.node_name.empty() && spec.node_name != node.metadata.name) return no("nodeName", only);
  if (!spec.node_selector.empty() && !selects(spec.node_selector, node.metadata.labels)) {
    return no("nodeSelector", only + ", which lacks those labels");
  }
  return {};
}

Result<StringMap> variables_of(const Container& container, const Identity& identity, const Pod& pod,
                               const Whereabouts& where, const Surroundings& around) {
  const auto has_secret = [](const auto& each) { return each.secret.has_value(); };
  if (std::ranges::any_of(container.env, has_secret)) {
    return refuse(where.kind, where.container + "env.valueFrom.secretKeyRef", "it has no Secrets");
  }
  if (std::ranges::any_of(container.env_from, has_secret)) {
    return refuse(where.kind, where.container + "envFrom.secretRef", "it has no Secrets");
  }
  const auto field = [&](const std::string& path) -> Result<std::string> {
    if (path == "metadata.name") return identity.pod_name();
    if (path == "metadata.namespace") return identity.project;
    if (path == "spec.nodeName") return around.node.metadata.name;
    for (const auto& [start, values] :
         {std::pair(std::string_view("metadata.labels['"), &pod.metadata.labels),
          std::pair(std::string_view("metadata.annotations['"), &pod.metadata.annotations)}) {
      if (!path.starts_with(start) || !path.ends_with("']")) continue;
      const auto found = values->find(path.substr(start.size(), path.size() - start.size() - 2));
      return found != values->end() ? found->second : "";
    }
    return refuse(where.kind, where.container + "env.valueFrom.fieldRef",
                  quote(path) + " isn't known before the container starts");
  };
  return environment_of(container, around.find_config, field);
}

Result<> render_resources(Json& host, const Container& container, const Whereabouts& where,
                          const Node& node) {
  for (const auto& [field, resources] : {std::pair("resources.requests.", &container.requests),
                                         std::pair("resources.limits.", &container.limits)}) {
    if (!resources->other.empty()) {
      return refuse(where.kind, where.container + field + resources->other.begin()->first);
    }
  }
  // The engine refuses what is beyond the machine, and what is too small for it to enforce.
  const std::int64_t all = node.status.capacity.cpu_millis.value_or(0);
  const std::int64_t cpu = std::min(container.limits.cpu_millis.value_or(0), all);
  const std::int64_t shares = std::min(container.requests.cpu_millis.value_or(0), all);
  const std::int64_t memory = container.limits.memory_bytes.value_or(0);
  const std::int64_t reserved = container.requests.memory_bytes.value_or(0);
  if (memory > 0 && memory < least_memory) {
    return refuse(where.kind, where.container + "resources.limits.memory", "the least is 6Mi");
  }
  host["NanoCpus"] = cpu > 0 ? std::max<std::int64_t>(cpu, 10) * 1'000'000 : 0;
  host["CpuShares"] = shares > 0 ? std::max<std::int64_t>(shares * 1024 / 1000, 2) : 0;
  host["Memory"] = host["MemorySwap"] = memory;
  host["MemoryReservation"] = reserved > 0 ? std::max(reserved, least_memory) : 0;
  return {};
}

Json expanded(const std::vector<std::string>& words, const StringMap& variables) {
  Json list;
  for (const std::string& word : words) list.push_back(expand(word, variables));
  return list;
}

std::string_view restart_name(const std::string& policy) {
  if (policy == "Never") return "no";
  return policy == "OnFailure" ? "on-failure" : "unless-stopped";
}

// Every key is there even if it is empty, so that a change to empty shows as one.
Result<Json> render_process(const ContainerPlan& plan, const Identity& identity, const Pod& pod,
                            const Whereabouts& where, const Surroundings& around) {
  const Container& container = plan.source;
  KEELSON_TRY(parse_image_name(container.image));
  const StringMap variables = KEELSON_TRY(variables_of(container, identity, pod, where, around));
  std::string user = container.run_as_user ? std::to_string(*container.run_as_user) : "";
  if (container.run_as_group && user.empty()) {
    return refuse(where.kind, where.container + "securityContext.runAsGroup", "it needs runAsUser");
  }
  if (container.run_as_group) user += ":" + std::to_string(*container.run_as_group);
  Json body = Json::object(
      {{"Image", container.image},
       {"Entrypoint", expanded(container.command, variables)},
       {"Cmd", expanded(container.args, variables)},
       {"WorkingDir", container.working_dir},
       {"Env", Json::array()},
       {"User", user},
       {"Tty", container.tty},
       {"OpenStdin", container.open_stdin},
       {"StopTimeout", pod.spec.termination_grace.value_or(std::chrono::seconds(30)).count()}});
  KEELSON_TRY(render_health_check(body, container, pod.spec, variables, where));
  for (const auto& [name, value] : variables) {
    body["Env"].push_back(std::string(name).append("=").append(value));
  }
  Json& host = body["HostConfig"];
  host["Privileged"] = container.privileged;
  host["ReadonlyRootfs"] = container.read_only_root;
  host["RestartPolicy"]["Name"] = plan.init ? "no" : restart_name(pod.spec.restart_policy);
  KEELSON_TRY(render_resources(host, container, where, around.node));
  return body;
}

// `host_port` 0 asks for a free one, which is needless if the port is published already.
void publish(Json& body, std::int32_t port, const std::string& protocol, const std::string& host_ip,
             std::optional<std::int32_t> host_port) {
  const std::string key =
      std::to_string(port) + "/" + (protocol.empty() ? "tcp" : to_lower(protocol));
  body["ExposedPorts"][key] = Json::object();
  if (!host_port) return;
  const std::string number = *host_port != 0 ? std::to_string(*host_port) : "";
  Json& bindings = body["HostConfig"]["PortBindings"][key];
  for (const Json& bound : bindings.items()) {
    if (number.empty() ? bound["HostIp"] == host_ip : bound["HostPort"] == number) return;
  }
  bindings.push_back(Json::object({{"HostIp", host_ip}, {"HostPort", number}}));
}

// The pod's ports and names are all its first container's, whose network the others share.
Result<> render_network(PodPlan& plan, const Identity& identity, const Pod& pod,
                        const Whereabouts& where, const Surroundings& around) {
  Json& body = plan.containers.back().body;
  const PodSpec& spec = pod.spec;
  for (const Container& container : spec.containers) {
    for (const ContainerPort& port : container.ports) {
      if (port.host_port != 0) plan.fixed_port = where.spec + "containers.ports.hostPort";
      const bool bound = port.host_port != 0 && !spec.host_network;
      publish(body, port.container_port, port.protocol, port.host_ip,
              bound ? std::optional(port.host_port) : std::nullopt);
    }
  }
  if (spec.host_network && body.contains("ExposedPorts")) {
    plan.fixed_port = where.spec + "hostNetwork";
  }

  std::set<std::string> aliases{identity.owner};
  for (const Service& service : around.services) {
    if (!selects(service.selector, pod.metadata.labels)) continue;
    const std::string& name = service.metadata.name;
    if (spec.host_network) {
      return refuse(where.kind, where.spec + "hostNetwork",
                    "the Service " + quote(name) + " can't name a pod on the host's network");
    }
    for (const std::string& alias :
         {name, name + "." + identity.project, name + "." + identity.project + ".svc",
          name + "." + identity.project + ".svc.cluster.local"}) {
      aliases.insert(alias);
      if (identity.kind == Kind::stateful_set) aliases.insert(identity.pod_name() + "." + alias);
    }
    for (const ServicePort& port : service.ports) {
      // As on Kubernetes, a pod that lacks a named port just doesn't serve it.
      const auto target = port_number(spec, port.target_port.value_or(port.port));
      if (!target || service.cluster_ip == "None") continue;
      if (port.node_port != 0) plan.fixed_port = "the nodePort of the Service " + quote(name);
      publish(body, *target, port.protocol, service.type == "NodePort" ? "" : "127.0.0.1",
              port.node_port);
    }
  }
  if (!spec.host_network) {
    body["NetworkingConfig"]["EndpointsConfig"][around.network]["Aliases"] =
        Json::Items(aliases.begin(), aliases.end());
  }
  return {};
}

void add_labels(PodPlan& plan, const Identity& identity, const Pod& pod,
                const std::string& revision) {
  const std::string manifest = to_manifest(pod).dump();
  std::string all = manifest + revision;
  for (ContainerPlan& container : plan.containers) {
    Json& labels = container.body["Labels"];
    for (const StringMap* given : {&pod.metadata.labels, &pod.metadata.annotations}) {
      for (const auto& [key, value] : *given) {
        if (!is_bookkeeping(key)) labels.edit_members().emplace(key, value);
      }
    }
    labels[label::project] = identity.project;
    labels[label::oneoff] = "False";
    labels[label::number] = std::to_string(identity.number);
    // `docker compose ls` fails without it.
    labels[label::config_files] = "";
    all += container.body.dump();
    for (const Upload& upload : container.uploads) all += make_archive(upload.files);
  }
  plan.hash = short_hash(all, 13);
  for (ContainerPlan& container : plan.containers) {
    Json applied = container.body;
    applied.erase("Env");
    Json& labels = container.body["Labels"];
    labels[label::config_hash] = plan.hash;
    labels[label::format] = stored_format;
    labels[label::kind] = info(identity.kind).name;
    labels[label::owner] = identity.owner;
    labels[label::container] = container.source.name;
    labels[label::count] = std::to_string(plan.containers.size());
    labels[label::revision] = revision;
    labels[label::object] = manifest;
    labels[label::applied] = applied.dump();
  }
}

}  // namespace

Result<PodPlan> render_pod(const Identity& identity, const Pod& pod, const std::string& revision,
                           const Surroundings& around) {
  const PodSpec& spec = pod.spec;
  Whereabouts where{identity.kind, identity.kind == Kind::pod ? "spec." : "spec.template.spec."};
  KEELSON_TRY(check_placement(spec, where, around.node));
  const auto name_of = [&](const std::string& service) {
    return identity.project + "-" + service + "-" + std::to_string(identity.number);
  };
  PodPlan plan;
  for (const bool init : {true, false}) {
    const std::vector<Container>& containers = init ? spec.init_containers : spec.containers;
    for (std::size_t i = 0; i < containers.size(); ++i) {
      where.container =
          where.spec + (init ? "initContainers[" : "containers[") + std::to_string(i) + "].";
      const bool first = !init && i == 0;
      const std::string service = identity.owner + (first ? "" : "." + containers[i].name);
      ContainerPlan& container = plan.containers.emplace_back(
          ContainerPlan{.source = containers[i], .init = init, .name = name_of(service)});
      Json& body = container.body;
      body = KEELSON_TRY(render_process(container, identity, pod, where, around));
      body["Labels"][label::service] = service;
      Json& mode = body["HostConfig"]["NetworkMode"];
      if (spec.host_network) {
        mode = "host";
      } else if (first || init) {
        mode = around.network;
        body["Hostname"] =
            spec.hostname.empty() ? identity.pod_name().substr(0, 63) : spec.hostname;
      } else {
        mode = "container:" + name_of(identity.owner);
      }
      KEELSON_TRY(render_mounts(plan, identity, spec, where, around));
      if (first) KEELSON_TRY(render_network(plan, identity, pod, where, around));
    }
  }
  add_labels(plan, identity, pod, revision);
  return plan;
}

Pod replica_of(const Workload& workload, int number) {
  const PodTemplate& pattern = workload.pod_template;
  Pod pod{.metadata = {.labels = pattern.labels, .annotations = pattern.annotations},
          .spec = pattern.spec};
  for (const ClaimTemplate& claim : workload.claim_templates) {
    std::erase_if(pod.spec.volumes, [&](const Volume& each) { return each.name == claim.name; });
    pod.spec.volumes.push_back({.name = claim.name,
                                .claim = ClaimVolume{claim.name + "-" + workload.metadata.name +
                                                     "-" + std::to_string(number)}});
  }
  return pod;
}

std::string revision_of(const Json& workload_manifest) {
  return short_hash(workload_manifest["spec"]["template"].dump());
}

}  // namespace keelson::scheduler::compose
