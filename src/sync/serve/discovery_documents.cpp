#include <map>

#include "routes.h"

namespace keelson::sync::serve {
namespace {

Json words_as_json(const Words& words) { return Json::Items(words.begin(), words.end()); }

bool is_still_served(const View& view, const Kind& kind) {
  for (const ClusterStatus& cluster : view.catalog().clusters) {
    for (const KindStatus& status : cluster.kinds) {
      if (status.kind.resource == kind.resource && status.progress.state != "removed") return true;
    }
  }
  return false;
}

std::vector<Kind> offered_kinds(const View& view, bool in_the_past) {
  std::vector<Kind> kinds = view.kinds();
  std::erase_if(kinds,
                [&](const Kind& kind) { return !in_the_past && !is_still_served(view, kind); });
  kinds.push_back({.resource = {"clusterpedia.io", "v1beta1", "CollectionResource",
                                "collectionresources", false}});
  return kinds;
}

Json resource_list(const std::vector<Kind>& kinds, const std::string& api_version) {
  Json list = Json::object({{"apiVersion", "v1"},
                            {"kind", "APIResourceList"},
                            {"groupVersion", api_version},
                            {"resources", Json::array()}});
  for (const Kind& kind : kinds) {
    if (kind.resource.api_version() != api_version) continue;
    Words verbs{"get", "list"};
    if (kind.resource.group != "clusterpedia.io") verbs.emplace_back("watch");
    list["resources"].push_back(Json::object({{"name", kind.resource.plural},
                                              {"singularName", kind.singular},
                                              {"kind", kind.resource.kind},
                                              {"namespaced", kind.resource.namespaced},
                                              {"shortNames", words_as_json(kind.short_names)},
                                              {"categories", words_as_json(kind.categories)},
                                              {"verbs", words_as_json(verbs)}}));
  }
  return list;
}

// A group's preferred version is the one that most of the mirror is in.
Json group_list(const View& view, const std::vector<Kind>& kinds) {
  std::map<std::string, int> uses;
  for (const ClusterStatus& cluster : view.catalog().clusters) {
    for (const KindStatus& status : cluster.kinds) ++uses[status.kind.resource.api_version()];
  }
  Json groups = Json::array();
  std::map<std::string, std::size_t> places;
  Words seen;
  for (const Kind& kind : kinds) {
    const Resource& resource = kind.resource;
    if (resource.group.empty() || has_word(seen, resource.api_version())) continue;
    seen.push_back(resource.api_version());
    Json& group = groups[places.try_emplace(resource.group, places.size()).first->second];
    const Json version =
        Json::object({{"groupVersion", seen.back()}, {"version", resource.version}});
    const std::string preferred(group.get("preferredVersion")["groupVersion"].string_or());
    if (preferred.empty() || uses[seen.back()] > uses[preferred])
      group["preferredVersion"] = version;
    group["name"] = resource.group;
    group["versions"].push_back(version);
  }
  return Json::object({{"apiVersion", "v1"}, {"kind", "APIGroupList"}, {"groups", groups}});
}

Json server_version(const View& view) {
  for (const ClusterStatus& cluster : view.catalog().clusters) {
    const Json details = Json::parse(cluster.details).value_or(Json());
    if (details["version"].contains("gitVersion")) return details["version"];
  }
  return Json::object({{"major", "1"}, {"minor", "34"}, {"gitVersion", "v1.34.0+keelson"}});
}

}  // namespace

std::optional<Json> discovery_document(const Exchange& exchange, Segments path) {
  const View& view = exchange.view;
  const Words words(path.begin(), path.end());
  if (words == Words{"version"}) return server_version(view);
  if (words == Words{"api"}) {
    return Json::object({{"kind", "APIVersions"},
                         {"versions", Json::array({"v1"})},
                         {"serverAddressByClientCIDRs", Json::array()}});
  }
  if (words == Words{"api", "v1"}) return resource_list(view.kinds(), "v1");
  if (words.empty() || words[0] != "apis" || words.size() > 3) return std::nullopt;
  const std::vector<Kind> kinds = offered_kinds(view, !exchange.at.empty());
  if (words.size() == 3) {
    Json list = resource_list(kinds, words[1] + "/" + words[2]);
    return list.get("resources").empty() ? std::nullopt : std::optional(std::move(list));
  }
  Json groups = group_list(view, kinds);
  if (words.size() == 1) return groups;
  for (Json& group : groups["groups"].edit_items()) {
    if (group.get("name") != words[1]) continue;
    group["apiVersion"] = "v1";
    group["kind"] = "APIGroup";
    return group;
  }
  return std::nullopt;
}

}  // namespace keelson::sync::serve
