#include <algorithm>
#include <map>
#include <set>

#include <keelson/api/core/v1.h>
#include <keelson/cache/references.h>

namespace keelson {

// A node needs what its pods name, and through each claim that it needs, the volumes that are bound
// to it with their Secrets. Each such path counts once.
struct ReferenceIndex::State {
  using Counts = std::map<std::string_view, int>;  // The names are the keys of `nodes`.
  using Object = std::map<Reference, Counts>::iterator;
  struct ByReference {
    bool operator()(Object a, Object b) const { return a->first < b->first; }
  };
  struct Pod {
    std::string node;
    std::vector<Object> named;
  };
  struct Volume {
    Key claim;
    std::vector<Reference> gives;  // Itself and its Secrets.
  };

  std::map<Reference, Counts> objects;
  std::map<std::string, std::set<Object, ByReference>, std::less<>> nodes;
  std::map<std::string, Pod, std::less<>> pods;
  std::map<std::string, Volume, std::less<>> volumes;
  std::set<std::pair<Key, std::string>> bindings;  // Claims, and the names of their volumes.

  [[nodiscard]] std::vector<Reference> behind(const Reference& object) const {
    std::vector<Reference> found;
    if (object.kind != Reference::Kind::claim) return found;
    for (auto at = bindings.lower_bound({object.key, {}});
         at != bindings.end() && at->first == object.key; ++at) {
      const auto& gives = volumes.find(at->second)->second.gives;
      found.insert(found.end(), gives.begin(), gives.end());
    }
    return found;
  }

  Object acquire(const std::string& node, const Reference& reference, Changes& changes) {
    const auto user = nodes.try_emplace(node).first;
    const auto object = objects.try_emplace(reference).first;
    if (++object->second[user->first] == 1) {
      user->second.insert(object);
      changes.push_back({node, reference, true});
      for (const Reference& further : behind(reference)) acquire(node, further, changes);
    }
    return object;
  }

  void release(const std::string& node, Object object, Changes& changes) {
    const auto count = object->second.find(node);
    if (--count->second > 0) return;
    changes.push_back({node, object->first, false});
    for (const Reference& further : behind(object->first)) {
      release(node, objects.find(further), changes);
    }
    object->second.erase(count);
    const auto user = nodes.find(node);
    user->second.erase(object);
    if (user->second.empty()) nodes.erase(user);
    if (object->second.empty()) objects.erase(object);
  }

  [[nodiscard]] std::vector<std::string> users(const Reference& reference) const {
    std::vector<std::string> found;
    if (const auto object = objects.find(reference); object != objects.end()) {
      for (const auto& [node, count] : object->second) found.emplace_back(node);
    }
    return found;
  }

  // Both take the new before they give up the old, so what stays is never reported.

  Changes replace_pod(std::string_view uid, std::string node, const std::vector<Reference>& named) {
    Changes changes;
    Pod pod{.node = std::move(node)};
    pod.named.reserve(named.size());
    for (const Reference& each : named) pod.named.push_back(acquire(pod.node, each, changes));
    if (const auto old = pods.find(uid); old != pods.end()) {
      for (const auto object : old->second.named) release(old->second.node, object, changes);
      pods.erase(old);
    }
    if (!pod.named.empty()) pods.emplace(uid, std::move(pod));
    return changes;
  }

  Changes replace_volume(const std::string& name, Volume volume) {
    Changes changes;
    for (const std::string& node : users({Reference::Kind::claim, volume.claim})) {
      for (const Reference& each : volume.gives) acquire(node, each, changes);
    }
    if (const auto old = volumes.find(name); old != volumes.end()) {
      for (const std::string& node : users({Reference::Kind::claim, old->second.claim})) {
        for (const Reference& each : old->second.gives) release(node, objects.find(each), changes);
      }
      bindings.erase({old->second.claim, name});
      volumes.erase(old);
    }
    if (!volume.gives.empty()) {
      bindings.emplace(volume.claim, name);
      volumes.emplace(name, std::move(volume));
    }
    return changes;
  }
};

ReferenceIndex::ReferenceIndex() : state_(std::make_unique<State>()) {}
ReferenceIndex::ReferenceIndex(ReferenceIndex&&) noexcept = default;
ReferenceIndex& ReferenceIndex::operator=(ReferenceIndex&&) noexcept = default;
ReferenceIndex::~ReferenceIndex() = default;

ReferenceIndex::Changes ReferenceIndex::put(const core::v1::Pod& pod) {
  const std::string_view node = pod.spec().node_name();
  if (node.empty()) return remove_pod(pod.uid());
  return state_->replace_pod(pod.uid(), std::string(node), references_of(pod));
}

ReferenceIndex::Changes ReferenceIndex::put(const core::v1::PersistentVolume& volume) {
  const auto claim = volume.spec().claim_ref();
  // A released volume still names its claim, and a new claim of that name has no right to it.
  const std::string_view phase = volume.status().phase();
  if (claim.name().empty() || phase == "Released" || phase == "Failed") {
    return remove_volume(volume.name());
  }
  std::vector<Reference> gives = references_of(volume);
  gives.push_back({Reference::Kind::volume, volume.key()});
  return state_->replace_volume(
      std::string(volume.name()),
      {{std::string(claim.ns()), std::string(claim.name())}, std::move(gives)});
}

ReferenceIndex::Changes ReferenceIndex::remove_pod(std::string_view uid) {
  return state_->replace_pod(uid, {}, {});
}

ReferenceIndex::Changes ReferenceIndex::remove_volume(std::string_view name) {
  return state_->replace_volume(std::string(name), {});
}

bool ReferenceIndex::needs(std::string_view node, const Reference& object) const {
  const auto found = state_->objects.find(object);
  return found != state_->objects.end() && found->second.contains(node);
}

std::vector<Reference> ReferenceIndex::needed_by_node(std::string_view node) const {
  std::vector<Reference> found;
  if (const auto user = state_->nodes.find(node); user != state_->nodes.end()) {
    found.reserve(user->second.size());
    for (const auto object : user->second) found.push_back(object->first);
  }
  return found;
}

std::vector<Reference> ReferenceIndex::needed_by_pod(std::string_view uid) const {
  const auto pod = state_->pods.find(uid);
  if (pod == state_->pods.end()) return {};
  std::set<Reference> found;
  for (const auto object : pod->second.named) {
    found.insert(object->first);
    for (Reference& further : state_->behind(object->first)) found.insert(std::move(further));
  }
  return {found.begin(), found.end()};
}

std::vector<std::string> ReferenceIndex::nodes_needing(const Reference& object) const {
  return state_->users(object);
}

std::size_t ReferenceIndex::size() const { return state_->objects.size(); }

}  // namespace keelson
