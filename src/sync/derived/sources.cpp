#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>
#include <keelson/core/text.h>
#include <keelson/sync/derived.h>

#include "derived/computed.h"
#include "derived/ip_pools.h"

namespace keelson::sync {
namespace derived {
namespace {

using Strings = std::vector<std::string>;

CacheOptions lean(const std::string& ns = {}) {
  return {.ns = ns, .transform = Transform::drop_managed_fields()};
}

const Resource& builtin(std::string_view api_version, std::string_view kind) {
  return *find_builtin_resource(api_version, kind);
}

// A record must never come from part of its inputs, or seem fresh while one of them is stale.
Result<> usable(std::initializer_list<const Informer*> caches, const std::stop_token& stop) {
  for (const Informer* cache : caches) {
    KEELSON_TRY(cache->wait_synced(stop, std::chrono::seconds(30)));
    if (const auto error = cache->last_error()) return fail(*error);
  }
  return {};
}

Result<std::vector<Json>> as_json(const std::vector<Object>& objects) {
  std::vector<Json> all;
  all.reserve(objects.size());
  for (const Object& object : objects) all.push_back(KEELSON_TRY(object.json()));
  return all;
}

class ExportServiceSource final : public ComputedSource {
 public:
  ExportServiceSource(Client client, std::string cluster, std::string ns)
      : ComputedSource({export_service_kind()}, std::chrono::seconds(1)),
        client_(std::move(client)),
        cluster_(std::move(cluster)),
        ns_(std::move(ns)) {}

 private:
  struct Inputs {
    Inputs(const Client& client, const std::string& ns)
        : services(client, builtin("v1", "Service"), lean(ns)),
          slices(client, builtin("discovery.k8s.io/v1", "EndpointSlice"), lean(ns)),
          ingresses(client, builtin("networking.k8s.io/v1", "Ingress"), lean(ns)),
          exported(services.add_index([](const Object& service) {
            const bool marked = service.label("BCSGROUP") || service.annotation("BCSGROUP");
            return marked ? Strings{"yes"} : Strings();
          })),
          slices_by_service(slices.add_index([](const Object& slice) {
            const auto name = slice.label("kubernetes.io/service-name").value_or("");
            return Strings{Key{std::string(slice.ns()), std::string(name)}.text()};
          })),
          ingresses_by_service(ingresses.add_index(services_behind)) {}

    Cache<> services;
    Cache<> slices;
    Cache<> ingresses;
    Index exported;
    Index slices_by_service;
    Index ingresses_by_service;
  };

  static Strings services_behind(const Object& object) {
    Strings keys;
    const Json ingress = object.json().value_or(Json());
    for (const Json& rule : ingress["spec"]["rules"].items()) {
      for (const Json& path : rule["http"]["paths"].items()) {
        const std::string name(path["backend"]["service"]["name"].string_or());
        keys.push_back(Key{std::string(object.ns()), name}.text());
      }
    }
    return keys;
  }

  Result<std::vector<Json>> compute(const Resource& resource,
                                    const std::stop_token& stop) override {
    std::call_once(started_, [&] { inputs_ = std::make_unique<Inputs>(client_, ns_); });
    const Inputs& in = *inputs_;
    KEELSON_TRY(usable({&in.services, &in.slices, &in.ingresses}, stop));
    std::vector<Json> objects;
    for (const Object& service : in.services.by_index(in.exported, "yes")) {
      const std::string key = service.key().text();
      const Json whole = KEELSON_TRY(service.json());
      const auto slices = KEELSON_TRY(as_json(in.slices.by_index(in.slices_by_service, key)));
      const auto routes = KEELSON_TRY(as_json(in.ingresses.by_index(in.ingresses_by_service, key)));
      auto record = export_service(cluster_, whole, slices, routes);
      if (record) objects.push_back(export_envelope(resource, whole, *std::move(record)));
    }
    return objects;
  }

