#include "compose/wanted.h"

#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/labels.h"
#include "compose/reading.h"

namespace keelson::scheduler::compose {
namespace {

template <class T>
Json without_history(T object) {
  Metadata& old = object.metadata;
  old.annotations.erase(std::string(summary_annotation));
  old = {old.name, old.ns, old.labels, old.annotations};
  Json manifest = to_manifest(object);
  manifest.erase("status");
  return manifest;
}

Result<Service> complete_service(Service service) {
  const auto no = [](const char* field, const char* why) {
    return refuse(Kind::service, field, why);
  };
  const char* only_names = "a Service is a name for its pods' own addresses";
  if (service.type.empty()) service.type = "ClusterIP";
  if (service.type != "ClusterIP" && service.type != "NodePort") {
    return no("spec.type", "use ClusterIP or NodePort");
  }
  if (!service.cluster_ip.empty() && service.cluster_ip != "None") {
    return no("spec.clusterIP", only_names);
  }
  if (!service.external_ips.empty()) return no("spec.externalIPs", only_names);
  if (!service.load_balancer_ip.empty()) return no("spec.loadBalancerIP", only_names);
  if (!service.session_affinity.empty() && service.session_affinity != "None") {
    return no("spec.sessionAffinity", only_names);
  }
  if (service.selector.empty()) return no("an empty spec.selector", only_names);
  for (ServicePort& port : service.ports) {
    if (port.node_port != 0 && service.type != "NodePort") {
      return fail(Code::invalid, "spec.ports[].nodePort needs spec.type: NodePort");
    }
    if (port.protocol.empty()) port.protocol = "TCP";
    if (!port.target_port) port.target_port = port.port;
  }
  return service;
}

// Whether these pods use a Config, or have or should have the name of a Service.
bool depends_on(const Site& site, Kind kind, const std::string& name, const Pod& pod,
                const std::vector<const PodGroup*>& pods) {
  if (kind == Kind::config) return std::ranges::count(configs_used(pod.spec), name) > 0;
  const std::string alias = Json(name + "." + site.project).dump();
  return std::ranges::any_of(site.around.services,
                             [&](const Service& service) {
                               return service.metadata.name == name &&
                                      selects(service.selector, pod.metadata.labels);
                             }) ||
         std::ranges::any_of(pods, [&](const PodGroup* each) {
           return label_of(each->first(), label::applied).find(alias) != std::string::npos;
         });
}

Result<std::optional<Dependent>> plan_dependent(const Site& site, const PodGroup& newest) {
  const Identity& identity = newest.identity;
  if (identity.kind == Kind::pod) {
    const Pod pod = KEELSON_TRY(pod_of(newest, {}, nullptr));
    const bool finished = pod.status.phase == "Succeeded" || pod.status.phase == "Failed";
    if (finished || newest.foreign) return std::nullopt;
    return Dependent{{}, KEELSON_TRY(Rollout::of_pod(site, identity, pod))};
  }
  Json manifest = KEELSON_TRY(read_in_full(site.engine, site.inventory, identity.kind,
                                           {site.project, identity.owner}, {}, site.call));
  Rollout rollout =
      KEELSON_TRY(Rollout::of_workload(site, KEELSON_TRY(canonical(identity.kind, manifest))));
  return Dependent{std::move(manifest), std::move(rollout)};
}

}  // namespace

Result<Json> canonical(Kind kind, const Json& manifest) {
  if (kind == Kind::ns) return from_manifest<Namespace>(manifest).map(without_history<Namespace>);
  if (kind == Kind::config) return from_manifest<Config>(manifest).map(without_history<Config>);
  if (kind == Kind::pod) return from_manifest<Pod>(manifest).map(without_history<Pod>);
  if (kind == Kind::service) {
    return from_manifest<Service>(manifest)
        .and_then(complete_service)
        .map(without_history<Service>);
  }
  Workload workload = KEELSON_TRY(from_manifest<Workload>(manifest));
  workload.replicas = workload.replicas.value_or(1);
  if (kind == Kind::replication_controller && workload.selector.empty()) {
    workload.selector = workload.pod_template.labels;
  }
  return without_history(std::move(workload));
}

Result<Site> survey_site(Engine& engine, const Node& node, const std::string& project,
                         std::span<const Json> batch, const Call& call) {
  Site site{engine, call, project, KEELSON_TRY(take_inventory(engine, project, {}, call))};
  std::map<std::pair<Kind, std::string>, const Json*> inputs;
  for (const auto& [which, record] : site.inventory.records.current) {
    inputs[{which.first, which.second.name}] = &record.manifest;
  }
  for (const Json& manifest : batch) {
    const Key key = key_of(manifest);
    if (key.ns == project) inputs[{KEELSON_TRY(kind_of(manifest)), key.name}] = &manifest;
  }
  auto configs = std::make_shared<std::map<std::string, Json>>();
  for (const auto& [which, manifest] : inputs) {
    if (which.first == Kind::config) configs->emplace(which.second, *manifest);
    if (which.first != Kind::service) continue;
    // The Service's own write says what is wrong with it.
    auto service = from_manifest<Service>(*manifest).and_then(complete_service);
    if (service) site.around.services.push_back(*std::move(service));
  }
  const Json* network = site.inventory.network_of(project);
  site.around.node = node;
  site.around.network =
      network != nullptr ? text_of((*network)["Name"]) : in_project(project, "default");
  site.around.find_config = [configs](const std::string& name) -> Result<Config> {
    const auto found = configs->find(name);
    if (found != configs->end()) return from_manifest<Config>(found->second);
    return fail(Code::not_found, "there is no ConfigMap " + quote(name) + "; create it first");
  };
  return site;
}

Result<std::vector<Dependent>> dependents_of(const Site& site, Kind kind, const std::string& name,
                                             std::span<const Json> batch) {
  std::set<std::pair<Kind, std::string>> owners;
  for (const auto& [identity, pod] : site.inventory.pods)
    owners.emplace(identity.kind, identity.owner);
  const auto service = std::ranges::find(site.around.services, name,
                                         [](const Service& each) { return each.metadata.name; });
  const bool fixed_port = kind == Kind::service && service != site.around.services.end() &&
                          std::ranges::any_of(service->ports, &ServicePort::node_port);
  std::size_t selected = 0;
  std::vector<Dependent> dependents;
  for (const auto& [owner_kind, owner] : owners) {
    if (find_in_batch(batch, owner_kind, {site.project, owner}) != nullptr) continue;
    const auto pods = site.inventory.pods_of(owner_kind, {site.project, owner});
    const Pod pod = KEELSON_TRY(source_of(newest_of(pods), nullptr));
    if (!depends_on(site, kind, name, pod, pods)) continue;
    if (fixed_port && selects(service->selector, pod.metadata.labels)) selected += pods.size();
    if (selected > 1) {
      return refuse(kind, "spec.ports[].nodePort", "one host port can't serve several pods");
    }
    auto planned = plan_dependent(site, newest_of(pods));
    if (!planned) {
      planned.error().message.insert(0, "for " + quote(owner) + ", which depends on it: ");
      return fail(planned.error());
    }
    if (*planned && (*planned)->rollout.changes_pods()) dependents.push_back(**std::move(planned));
  }
  return dependents;
}

Result<> check_name_is_free(const Site& site, Kind kind, const std::string& name) {
  const Key key{site.project, name};
  for (const KindInfo& other : kinds) {
    if (other.kind == kind || (!other.workload && other.kind != Kind::pod)) continue;
    if (site.inventory.pods_of(other.kind, key).empty() &&
        site.inventory.records.find(other.kind, key) == nullptr) {
      continue;
    }
    return fail(Code::already_exists, "a " + std::string(other.name) +
                                          " has that name, and both would be one Compose service");
  }
  return {};
}

}  // namespace keelson::scheduler::compose
