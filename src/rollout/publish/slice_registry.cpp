#include "slice_registry.h"

#include <algorithm>

#include <fmt/format.h>

namespace keelson::rollout::publish {
namespace {

using core::v1::Pod;
using core::v1::Service;
using discovery::v1::EndpointSlice;

std::optional<std::int32_t> target_port(const Pod& pod, const core::v1::ServicePort& port) {
  const IntOrString target = port.target_port().value_or(IntOrString());
  if (target.is_int()) return target.int_value() != 0 ? target.int_value() : port.port();
  const std::string name = target.text();
  for (const auto containers : {pod.spec().containers(), pod.spec().init_containers()}) {
    for (const auto container : containers) {
      for (const auto own : container.ports()) {
        if (own.name() == name && own.protocol() == port.protocol()) return own.container_port();
      }
    }
  }
  return std::nullopt;
}

// The server would refuse the whole slice for one such address.
bool is_local_address(std::string_view ip) {
  return ip.starts_with("127.") || ip.starts_with("169.254.") || ip == "::1" ||
         ip.starts_with("fe80:");
}

class SliceRegistry final : public Registry {
 public:
  SliceRegistry(const Client& client, const Feeds& feeds, const SliceFeed& slices,
                const Cache<Service>& services)
      : client_(client), feeds_(feeds), slices_(slices), services_(services) {}

  Result<Contents> read(const Publisher& publisher, const std::stop_token& stop) override {
    const std::string family = family_of(publisher.key.ns, publisher.key.name);
    if (in_doubt_) KEELSON_TRY(list_afresh(publisher, family, stop));
    existing_ = slices_.family(publisher.key.ns, family, overlay_);

    Contents contents = look_at_service(publisher);
    for (const Shared<Slice>& slice : existing_) {
      for (const Endpoint& endpoint : slice->endpoints) {
        Contents::Entry& entry = contents.entries[endpoint.uid];
        entry.pod = endpoint.pod;
        entry.ready = entry.ready || endpoint.ready;
        if (entry.ip.empty() || slice->shape.address_type == "IPv4") entry.ip = endpoint.ip;
      }
    }
    return contents;
  }

  bool accepts(const PodFacts& pod) override { return !service_ || !places_of(pod).empty(); }

  Result<bool> write(const Publisher& publisher, std::span<const Listing> listings,
                     const std::stop_token& stop) override {
    std::vector<Write> updates;
    std::vector<Write> deletes;
    std::vector<Shared<Slice>> deleted;
    const Layout layout = service_ ? lay_out(listings) : prune(listings);
    for (const SliceChange& change : arrange(existing_, layout, publisher.uid)) {
      if (change.endpoints.empty()) {
        deletes.push_back(Write::remove(EndpointSlice::resource(), change.before->key,
                                        {.uid = change.before->uid}));
        deleted.push_back(change.before);
      } else {
        const auto verb = change.before ? Write::replace : Write::create;
        updates.push_back(verb(EndpointSlice::resource(), publisher.key.ns,
                               slice_manifest(publisher, change), {}));
      }
    }
    if (updates.empty() && deletes.empty()) return false;

    // Deletes come last, so that a change of ports never leaves the Service empty.
    in_doubt_ = true;
    for (Result<Object>& answer : client_.send_all(updates, {}, stop)) {
      overlay_.note(Slice::of(EndpointSlice(KEELSON_TRY(std::move(answer)))));
    }
    for (const Result<Object>& answer : client_.send_all(deletes, {}, stop)) {
      if (!answer && answer.error().code != Code::not_found) return fail(answer.error());
    }
    for (const Shared<Slice>& slice : deleted) overlay_.note_gone(slice);
    in_doubt_ = false;
    return true;
  }

 private:
  struct Places {
    std::uint64_t pod_version = 0;
    std::vector<std::pair<Shape, Endpoint>> all;
  };

  Result<> list_afresh(const Publisher& publisher, const std::string& family,
                       const std::stop_token& stop) {
    const ListOptions ours{.label_selector =
                               fmt::format("{}={},{}={}", slice_manager_label, our_slice_manager,
                                           publisher_key, label_value(publisher.key.name))};
    const List<> list =
        KEELSON_TRY(client_.list(EndpointSlice::resource(), publisher.key.ns, ours, stop));
    overlay_ = {};
    for (const Object& slice : list.items) overlay_.note(Slice::of(EndpointSlice(slice)));
    overlay_.note_complete(family, version_number(list.resource_version));
    in_doubt_ = false;
    return {};
  }

