#include "scopes.h"

#include <keelson/core/text.h>

namespace keelson::rollout::telemetry {
namespace {

constexpr std::string_view hippo_cluster = "app.hippo.io/cluster-name";
constexpr std::string_view hippo_application = "app.hippo.io/app-name";
constexpr std::string_view hippo_group = "app.hippo.io/group-name";
constexpr std::string_view hippo_role = "app.hippo.io/role-name";

// kube-sharding moves a value that is too long for a label into an annotation of the same key.
std::string_view tag_of(const Document* object, std::string_view key) {
  if (object == nullptr) return {};
  const std::string_view whole = truncate(object->annotation(key), 253);
  return whole.empty() ? object->json["metadata"]["labels"][key].string_or() : whole;
}

std::string scope_of(const Document* set, const Document* group) {
  const auto tag = [&](std::string_view key) {
    const std::string_view own = tag_of(set, key);
    return own.empty() ? tag_of(group, key) : own;
  };
  std::string_view group_name = tag(hippo_group);
  if (group_name.empty() && set == nullptr && group != nullptr) group_name = group->key.name;

  std::string scope;
  scope.reserve(160);
  append_label(scope, "cluster", tag(hippo_cluster));
  append_label(scope, "application", tag(hippo_application));
  append_label(scope, "rollingset", set != nullptr ? std::string_view(set->key.name) : "");
  append_label(scope, "group", group_name);
  append_label(scope, "role", tag(hippo_role));
  return scope;
}

}  // namespace

std::string set_scope(const Feeds& feeds, const Document* set) {
  if (set == nullptr || !set->owner || !set->owner->is_a(shard_groups())) {
    return scope_of(set, nullptr);
  }
  return scope_of(set, feeds.groups.get({set->key.ns, set->owner->name}).get());
}

std::string member_scope(const Feeds& feeds, std::string_view ns, std::string_view name) {
  // The set's name is followed by a dash and eight hex digits.
  for (std::size_t dash = name.rfind('-'); dash != std::string_view::npos && dash > 0;
       dash = name.rfind('-', dash - 1)) {
    if (name.find_first_not_of("0123456789abcdef", dash + 1) != dash + 9) continue;
    if (const auto set = feeds.sets.get({std::string(ns), std::string(name.substr(0, dash))})) {
      return set_scope(feeds, set.get());
    }
  }
  return scope_of(nullptr, nullptr);
}

std::string root_scope(const Feeds& feeds, const Target& target) {
  if (target.kind == Target::Kind::rolling_set) {
    return set_scope(feeds, feeds.sets.get(target.key).get());
  }
  return scope_of(nullptr, feeds.groups.get(target.key).get());
}

std::string short_group_scope(const Document* group) {
  std::string scope;
  append_label(scope, "cluster", tag_of(group, hippo_cluster));
  append_label(scope, "application", tag_of(group, hippo_application));
  append_label(scope, "group", group != nullptr ? std::string_view(group->key.name) : "");
  return scope;
}

SeriesTable::Scopes live_scopes(const Feeds& feeds) {
  SeriesTable::Scopes scopes{"", scope_of(nullptr, nullptr), short_group_scope(nullptr)};
  for (const Key& key : feeds.sets.cache().keys()) {
    scopes.insert(set_scope(feeds, feeds.sets.get(key).get()));
  }
  for (const Key& key : feeds.groups.cache().keys()) {
    const Shared<Document> group = feeds.groups.get(key);
    scopes.insert(scope_of(nullptr, group.get()));
    scopes.insert(short_group_scope(group.get()));
  }
  return scopes;
}

}  // namespace keelson::rollout::telemetry
