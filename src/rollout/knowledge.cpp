#include "knowledge.h"

#include <fmt/format.h>

#include "names.h"

namespace keelson::rollout {
namespace {

// Keeps a selector well within the limits on the length of a URL.
constexpr std::size_t sets_per_list = 50;

CacheOptions labelled(std::string_view label) { return {.label_selector = std::string(label)}; }

std::int64_t sequence_of(const Document& root) {
  return root.status()["ledger"]["sequence"].int_or();
}

}  // namespace

Feeds::Feeds(Manager& manager)
    : groups(manager.cache(shard_groups()), group_family),
      sets(manager.cache(rolling_sets()), group_family),
      workers(manager.cache(worker_nodes()), set_family),
      pods(manager.cache<core::v1::Pod>(labelled(set_label)), set_family),
      revisions(manager.cache<apps::v1::ControllerRevision>(labelled(record_label)), owner_family),
      claims(manager.cache<core::v1::PersistentVolumeClaim>(labelled(ordinal_label)), set_family),
      nodes(manager.cache<core::v1::Node>()),
      troubled_nodes(nodes.add_index([](const core::v1::Node& node) {
        std::vector<std::string> troubles;
        if (is_unreachable(node)) troubles.emplace_back("unreachable");
        if (is_cordoned(node)) troubles.emplace_back("cordoned");
        return troubles;
      })),
      long_set_names(sets.cache().add_index([](const Object& set) {
        if (label_value(set.name()) == set.name()) return std::vector<std::string>();
        return std::vector{family_of(set.ns(), set.name())};
      })) {}

Shared<Document> Feeds::labelled_set(std::string_view ns, std::string_view label) const {
  if (auto set = sets.get({std::string(ns), std::string(label)})) return set;
  const std::vector<Key> keys = sets.cache().keys({long_set_names, family_of(ns, label)});
  return keys.empty() ? nullptr : sets.get(keys.front());
}

Target Feeds::root_of(const Key& set) const {
  const Shared<Document> document = labelled_set(set.ns, set.name);
  if (document && document->owner && document->owner->is_a(shard_groups())) {
    return {Target::Kind::shard_group, {set.ns, document->owner->name}};
  }
  return {Target::Kind::rolling_set, document ? document->key : set};
}

Shared<Document> Knowledge::root() {
  const auto& feed = target_.kind == Target::Kind::shard_group ? feeds_->groups : feeds_->sets;
  Shared<Document> cached = feed.get(target_.key);
  if (cached && root_ && root_->version > cached->version) return root_;
  root_ = nullptr;
  return cached;
}

std::vector<Shared<Document>> Knowledge::sets() {
  if (target_.kind == Target::Kind::rolling_set) return {};
  return feeds_->sets.family(target_.key.ns, family_of(target_.key.ns, target_.key.name), sets_);
}

std::vector<Shared<RevisionFacts>> Knowledge::revisions(const Document& root) {
  return feeds_->revisions.family(target_.key.ns, root.uid, revisions_);
}

std::vector<Shared<WorkerFacts>> Knowledge::workers(std::string_view set) {
  return feeds_->workers.family(target_.key.ns, family_of(target_.key.ns, set), workers_);
}

std::vector<Shared<PodFacts>> Knowledge::pods(std::string_view set) {
  return feeds_->pods.family(target_.key.ns, family_of(target_.key.ns, set), pods_);
}

std::vector<Shared<ClaimFacts>> Knowledge::claims(std::string_view set) {
  return feeds_->claims.family(target_.key.ns, family_of(target_.key.ns, set), claims_);
}

Result<> Knowledge::refresh(const Client& client, std::stop_token stop) {
  *this = Knowledge(*feeds_, target_);
  // The root comes first: whatever its ledger has struck out is then in the lists.
  const Object root = KEELSON_TRY(client.get(target_.resource(), target_.key, {}, stop));
  note(root);

  const auto list = [&](const Resource& resource, const ListOptions& options,
                        const std::function<bool(const Object&)>& wanted) -> Result<std::uint64_t> {
    const auto each = [&](const Object& object) -> Result<> {
      if (!wanted || wanted(object)) note(object);
      return {};
    };
    return version_number(
        KEELSON_TRY(client.list_each(resource, target_.key.ns, options, each, stop)));
  };

  std::vector<std::string> names;
  if (target_.kind == Target::Kind::rolling_set) {
    names.push_back(label_value(target_.key.name));
  } else {
    const std::string family = family_of(target_.key.ns, target_.key.name);
    sets_.note_complete(family, KEELSON_TRY(list(rolling_sets(), {}, [&](const Object& set) {
                          if (group_family(set) != family) return false;
                          names.push_back(label_value(set.name()));
                          return true;
                        })));
  }
  revisions_.note_complete(
      root_->uid,
      KEELSON_TRY(list(
          apps::v1::ControllerRevision::resource(), {.label_selector = std::string(record_label)},
          [&](const Object& revision) { return owner_family(revision) == root.uid(); })));

  for (std::size_t first = 0; first < names.size(); first += sets_per_list) {
    const auto some =
        std::span(names).subspan(first, std::min(sets_per_list, names.size() - first));
    const ListOptions options{.label_selector =
                                  fmt::format("{} in ({})", set_label, fmt::join(some, ","))};
    const std::uint64_t workers_at = KEELSON_TRY(list(worker_nodes(), options, {}));
    const std::uint64_t pods_at = KEELSON_TRY(list(core::v1::Pod::resource(), options, {}));
    for (const std::string& name : some) {
      workers_.note_complete(family_of(target_.key.ns, name), workers_at);
      pods_.note_complete(family_of(target_.key.ns, name), pods_at);
    }
  }
  sequence_ = sequence_of(*root_);
  return {};
}

void Knowledge::note(const Object& object) {
  const std::string_view kind = object.kind();
  if (kind == "Pod") {
    PodFacts facts = PodFacts::of(core::v1::Pod(object));
    facts.arrived = {};
    pods_.note(std::move(facts));
    touch(set_family(object));
  } else if (kind == worker_nodes().kind) {
    workers_.note(WorkerFacts::of(object));
    touch(set_family(object));
  } else if (kind == "PersistentVolumeClaim") {
    claims_.note(ClaimFacts::of(object));
  } else if (kind == "ControllerRevision") {
    revisions_.note(RevisionFacts::of(apps::v1::ControllerRevision(object)));
  } else if (kind == target_.resource().kind) {
    root_ = std::make_shared<const Document>(Document::of(object));
  } else if (kind == rolling_sets().kind) {
    sets_.note(Document::of(object));
  }
}

void Knowledge::note_gone(Shared<WorkerFacts> worker) {
  touch(worker->family);
  workers_.note_gone(std::move(worker));
}

void Knowledge::note_ledger(const Object& root) {
  note(root);
  if (sequence_) sequence_ = sequence_of(*root_);
}

bool Knowledge::is_outdated(const Stamp& stamp) const {
  const auto found = outdated_.find(stamp.uid);
  return found != outdated_.end() && found->second == stamp.version;
}

}  // namespace keelson::rollout
