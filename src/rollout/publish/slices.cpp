#include "slices.h"

#include <algorithm>
#include <unordered_map>

#include <keelson/core/names.h>
#include <keelson/rollout/kinds.h>

namespace keelson::rollout::publish {
namespace {

constexpr std::string_view service_label = "kubernetes.io/service-name";
constexpr std::string_view headless_label = "service.kubernetes.io/headless";

struct Draft {
  SliceChange change;
  bool changed = false;

  [[nodiscard]] std::size_t room() const { return max_endpoints - change.endpoints.size(); }
};

// Each proxy in the cluster receives each write, so slices that are written anyway fill up first.
void place(std::vector<Draft>& drafts, const Shape& shape, std::vector<const Endpoint*> rest) {
  const auto fill = [&](Draft& draft) {
    for (; draft.room() > 0 && !rest.empty(); rest.pop_back()) {
      draft.change.endpoints.push_back(*rest.back());
    }
    draft.changed = true;
  };
  for (Draft& draft : drafts) {
    if (draft.changed && draft.change.shape == shape) fill(draft);
  }
  while (!rest.empty()) {
    const auto roomy = std::ranges::find_if(drafts, [&](const Draft& draft) {
      return draft.room() >= rest.size() && draft.change.shape == shape;
    });
    fill(roomy != drafts.end() ? *roomy : drafts.emplace_back(Draft{{.shape = shape}}));
  }
}

Json endpoint_json(const Endpoint& endpoint, const std::string& ns) {
  Json json = Json::object(
      {{"addresses", Json::array({endpoint.ip})},
       {"conditions",
        Json::object(
            {{"ready", endpoint.ready}, {"serving", endpoint.ready}, {"terminating", false}})},
       {"targetRef",
        Json::object(
            {{"kind", "Pod"}, {"namespace", ns}, {"name", endpoint.pod}, {"uid", endpoint.uid}})}});
  if (!endpoint.node.empty()) json["nodeName"] = endpoint.node;
  if (!endpoint.zone.empty()) json["zone"] = endpoint.zone;
  if (!endpoint.hostname.empty()) json["hostname"] = endpoint.hostname;
  return json;
}

}  // namespace

std::string publisher_family(const Object& slice) {
  return family_of(slice.ns(), slice.label(publisher_key).value_or(""));
}

bool takes_traffic(const discovery::v1::Endpoint& endpoint) {
  const auto conditions = endpoint.conditions();
  return conditions.ready().value_or(true) && conditions.serving().value_or(true) &&
         !conditions.terminating().value_or(false);
}

Slice Slice::of(const discovery::v1::EndpointSlice& slice) {
  Slice facts{{.key = slice.key(),
               .uid = std::string(slice.uid()),
               .version = version_number(slice.resource_version()),
               .owner_uid = owner_family(slice),
               .family = publisher_family(slice)}};
  facts.shape = {.service = std::string(slice.label(service_label).value_or("")),
                 .headless = slice.label(headless_label).has_value(),
                 .address_type = std::string(slice.address_type())};
  for (const auto port : slice.ports()) {
    facts.shape.ports.push_back({std::string(port.name()), std::string(port.protocol()),
                                 std::string(port.app_protocol()), port.port().value_or(0)});
  }
  for (const auto endpoint : slice.endpoints()) {
    facts.endpoints.push_back({.uid = std::string(endpoint.target_ref().uid()),
                               .pod = std::string(endpoint.target_ref().name()),
                               .ip = std::string(endpoint.addresses()[0]),
                               .node = std::string(endpoint.node_name()),
                               .zone = std::string(endpoint.zone()),
                               .hostname = std::string(endpoint.hostname()),
                               .ready = takes_traffic(endpoint)});
  }
  return facts;
}

std::vector<SliceChange> arrange(const std::vector<Shared<Slice>>& existing, const Layout& wanted,
                                 std::string_view owner_uid) {
  std::map<Shape, std::unordered_map<std::string_view, const Endpoint*>> unplaced;
  for (const auto& [shape, endpoints] : wanted) {
    auto& pool = unplaced[shape];
    for (const Endpoint& endpoint : endpoints) pool[endpoint.uid] = &endpoint;
  }

  std::vector<Draft> drafts;
  for (const Shared<Slice>& slice : existing) {
    Draft& draft = drafts.emplace_back(Draft{{slice, slice->shape}});
    auto& pool = unplaced[slice->shape];
    for (const Endpoint& endpoint : slice->endpoints) {
      if (draft.room() == 0) break;
      if (const auto stays = pool.extract(endpoint.uid)) {
        draft.change.endpoints.push_back(*stays.mapped());
      }
    }
    draft.changed = slice->owner_uid != owner_uid || slice->endpoints.empty() ||
                    draft.change.endpoints != slice->endpoints;
  }

  for (const auto& [shape, pool] : unplaced) {
    std::vector<const Endpoint*> rest;
    rest.reserve(pool.size());
    for (const auto& [uid, endpoint] : pool) rest.push_back(endpoint);
    std::ranges::sort(rest, std::ranges::greater(), &Endpoint::pod);
    place(drafts, shape, std::move(rest));
  }

  std::vector<SliceChange> changes;
  for (Draft& draft : drafts) {
    if (draft.changed) changes.push_back(std::move(draft.change));
  }
  return changes;
}

Json slice_manifest(const Stamp& publisher, const SliceChange& change) {
  Json slice = Json::object({{"addressType", change.shape.address_type}});
  Json& metadata = slice["metadata"];
  if (change.before) {
    metadata["name"] = change.before->key.name;
    metadata["resourceVersion"] = std::to_string(change.before->version);
  } else {
    metadata["generateName"] = dns_label(publisher.key.name, 50) + "-";
  }
  metadata["labels"] = Json::object({{service_label, change.shape.service},
                                     {slice_manager_label, our_slice_manager},
                                     {publisher_key, label_value(publisher.key.name)}});
  if (change.shape.headless) metadata["labels"][headless_label] = "";
  metadata["annotations"][publisher_key] = publisher.key.name;
  metadata["ownerReferences"].push_back(
      Json::object({{"apiVersion", service_publishers().api_version()},
                    {"kind", service_publishers().kind},
                    {"name", publisher.key.name},
                    {"uid", publisher.uid},
                    {"controller", true}}));

  for (const Port& port : change.shape.ports) {
    Json& entry = slice["ports"].push_back(
        Json::object({{"name", port.name}, {"protocol", port.protocol}, {"port", port.number}}));
    if (!port.app_protocol.empty()) entry["appProtocol"] = port.app_protocol;
  }
  for (const Endpoint& endpoint : change.endpoints) {
    slice["endpoints"].push_back(endpoint_json(endpoint, publisher.key.ns));
  }
  return slice;
}

}  // namespace keelson::rollout::publish
