#include "compose/inventory.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "compose/labels.h"

namespace keelson::scheduler::compose {
namespace {

Identity identity_of(const Json& container) {
  const std::int64_t number = parse_int(label_of(container, label::number)).value_or(1);
  Identity identity{.project = label_of(container, label::project),
                    .owner = label_of(container, label::service),
                    .number = static_cast<int>(std::clamp<std::int64_t>(number, 1, 1 << 30))};
  if (container["Labels"].contains(label::format)) {
    identity.kind = find_kind(label_of(container, label::kind)).value_or(Kind::pod);
    identity.owner = label_of(container, label::owner);
  } else if (label_of(container, label::oneoff) == "True") {
    identity.kind = Kind::pod;
    identity.owner += "-run-" + text_of(container["Id"]).substr(0, 12);
  }
  return identity;
}

void add_container(std::map<Identity, PodGroup>& pods, Json container) {
  const Identity identity = identity_of(container);
  PodGroup& pod = pods[identity];
  const bool foreign = !container.get("Labels").contains(label::format);
  // While Compose replaces a container there are two, and the older one is the pod.
  const auto rank = [&](const Json& each) {
    return std::tuple(label_of(each, label::service) != identity.owner, each["Created"].int_or(),
                      each["Id"].string_or());
  };
  const auto place = std::ranges::upper_bound(pod.containers, rank(container), {}, rank);
  if (place == pod.containers.begin()) pod.foreign = foreign;
  pod.identity = identity;
  pod.containers.insert(place, std::move(container));
}

}  // namespace

bool PodGroup::of_compose() const { return foreign || first()["Labels"].contains(label::adopted); }

const Json* PodGroup::find(const std::string& name) const {
  if (foreign) return &first();
  const auto found = std::ranges::find(
      containers, name, [](const Json& each) { return label_of(each, label::container); });
  return found != containers.end() ? &*found : nullptr;
}

const Json* Inventory::network_of(const std::string& project) const {
  const auto found = std::ranges::find_if(networks, [&](const Json& network) {
    return label_of(network, label::project) == project &&
           label_of(network, label::network) == "default";
  });
  return found != networks.end() ? &*found : nullptr;
}

std::set<std::string> Inventory::projects() const {
  std::set<std::string> names{"default"};
  for (const auto& [identity, pod] : pods) names.insert(identity.project);
  for (const Json& network : networks) names.insert(label_of(network, label::project));
  return names;
}

std::vector<const PodGroup*> Inventory::pods_of(Kind kind, const Key& owner) const {
  std::vector<const PodGroup*> found;
  for (auto at = pods.lower_bound({owner.ns, kind, owner.name, 0}); at != pods.end(); ++at) {
    if (at->first != Identity{owner.ns, kind, owner.name, at->first.number}) break;
    found.push_back(&at->second);
  }
  return found;
}

const PodGroup* Inventory::find_pod(const Key& key) const {
  const auto found = pod_names.find(key);
  return found != pod_names.end() ? &pods.at(found->second) : nullptr;
}

Result<> check_format(const Json& thing) {
  const std::string_view format = thing["Labels"][label::format].string_or(stored_format);
  if (format == stored_format) return {};
  return fail(Code::malformed, "the project " + quote(label_of(thing, label::project)) +
                                   " holds objects of format " + quote(format) +
                                   ", from a later Keelson; upgrade this one");
}

Result<Inventory> take_inventory(Engine& engine, const std::string& project,
                                 std::optional<Kind> kind, const Call& call) {
  const std::string in = std::string(label::project) + (project.empty() ? "" : "=" + project);
  // A pod names its owner's UID.
  const std::string records =
      kind == Kind::pod
          ? std::string(label::workload)
          : std::string(label::record) + (kind ? "=" + std::string(info(*kind).name) : "");
  // An image that Compose built passes the project's label on, but not the hash.
  auto answers = KEELSON_TRY(
      engine.ask_all({{.path = "/containers/json",
                       .query = {{"all", "1"}, with_labels({in, std::string(label::config_hash)})}},
                      {.path = "/networks", .query = {with_labels({in})}},
                      {.path = "/volumes", .query = {with_labels({in, records})}}},
                     call));
  Inventory inventory;
  Json containers = KEELSON_TRY(std::move(answers[0]));
  for (Json& container : containers.edit_items()) {
    KEELSON_TRY(check_format(container));
    add_container(inventory.pods, std::move(container));
  }
  for (const auto& [identity, pod] : inventory.pods) {
    inventory.pod_names.emplace(Key{identity.project, identity.pod_name()}, identity);
  }
  inventory.networks = KEELSON_TRY(std::move(answers[1])).items();
  // Before API 1.44, two writers can make two of one name. All must agree on one.
  std::ranges::sort(inventory.networks, {}, [](const Json& network) {
    return std::pair(network["Created"].string_or(), network["Id"].string_or());
  });
  Json volumes = KEELSON_TRY(std::move(answers[2]));
  for (Json& volume : volumes["Volumes"].edit_items()) {
    KEELSON_TRY(check_format(volume));
    const Json* network = inventory.network_of(label_of(volume, label::project));
    KEELSON_TRY(inventory.records.add(volume, network != nullptr ? text_of((*network)["Id"]) : ""));
  }
  return inventory;
}

}  // namespace keelson::scheduler::compose
