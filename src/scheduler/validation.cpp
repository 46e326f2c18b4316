#include "validation.h"

#include <algorithm>
#include <set>

#include <keelson/core/names.h>
#include <keelson/core/selector.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/containers.h>
#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {
namespace {

bool stays_inside(const std::string& path) {
  return !path.starts_with('/') && ("/" + path + "/").find("/../") == std::string::npos;
}

class Inspection {
 public:
  void metadata(Kind kind, const Metadata& metadata) {
    const bool label = kind == Kind::ns || kind == Kind::service;
    need(label ? is_dns_label(metadata.name) : is_dns_subdomain(metadata.name), "metadata.name",
         label ? "must be at most 63 lower-case letters, digits and inner dashes"
               : "must be at most 253 lower-case letters, digits, and inner dashes and dots");
    labels("metadata.labels", metadata.labels);
    for (const auto& entry : metadata.annotations) {
      need(is_label_key(entry.first), "metadata.annotations", "can't hold " + quote(entry.first));
    }
  }

  void config(const Config& config) {
    for (const auto* entries : {&config.data, &config.binary_data}) {
      for (const auto& entry : *entries) {
        const std::string& key = entry.first;
        const bool plain = std::ranges::all_of(key, [](unsigned char c) {
          return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
        });
        need(plain && !key.empty() && key.size() <= 253 && key != "." && !key.starts_with(".."),
             "the key " + quote(key), "must be letters, digits, '-', '_' and '.'");
      }
    }
    for (const auto& entry : config.data) {
      need(!config.binary_data.contains(entry.first), "the key " + quote(entry.first),
           "is in both data and binaryData");
    }
  }

  void service(const Service& service) {
    labels("spec.selector", service.selector);
    one_of("spec.type", service.type, {"ClusterIP", "NodePort", "LoadBalancer", "ExternalName"});
    need(!service.ports.empty() || service.cluster_ip == "None", "spec.ports", "is required");
    std::set<std::string> names;
    for (std::size_t i = 0; i < service.ports.size(); ++i) {
      const ServicePort& entry = service.ports[i];
      const std::string at = "spec.ports[" + std::to_string(i) + "]";
      need((entry.name.empty() ? service.ports.size() == 1 : is_dns_label(entry.name)) &&
               names.insert(entry.name).second,
           at + ".name", "must be a DNS label that no other port has");
      port(at + ".port", entry.port);
      if (entry.node_port != 0) port(at + ".nodePort", entry.node_port);
      if (entry.target_port && entry.target_port->is_int()) {
        port(at + ".targetPort", entry.target_port->int_value());
      }
      one_of(at + ".protocol", entry.protocol, {"TCP", "UDP", "SCTP"});
    }
  }

  void workload(const Workload& workload) {
    const PodTemplate& pod_template = workload.pod_template;
    const Json& spec = workload.metadata.raw["spec"];
    need(workload.replicas.value_or(0) >= 0, "spec.replicas", "can't be negative");
    need(workload.min_ready.value_or(std::chrono::seconds(0)).count() >= 0, "spec.minReadySeconds",
         "can't be negative");
    if (workload.kind == Kind::replication_controller) {
      need(selects(workload.selector.empty() ? pod_template.labels : workload.selector,
                   pod_template.labels),
           "spec.selector", "must match spec.template.metadata.labels");
    } else {
      const auto selector = Selector::from_json(spec["selector"]);
      need(selector && !selector->empty() &&
               selector->matches(spec["template"]["metadata"]["labels"]),
           "spec.selector", "must match spec.template.metadata.labels");
    }
    const bool deployment = workload.kind == Kind::deployment;
    const std::string strategy = deployment ? "spec.strategy" : "spec.updateStrategy";
    one_of(strategy + ".type", workload.strategy.type,
           {"RollingUpdate", deployment ? "Recreate" : "OnDelete"});
    for (const auto* amount : {&workload.strategy.max_surge, &workload.strategy.max_unavailable}) {
      need(!*amount || (*amount)->scaled(100, Round::up).value_or(-1) >= 0,
           strategy + ".rollingUpdate", "takes numbers and percentages that aren't negative");
    }
    labels("spec.template.metadata.labels", pod_template.labels);
    one_of("spec.template.spec.restartPolicy", pod_template.spec.restart_policy, {"Always"});
    for (const ClaimTemplate& claim : workload.claim_templates) {
      need(is_dns_label(claim.name), "spec.volumeClaimTemplates", "must be named by DNS labels");
      volumes_.insert(claim.name);
    }
    pod("spec.template.spec", pod_template.spec);
  }