  Contents look_at_service(const Publisher& publisher) {
    const Service service = services_.get({publisher.key.ns, publisher.service});
    Contents contents;
    if (!service) {
      contents.problem = {
          "ServiceNotFound",
          fmt::format("there is no Service {}; create it, without a selector", publisher.service)};
    } else if (service.spec().type() == "ExternalName") {
      contents.problem = {
          "ServiceUnusable",
          fmt::format("Service {} is of type ExternalName, which has no endpoints; change its type",
                      publisher.service)};
    } else if (!service.spec().selector().empty()) {
      contents.caveat =
          "the Service has a selector, so Kubernetes lists pods there too, without warm-up or "
          "softDelete";
    }
    if (service.resource_version() != service_.resource_version()) places_.clear();
    service_ = contents.problem || publisher.problem ? Service() : service;
    return contents;
  }

  // Remembered, so that a reconcile expands only the pods that have changed.
  const std::vector<std::pair<Shape, Endpoint>>& places_of(const PodFacts& facts) {
    Places& places = places_[facts.uid];
    if (places.pod_version == facts.version) return places.all;
    const Pod pod = feeds_.pods.cache().get(facts.key);
    if (pod.uid() != facts.uid) return places.all;
    places = {facts.version, endpoints_of(pod, service_)};
    const core::v1::Node node = feeds_.nodes.get({"", facts.node});
    for (auto& [shape, endpoint] : places.all) {
      endpoint.zone = node.label("topology.kubernetes.io/zone").value_or("");
    }
    return places.all;
  }

  Layout lay_out(std::span<const Listing> listings) {
    Layout layout;
    std::unordered_map<std::string, Places> still_needed;
    for (const Listing& listing : listings) {
      for (const auto& [shape, endpoint] : places_of(*listing.pod)) {
        layout[shape].emplace_back(endpoint).ready = listing.ready;
      }
      still_needed.insert(places_.extract(listing.pod->uid));
    }
    places_ = std::move(still_needed);
    return layout;
  }

  // Without a Service, pods stay where they are until they leave.
  [[nodiscard]] Layout prune(std::span<const Listing> listings) const {
    std::unordered_map<std::string_view, bool> ready;
    for (const Listing& listing : listings) ready[listing.pod->uid] = listing.ready;
    Layout layout;
    for (const Shared<Slice>& slice : existing_) {
      for (const Endpoint& endpoint : slice->endpoints) {
        const auto stays = ready.find(endpoint.uid);
        if (stays != ready.end()) layout[slice->shape].emplace_back(endpoint).ready = stays->second;
      }
    }
    return layout;
  }

  const Client& client_;
  const Feeds& feeds_;
  const SliceFeed& slices_;
  const Cache<Service>& services_;

  bool in_doubt_ = true;  // Whether there may be writes that the overlay doesn't show.
  Overlay<Slice> overlay_;
  std::vector<Shared<Slice>> existing_;
  Service service_;  // Empty unless pods can be added to it.
  std::unordered_map<std::string, Places> places_;
};

}  // namespace

std::vector<std::pair<Shape, Endpoint>> endpoints_of(const Pod& pod, const Service& service) {
  Shape shape{.service = std::string(service.name()),
              .headless = service.spec().cluster_ip() == "None"};
  for (const auto port : service.spec().ports()) {
    if (const auto number = target_port(pod, port)) {
      shape.ports.push_back({std::string(port.name()), std::string(port.protocol()),
                             std::string(port.app_protocol()), *number});
    }
  }
  std::ranges::sort(shape.ports);
  Endpoint endpoint{.uid = std::string(pod.uid()),
                    .pod = std::string(pod.name()),
                    .node = std::string(pod.spec().node_name())};
  if (pod.spec().subdomain() == service.name()) endpoint.hostname = pod.spec().hostname();

  std::vector<std::pair<Shape, Endpoint>> all;
  for (const std::string_view family : service.spec().ip_families()) {
    for (const auto address : pod.status().pod_ips()) {
      const std::string_view ip = address.ip();
      const bool six = ip.find(':') != std::string_view::npos;
      if (six != (family == "IPv6") || is_local_address(ip)) continue;
      shape.address_type = family;
      endpoint.ip = ip;
      all.emplace_back(shape, endpoint);
    }
  }
  return all;
}

std::unique_ptr<Registry> make_slice_registry(const Client& client, const Feeds& feeds,
                                              const SliceFeed& slices,
                                              const Cache<Service>& services) {
  return std::make_unique<SliceRegistry>(client, feeds, slices, services);
}

}  // namespace keelson::rollout::publish