  Client client_;
  std::string cluster_;
  std::string ns_;
  std::once_flag started_;
  std::unique_ptr<Inputs> inputs_;
};

Strings addresses_of_pod(const core::v1::Pod& pod) {
  Strings addresses;
  const std::string_view phase = pod.status().phase();
  if (pod.spec().host_network() || phase == "Succeeded" || phase == "Failed") return addresses;
  for (const auto& entry : pod.status().pod_ips()) addresses.emplace_back(entry.ip());
  return addresses;
}

Strings addresses_of_service(const core::v1::Service& service) {
  Strings addresses;
  for (const std::string_view address : service.spec().cluster_ips()) {
    if (address != "None") addresses.emplace_back(address);
  }
  return addresses;
}

std::vector<IpFacts::NodeRange> ranges_of_node(const core::v1::Node& node) {
  std::vector<IpFacts::NodeRange> ranges;
  for (const std::string_view range : node.spec().pod_cidrs()) {
    ranges.push_back({std::string(node.name()), std::string(range)});
  }
  return ranges;
}

template <class T>
std::vector<T> joined(const Projection<std::vector<T>>& parts) {
  std::vector<T> all;
  for (const auto& part : parts.list()) all.insert(all.end(), part->begin(), part->end());
  return all;
}

class IpPoolSource final : public ComputedSource {
 public:
  IpPoolSource(Client client, std::string cluster, IpPoolOptions options)
      : ComputedSource({ip_summary_kind(), ip_detail_kind()}, options.interval),
        client_(std::move(client)),
        cluster_(std::move(cluster)),
        configured_ranges_(std::move(options.service_ranges)) {}

 private:
  struct Inputs {
    explicit Inputs(const Client& client)
        : nodes(client, lean()), pods(client, lean()), services(client, lean()) {}

    Cache<core::v1::Node> nodes;
    Cache<core::v1::Pod> pods;
    Cache<core::v1::Service> services;
    Projection<std::vector<IpFacts::NodeRange>> pod_ranges = nodes.project(ranges_of_node);
    Projection<Strings> pod_addresses = pods.project(addresses_of_pod);
    Projection<Strings> service_addresses = services.project(addresses_of_service);
  };

  // There are one or two, and before Kubernetes 1.33 no such kind.
  [[nodiscard]] Result<Strings> service_ranges(const std::stop_token& stop) const {
    const auto found = client_.list(builtin("networking.k8s.io/v1", "ServiceCIDR"), "", {}, stop);
    if (failed_with(found, Code::not_found)) return configured_ranges_;
    Strings ranges;
    const std::vector<Json> objects = KEELSON_TRY(as_json(KEELSON_TRY(found).items));
    for (const Json& object : objects) {
      for (const Json& range : object["spec"]["cidrs"].items()) {
        ranges.emplace_back(range.string_or());
      }
    }
    return ranges.empty() ? configured_ranges_ : ranges;
  }

  Result<std::vector<Json>> compute(const Resource& resource,
                                    const std::stop_token& stop) override {
    std::call_once(started_, [&] { inputs_ = std::make_unique<Inputs>(client_); });
    const Inputs& in = *inputs_;
    KEELSON_TRY(usable({&in.nodes, &in.pods, &in.services}, stop));
    const Strings ranges = KEELSON_TRY(service_ranges(stop));
    IpPools pools = ip_pools(cluster_, {joined(in.pod_ranges), ranges, joined(in.pod_addresses),
                                        joined(in.service_addresses)});

    std::vector<Json> objects;
    const bool summary = resource == ip_summary_kind().resource;
    Json& object = objects.emplace_back(
        ip_envelope(resource, cluster_, std::move(summary ? pools.summary : pools.detail)));
    if (summary) {
      object["outsideCount"] = pools.outside.size();
    } else {
      object["outside"] = Json::Items(pools.outside.begin(), pools.outside.end());
    }
    return objects;
  }

  Client client_;
  std::string cluster_;
  Strings configured_ranges_;
  std::once_flag started_;
  std::unique_ptr<Inputs> inputs_;
};

}  // namespace
}  // namespace derived

std::shared_ptr<Source> export_service_source(const Client& client, std::string cluster,
                                              std::string ns) {
  return std::make_shared<derived::ExportServiceSource>(client, std::move(cluster), std::move(ns));
}

Result<std::shared_ptr<Source>> ip_pool_source(const Client& client, std::string cluster,
                                               IpPoolOptions options) {
  for (const std::string& range : options.service_ranges) {
    if (!derived::is_cidr(range)) {
      return fail(Code::invalid, quote(range) + " is not a range such as 10.96.0.0/16");
    }
  }
  return std::make_shared<derived::IpPoolSource>(client, std::move(cluster), std::move(options));
}

}  // namespace keelson::sync