  void pod(const std::string& at, const PodSpec& spec) {
    need(!spec.containers.empty(), at + ".containers", "is required");
    one_of(at + ".restartPolicy", spec.restart_policy, {"Always", "OnFailure", "Never"});
    need(!spec.termination_grace || spec.termination_grace->count() >= 0,
         at + ".terminationGracePeriodSeconds", "can't be negative");
    need(spec.hostname.empty() || is_dns_label(spec.hostname), at + ".hostname",
         "must be a DNS label");
    labels(at + ".nodeSelector", spec.node_selector);
    for (std::size_t i = 0; i < spec.volumes.size(); ++i) {
      volume(at + ".volumes[" + std::to_string(i) + "]", spec.volumes[i]);
    }
    for (std::size_t i = 0; i < spec.init_containers.size(); ++i) {
      container(at + ".initContainers[" + std::to_string(i) + "]", spec.init_containers[i], spec);
    }
    for (std::size_t i = 0; i < spec.containers.size(); ++i) {
      container(at + ".containers[" + std::to_string(i) + "]", spec.containers[i], spec);
    }
  }

  std::vector<std::string> take() { return std::move(problems_); }

 private:
  void need(bool holds, const std::string& field, const std::string& otherwise) {
    if (!holds) problems_.push_back(field + " " + otherwise);
  }

  void one_of(const std::string& field, const std::string& value,
              std::initializer_list<std::string_view> allowed) {
    if (value.empty() || std::ranges::find(allowed, value) != allowed.end()) return;
    std::string words;
    for (const std::string_view word : allowed)
      words.append(words.empty() ? "" : " or ").append(word);
    need(false, field, "must be " + words + ", not " + quote(value));
  }

  void port(const std::string& field, std::int32_t number) {
    need(number > 0 && number < 65536, field, "must be from 1 to 65535");
  }

  void labels(const std::string& field, const StringMap& all) {
    for (const auto& [key, value] : all) {
      need(is_label_key(key) && is_label_value(value), field,
           "can't hold " + quote(std::string(key).append("=").append(value)));
    }
  }

  void volume(const std::string& at, const Volume& volume) {
    need(is_dns_label(volume.name) && volumes_.insert(volume.name).second, at + ".name",
         "must be a DNS label that no other volume has");
    const std::array sources{volume.config.has_value(), volume.empty_dir.has_value(),
                             volume.host_path.has_value(), volume.claim.has_value(),
                             !volume.other.empty()};
    need(std::ranges::count(sources, true) == 1, at, "must have one source, such as emptyDir: {}");
    need(!volume.host_path || volume.host_path->path.starts_with('/'), at + ".hostPath.path",
         "must start with /");
    need(!volume.claim || is_dns_subdomain(volume.claim->name),
         at + ".persistentVolumeClaim.claimName", "must be a DNS subdomain");
  }

  void probe(const std::string& at, const std::optional<Probe>& probe, const PodSpec& spec) {
    if (!probe) return;
    const std::array ways{!probe->command.empty(), probe->http.has_value(),
                          probe->tcp_port.has_value()};
    need(std::ranges::count(ways, true) == 1, at, "must have one of exec, httpGet and tcpSocket");
    if (probe->http) one_of(at + ".httpGet.scheme", probe->http->scheme, {"HTTP", "HTTPS"});
    if (const auto target = probe->http ? probe->http->port : probe->tcp_port) {
      const std::int32_t number = port_number(spec, *target).value_or(0);
      need(number > 0 && number < 65536, at, "needs a port's number, or the name of one of ports");
    }
    for (const auto& time : {probe->initial_delay, probe->period, probe->timeout}) {
      need(!time || time->count() >= 0, at, "can't have a negative time");
    }
  }

