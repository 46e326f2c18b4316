#include "engine/choice.h"

#include <algorithm>
#include <array>
#include <map>

#include <keelson/core/text.h>

namespace keelson::sync::engine {
namespace {

constexpr auto default_kinds = std::to_array<std::string_view>(
    {"configmaps", "cronjobs.batch", "daemonsets.apps", "deployments.apps",
     "endpointslices.discovery.k8s.io", "events", "ingresses.networking.k8s.io", "jobs.batch",
     "namespaces", "nodes", "pods", "replicasets.apps", "replicationcontrollers", "secrets",
     "services", "statefulsets.apps"});

bool offers_verb(const DiscoveredResource& entry, std::string_view verb) {
  return std::ranges::count(entry.verbs, verb) > 0;
}

bool is_pattern(std::string_view word) {
  return word == "default" || word == "all" || word.starts_with("*.");
}

bool pattern_covers(std::string_view word, const DiscoveredResource& entry) {
  const std::string name = entry.resource.name();
  if (!offers_verb(entry, "list") || !offers_verb(entry, "watch")) return false;
  if (word == "default") return std::ranges::count(default_kinds, name) > 0;
  // These are the core group's events under another name.
  if (word == "all") return name != "events.events.k8s.io";
  return word.substr(2) == entry.resource.group;
}

}  // namespace

Offer choose_kinds(const Discovery& discovery, const KubernetesOptions& options) {
  Offer offer;
  std::map<std::string, const DiscoveredResource*> chosen;
  for (const std::string& word : options.resources) {
    if (is_pattern(word)) {
      // The first version of a kind is the one that the server prefers.
      for (const DiscoveredResource& entry : discovery.resources) {
        if (pattern_covers(word, entry)) chosen.emplace(entry.resource.name(), &entry);
      }
      for (const Discovery::BrokenGroup& group : discovery.broken) {
        if (word == "all" || group.api_version.starts_with(word.substr(2) + "/")) {
          offer.problems.push_back(printable(group.api_version) + ": " + group.error.message);
        }
      }
      continue;
    }
    const Result<Resource> found = discovery.find(word);
    if (!found) {
      offer.problems.push_back(found.error().message);
      continue;
    }
    const auto& entry =
        *std::ranges::find(discovery.resources, *found, &DiscoveredResource::resource);
    if (offers_verb(entry, "list")) {
      chosen[found->name()] = &entry;
    } else {
      offer.problems.push_back(found->name() + " can't be listed");
    }
  }

  for (const std::string& word : options.excluded) {
    if (is_pattern(word)) {
      std::erase_if(chosen, [&](const auto& each) { return pattern_covers(word, *each.second); });
    } else if (const Result<Resource> found = discovery.find(word)) {
      chosen.erase(found->name());
    } else {
      offer.problems.push_back("nothing to exclude: " + found.error().message);
    }
  }

  for (const auto& [name, entry] : chosen) {
    offer.kinds.push_back(
        {entry->resource, entry->singular, entry->short_names, entry->categories});
  }
  return offer;
}

}  // namespace keelson::sync::engine
