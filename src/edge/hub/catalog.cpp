#include "hub/catalog.h"

#include <keelson/api/core/v1.h>
#include <keelson/api/real_change.h>
#include <keelson/api/storage/v1.h>

namespace keelson::edge::hub {
namespace {

// Every container has it in its environment.
const Id& api_service() {
  static const Id id{Kind::service, {"default", "kubernetes"}};
  return id;
}

}  // namespace

Catalog::Catalog(std::function<void(const std::string&)> wake) : wake_(std::move(wake)) {}

Catalog::Entry Catalog::describe(Kind kind, const Object& object, Instant now) {
  Entry entry{.digest = change_fingerprint(object), .changed = now};
  if (kind == Kind::pod) {
    const core::v1::Pod pod(object);
    entry.node = pod.spec().node_name();
    entry.uid = pod.uid();
    entry.service_links = pod.spec().enable_service_links().value_or(true);
  } else if (kind == Kind::attachment) {
    const storage::v1::VolumeAttachment attachment(object);
    entry.node = attachment.spec().node_name();
  } else if (kind == Kind::service) {
    const core::v1::Service service(object);
    const std::string_view address = service.spec().cluster_ip();
    entry.service_links = !address.empty() && address != "None";
  }
  return entry;
}

bool Catalog::put(Kind kind, const Object& object, Entry entry) {
  const Id id{kind, object.key()};
  const Entry* old = find(id);
  if (old != nullptr && old->digest == entry.digest) return false;
  // The fields that give a pod its place can't change while it lives.
  if (old != nullptr && (old->uid != entry.uid || old->node != entry.node)) {
    remove(id);
  } else if (old != nullptr) {
    entry.appeared = old->appeared;
  }

  touch_audience(id);
  touch(entry.node, id);
  const auto [at, is_new] = entries_.insert_or_assign(id, std::move(entry));
  if (is_new) move_in(*at);
  if (kind == Kind::pod) apply(references_.put(core::v1::Pod(object)));
  if (kind == Kind::volume) apply(references_.put(core::v1::PersistentVolume(object)));
  return true;
}

void Catalog::remove(const Id& id) {
  const auto at = entries_.find(id);
  if (at == entries_.end()) return;
  touch_audience(id);
  touch(at->second.node, id);
  move_out(*at);
  if (id.kind == Kind::pod) apply(references_.remove_pod(at->second.uid));
  if (id.kind == Kind::volume) apply(references_.remove_volume(id.key.name));
  entries_.erase(at);
}

Follower& Catalog::follow(Audience audience, const std::vector<Holding>& held) {
  Follower& follower = followers_[audience.node];
  follower = {.audience = std::move(audience)};
  for (const Holding& holding : held) {
    if (const auto kind = kind_named(holding.id.resource)) {
      follower.owed[{*kind, {holding.id.ns, holding.id.name}}] = holding.digest;
    }
  }
  each_candidate(follower.audience, [&](const Id& id) { follower.owed.try_emplace(id); });
  prune(follower);
  return follower;
}

void Catalog::prune(Follower& follower) const {
  std::erase_if(follower.owed, [&](const auto& each) {
    return each.second == wanted(follower.audience, each.first);
  });
}

void Catalog::unfollow(const std::string& node) { followers_.erase(node); }

bool Catalog::entitled(const Audience& audience, const Id& id) const {
  if (only_for_cluster_network(id.kind)) return audience.cluster_network;
  if (const auto reference = reference_to(id)) return references_.needs(audience.node, *reference);
  if (id.kind == Kind::node || id.kind == Kind::csi_node) return id.key.name == audience.node;
  if (id.kind == Kind::csi_driver || id.kind == Kind::runtime_class) return true;
  const Entry* entry = find(id);
  if (id.kind != Kind::service) return entry != nullptr && entry->node == audience.node;
  if (audience.cluster_network || id == api_service()) return true;
  const auto place = places_.find(audience.node);
  return entry != nullptr && entry->service_links && place != places_.end() &&
         place->second.linked.contains(id.key.ns);
}

Digest Catalog::wanted(const Audience& audience, const Id& id) const {
  const Entry* entry = find(id);
  if (entry == nullptr || !entitled(audience, id)) return std::nullopt;
  return entry->digest;
}

const Catalog::Entry* Catalog::find(const Id& id) const {
  const auto at = entries_.find(id);
  return at == entries_.end() ? nullptr : &at->second;
}

std::vector<Key> Catalog::pods_on(const std::string& node) const {
  std::vector<Key> pods;
  if (const auto place = places_.find(node); place != places_.end()) {
    for (const auto* resident : place->second.residents) {
      if (resident->first.kind == Kind::pod) pods.push_back(resident->first.key);
    }
  }
  return pods;
}

std::vector<std::string> Catalog::occupied_nodes() const {
  std::vector<std::string> nodes;
  nodes.reserve(places_.size());
  for (const auto& [node, place] : places_) nodes.push_back(node);
  return nodes;
}

void Catalog::each_candidate(const Audience& audience,
                             const std::function<void(const Id&)>& visit) const {
  visit({Kind::node, {{}, audience.node}});
  visit({Kind::csi_node, {{}, audience.node}});
  visit(api_service());
  each_in(Kind::csi_driver, {}, visit);
  each_in(Kind::runtime_class, {}, visit);
  if (audience.cluster_network) {
    for (const Kind kind :
         {Kind::name_space, Kind::service_cidr, Kind::service, Kind::endpoint_slice}) {
      each_in(kind, {}, visit);
    }
  }
  const auto place = places_.find(audience.node);
  if (place == places_.end()) return;
  for (const auto* resident : place->second.residents) visit(resident->first);
  for (const auto& [ns, count] : place->second.linked) each_in(Kind::service, ns, visit);
  for (const Reference& reference : references_.needed_by_node(audience.node)) {
    if (const auto id = id_of(reference)) visit(*id);
  }
}

void Catalog::each_in(Kind kind, const std::string& ns,
                      const std::function<void(const Id&)>& visit) const {
  for (auto at = entries_.lower_bound({kind, {ns, {}}});
       at != entries_.end() && at->first.kind == kind && (ns.empty() || at->first.key.ns == ns);
       ++at) {
    visit(at->first);
  }
}

void Catalog::touch(Follower& follower, const Id& id) {
  follower.owed.try_emplace(id, wanted(follower.audience, id));
  if (wake_) wake_(follower.audience.node);
}

void Catalog::touch(const std::string& node, const Id& id) {
  if (const auto at = followers_.find(node); at != followers_.end()) touch(at->second, id);
}

void Catalog::touch_audience(const Id& id) {
  if (id.kind == Kind::pod || id.kind == Kind::attachment) return;
  if (id.kind == Kind::node || id.kind == Kind::csi_node) {
    touch(id.key.name, id);
  } else if (const auto reference = reference_to(id)) {
    for (const std::string& node : references_.nodes_needing(*reference)) touch(node, id);
  } else {
    for (auto& [node, follower] : followers_) {
      // A Service may be about to get an address, so its namespace alone decides.
      const auto place = id.kind == Kind::service ? places_.find(node) : places_.end();
      const bool linked = place != places_.end() && place->second.linked.contains(id.key.ns);
      if (linked || entitled(follower.audience, id)) touch(follower, id);
    }
  }
}

void Catalog::move_in(const Entries::value_type& resident) {
  const auto& [id, entry] = resident;
  if (entry.node.empty()) return;
  Place& place = places_[entry.node];
  place.residents.insert(&resident);
  if (!entry.service_links) return;
  if (!place.linked.contains(id.key.ns)) touch_services(entry.node, id.key.ns);
  ++place.linked[id.key.ns];
}

void Catalog::move_out(const Entries::value_type& resident) {
  const auto& [id, entry] = resident;
  const auto place = places_.find(entry.node);
  if (place == places_.end()) return;
  if (entry.service_links && --place->second.linked[id.key.ns] == 0) {
    touch_services(entry.node, id.key.ns);
    place->second.linked.erase(id.key.ns);
  }
  place->second.residents.erase(&resident);
  if (place->second.residents.empty()) places_.erase(place);
}

void Catalog::touch_services(const std::string& node, const std::string& ns) {
  const auto at = followers_.find(node);
  if (at == followers_.end()) return;
  each_in(Kind::service, ns, [&](const Id& service) { touch(at->second, service); });
}

// These are known only afterwards, so what the node holds is the opposite of what it now needs.
void Catalog::apply(const ReferenceIndex::Changes& changes) {
  for (const auto& change : changes) {
    const auto at = followers_.find(change.node);
    if (at == followers_.end()) continue;
    const auto id = id_of(change.object);
    const Entry* entry = id ? find(*id) : nullptr;
    if (entry == nullptr) continue;
    at->second.owed.try_emplace(*id, change.needed ? Digest() : entry->digest);
    if (wake_) wake_(change.node);
  }
}

}  // namespace keelson::edge::hub