  void container(const std::string& at, const Container& container, const PodSpec& spec) {
    need(is_dns_label(container.name) && containers_.insert(container.name).second, at + ".name",
         "must be a DNS label that no other container has");
    need(!container.image.empty(), at + ".image", "is required");
    one_of(at + ".imagePullPolicy", container.image_pull_policy,
           {"Always", "IfNotPresent", "Never"});
    for (const EnvVar& variable : container.env) {
      need(!variable.name.empty() && variable.name.find('=') == std::string::npos &&
               printable(variable.name) == variable.name,
           at + ".env", "can't have the name " + quote(variable.name));
    }
    for (const ContainerPort& entry : container.ports) {
      port(at + ".ports[].containerPort", entry.container_port);
      if (entry.host_port != 0) port(at + ".ports[].hostPort", entry.host_port);
      one_of(at + ".ports[].protocol", entry.protocol, {"TCP", "UDP", "SCTP"});
    }
    for (const auto amount : {&Resources::cpu_millis, &Resources::memory_bytes}) {
      const std::int64_t request = (container.requests.*amount).value_or(0);
      need(request >= 0 && request <= (container.limits.*amount).value_or(request),
           at + ".resources", "must have requests between 0 and the limits");
    }
    for (const VolumeMount& mount : container.volume_mounts) {
      need(volumes_.contains(mount.name), at + ".volumeMounts",
           "names " + quote(mount.name) + ", which is not among the volumes");
      need(!mount.mount_path.empty(), at + ".volumeMounts[].mountPath", "is required");
      need(stays_inside(mount.sub_path), at + ".volumeMounts[].subPath", "leads out of its volume");
    }
    probe(at + ".readinessProbe", container.readiness_probe, spec);
    probe(at + ".livenessProbe", container.liveness_probe, spec);
    probe(at + ".startupProbe", container.startup_probe, spec);
  }

  std::vector<std::string> problems_;
  std::set<std::string> volumes_;
  std::set<std::string> containers_;
};

template <class T>
Result<T> inspect_metadata(Inspection& inspection, Kind kind, const Json& manifest) {
  auto object = from_manifest<T>(manifest);
  if (object) inspection.metadata(kind, object->metadata);
  return object;
}

}  // namespace

Result<std::vector<std::string>> find_problems(Kind kind, const Json& manifest) {
  Inspection inspection;
  if (kind == Kind::node) {
    KEELSON_TRY(inspect_metadata<Node>(inspection, kind, manifest));
  } else if (kind == Kind::ns) {
    KEELSON_TRY(inspect_metadata<Namespace>(inspection, kind, manifest));
  } else if (kind == Kind::config) {
    inspection.config(KEELSON_TRY(inspect_metadata<Config>(inspection, kind, manifest)));
  } else if (kind == Kind::service) {
    inspection.service(KEELSON_TRY(inspect_metadata<Service>(inspection, kind, manifest)));
  } else if (kind == Kind::pod) {
    inspection.pod("spec", KEELSON_TRY(inspect_metadata<Pod>(inspection, kind, manifest)).spec);
  } else {
    inspection.workload(KEELSON_TRY(inspect_metadata<Workload>(inspection, kind, manifest)));
  }
  return inspection.take();
}

Result<> check_kind_has_fields(const Workload& workload) {
  const Workload kept = KEELSON_TRY(from_manifest<Workload>(to_manifest(workload)));
  const std::initializer_list<std::pair<std::string_view, bool>> lost{
      {"replicas", kept.replicas != workload.replicas},
      {"selector_expressions",
       kept.selector_expressions.size() != workload.selector_expressions.size()},
      {"strategy", kept.strategy.type != workload.strategy.type ||
                       kept.strategy.max_unavailable != workload.strategy.max_unavailable},
      {"strategy.max_surge", kept.strategy.max_surge != workload.strategy.max_surge},
      {"paused", kept.paused != workload.paused},
      {"progress_deadline", kept.progress_deadline != workload.progress_deadline},
      {"service_name", kept.service_name != workload.service_name},
      {"claim_templates", kept.claim_templates.size() != workload.claim_templates.size()}};
  for (const auto& [field, is_lost] : lost) {
    if (!is_lost) continue;
    return fail(Code::invalid,
                "a " + std::string(info(workload.kind).name) + " has no " + std::string(field));
  }
  return {};
}

}  // namespace keelson::scheduler
