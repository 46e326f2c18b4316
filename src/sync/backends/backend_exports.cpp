#include <algorithm>

#include <keelson/scheduler/containers.h>
#include <keelson/sync/backends.h>
#include <keelson/sync/derived.h>

#include "derived/computed.h"

namespace keelson::sync {
namespace backends {
namespace {

using scheduler::Pod;
using scheduler::Service;

bool is_ready_pod(const Pod& pod) {
  return !pod.metadata.deleted && std::ranges::any_of(pod.status.conditions, [](const auto& each) {
    return each.type == "Ready" && each.status == "True";
  });
}

// What an EndpointSlice would say of one port of one pod. Null if the pod doesn't serve it.
Json slice_for(const Service& service, const scheduler::ServicePort& port, const Pod& pod,
               bool through_host) {
  const auto target = port_number(pod.spec, port.target_port.value_or(port.port));
  if (!target) return {};
  std::string address = pod.status.pod_ip;
  std::int32_t number = *target;
  for (const scheduler::Container& container : pod.spec.containers) {
    for (const scheduler::ContainerPort& open : container.ports) {
      if (!through_host || open.container_port != *target || open.host_port == 0) continue;
      address = open.host_ip.empty() ? pod.status.host_ip : open.host_ip;
      number = open.host_port;
    }
  }
  Json slice;
  slice["metadata"]["namespace"] = service.metadata.ns;
  slice["metadata"]["labels"]["kubernetes.io/service-name"] = service.metadata.name;
  slice["ports"].push_back(Json::object({{"name", port.name}, {"port", number}}));
  slice["endpoints"].push_back(Json::object({{"addresses", Json::array({address})}}));
  return slice;
}

class BackendExports final : public derived::ComputedSource {
 public:
  BackendExports(scheduler::Scheduler backend, std::string cluster, std::string ns)
      : ComputedSource({derived::export_service_kind()}, std::chrono::seconds(2)),
        backend_(std::move(backend)),
        cluster_(std::move(cluster)),
        ns_(ns.empty() ? std::string(scheduler::all_namespaces) : std::move(ns)) {}

 private:
  Result<std::vector<Json>> compute(const Resource& resource,
                                    const std::stop_token& stop) override {
    std::vector<Service> services = KEELSON_TRY(backend_.services(ns_).list({.stop = stop})).items;
    std::erase_if(services, [&](const Service& service) {
      return !export_service(cluster_, service.metadata.raw, {}, {});
    });
    std::vector<Json> objects;
    if (services.empty()) return objects;
    std::vector<Pod> pods = KEELSON_TRY(backend_.pods(ns_).list({.stop = stop})).items;
    std::erase_if(pods, [](const Pod& pod) { return !is_ready_pod(pod); });
    // An allocation's own address leads nowhere from another node.
    const bool through_host = backend_.backend() == "nomad";
    for (const Service& service : services) {
      std::vector<Json> slices;
      for (const Pod& pod : pods) {
        if (pod.metadata.ns != service.metadata.ns ||
            !scheduler::selects(service.selector, pod.metadata.labels)) {
          continue;
        }
        for (const auto& port : service.ports)
          slices.push_back(slice_for(service, port, pod, through_host));
      }
      const Json& whole = service.metadata.raw;
      objects.push_back(
          derived::export_envelope(resource, whole, *export_service(cluster_, whole, slices, {})));
    }
    return objects;
  }

  scheduler::Scheduler backend_;
  std::string cluster_;
  std::string ns_;
};

}  // namespace
}  // namespace backends

std::shared_ptr<Source> export_service_source(scheduler::Scheduler backend, std::string cluster,
                                              std::string ns) {
  return std::make_shared<backends::BackendExports>(std::move(backend), std::move(cluster),
                                                    std::move(ns));
}

}  // namespace keelson::sync
