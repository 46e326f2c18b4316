#include <algorithm>
#include <cassert>
#include <iterator>
#include <set>

#include <keelson/client/finalizers.h>
#include <keelson/core/hash.h>
#include <keelson/runtime/owners.h>
#include <keelson/runtime/part.h>

namespace keelson {
namespace {

bool is_of_kind(const Object& object, const Resource& resource) {
  return object.kind() == resource.kind && object.api_version() == resource.api_version();
}

}  // namespace

Part::Part(Client client, Selector selector)
    : client_(std::move(client)), selector_(std::move(selector)) {}

void Part::inherit(Informer& children, Informer& parents, ParentOf parent_of) {
  assert(children.resource() != parents.resource() && "a kind can't be its own parent");
  if (is_whole()) return;
  if (!parent_of) {
    parent_of = [resource = parents.resource()](const Object& child) {
      const std::optional<Owner> owner = controller_of(child);
      return owner && owner->is_a(resource) ? owner->name : std::string();
    };
  }
  const Index by_parent = children.index_objects(
      [parent_of, namespaced = parents.resource().namespaced](const Object& child) {
        const Key parent{std::string(namespaced ? child.ns() : ""), parent_of(child)};
        return parent.name.empty() ? std::vector<std::string>() : std::vector{parent.text()};
      });
  descents_.push_back({&children, &parents, std::move(parent_of), by_parent});
}

Result<bool> Part::has(const Object& object, const std::stop_token& stop) const {
  return decide(object, &stop);
}

bool Part::seems_to_have(const Object& object) const {
  return decide(object, nullptr).value_or(false);
}

bool Part::matches(const Object& object) const {
  return selector_.matches([&](std::string_view key) { return object.label(key); });
}

Result<bool> Part::decide(const Object& object, const std::stop_token* ask) const {
  bool orphaned = false;
  for (const Descent& descent : descents_) {
    if (!is_of_kind(object, descent.children->resource())) continue;
    const Resource& resource = descent.parents->resource();
    const Key key{std::string(resource.namespaced ? object.ns() : ""), descent.parent_of(object)};
    if (key.name.empty()) continue;
    if (const Object parent = descent.parents->get_object(key)) return decide(parent, ask);
    if (ask == nullptr) continue;
    // A child can reach its cache before its parent does.
    const Result<Object> live = client_.get(resource, key, {}, *ask);
    if (!failed_with(live, Code::not_found) && !failed_with(live, Code::invalid)) {
      return decide(KEELSON_TRY(live), ask);
    }
    orphaned = true;
  }
  // Its own labels may match no part, and its finalizers would then stay for ever.
  return (orphaned && is_deleting(object)) || matches(object);
}

bool Part::may_have_moved(const Object& before, const Object& after) const {
  return matches(before) != matches(after) ||
         std::ranges::any_of(descents_, [&](const Descent& descent) {
           return is_of_kind(after, descent.children->resource()) &&
                  (descent.parent_of(before) != descent.parent_of(after) ||
                   is_deleting(before) != is_deleting(after));
         });
}

std::vector<Subscription> Part::follow(Informer& cache,
                                       const std::function<void(const Key&)>& moved) const {
  std::vector<Subscription> all;
  if (is_whole()) return all;
  all.push_back(
      cache.subscribe_objects({.updated = [this, moved](const Object& before, const Object& after) {
        if (may_have_moved(before, after)) moved(after.key());
      }}));
  for (const Descent& descent : descents_) {
    if (descent.children->resource() != cache.resource()) continue;
    const auto below = [&descent, moved](const Key& parent) {
      for (const Key& key : descent.children->keys({descent.by_parent, parent.text()})) moved(key);
    };
    const auto came_or_went = [below](const Object& parent) { below(parent.key()); };
    all.push_back(
        descent.parents->subscribe_objects({.added = came_or_went, .deleted = came_or_went}));
    std::ranges::move(follow(*descent.parents, below), std::back_inserter(all));
  }
  return all;
}

Key lease_of_part(std::string_view name, std::vector<std::string> namespaces,
                  const Selector& selector) {
  std::erase(namespaces, "");
  std::ranges::sort(namespaces);
  namespaces.erase(std::unique(namespaces.begin(), namespaces.end()), namespaces.end());
  Key lease{namespaces.empty() ? "kube-system" : namespaces.front(), std::string(name)};
  if (namespaces.size() <= 1 && selector.empty()) return lease;

  // Two spellings of one selector must not elect two leaders.
  std::set<std::string> terms;
  for (const Selector::Requirement& requirement : selector.requirements()) {
    std::string term = requirement.key + ' ' + std::to_string(static_cast<int>(requirement.op));
    for (const std::string& value : requirement.values) term.append(",").append(value);
    terms.insert(std::move(term));
  }
  std::string text;
  for (const std::string& ns : namespaces) text.append(ns).append(",");
  for (const std::string& term : terms) text.append(";").append(term);
  lease.name += '-' + short_hash(text);
  return lease;
}

}  // namespace keelson
