#include <algorithm>

#include <keelson/client/discovery.h>
#include <keelson/core/text.h>

#include "batch.h"

namespace keelson {
namespace {

// A group whose server hangs must not hold up the others for long.
constexpr std::chrono::milliseconds group_timeout = std::chrono::seconds(15);

std::vector<std::string> strings_of(const Json& list) {
  std::vector<std::string> strings;
  for (const Json& item : list.items()) strings.emplace_back(item.string_or());
  return strings;
}

DiscoveredResource common_fields(const Json& entry, Resource resource, std::string_view singular) {
  std::string name = singular.empty() ? to_lower(resource.kind) : std::string(singular);
  return {std::move(resource), std::move(name), strings_of(entry["shortNames"]),
          strings_of(entry["categories"]), strings_of(entry["verbs"])};
}

void read_aggregated(const Json& list, Discovery& discovery) {
  for (const Json& group : list["items"].items()) {
    for (const Json& version : group["versions"].items()) {
      Resource resource{.group = std::string(group["metadata"]["name"].string_or()),
                        .version = std::string(version["version"].string_or())};
      if (version["freshness"].string_or() == "Stale") {
        discovery.broken.push_back(
            {resource.api_version(), {Code::unavailable, "its server is not answering"}});
        continue;
      }
      for (const Json& entry : version["resources"].items()) {
        resource.kind = entry["responseKind"]["kind"].string_or();
        resource.plural = entry["resource"].string_or();
        resource.namespaced = entry["scope"].string_or() == "Namespaced";
        if (resource.kind.empty()) continue;  // It has only subresources.
        auto& found = discovery.resources.emplace_back(
            common_fields(entry, resource, entry["singularResource"].string_or()));
        for (const Json& part : entry["subresources"].items()) {
          found.subresources.emplace_back(part["subresource"].string_or());
        }
      }
    }
  }
}

// Gives resources that have only a group and a version.
std::vector<Resource> legacy_versions(const Json& index) {
  std::vector<Resource> versions;
  for (const std::string& version : strings_of(index["versions"])) {
    versions.push_back({.version = version});
  }
  for (const Json& group : index["groups"].items()) {
    const auto first = std::ssize(versions);
    for (const Json& entry : group["versions"].items()) {
      const bool preferred = entry["version"] == group["preferredVersion"]["version"];
      versions.insert(preferred ? versions.begin() + first : versions.end(),
                      {.group = std::string(group["name"].string_or()),
                       .version = std::string(entry["version"].string_or())});
    }
  }
  return versions;
}

void read_legacy_version(const Json& list, Resource resource, Discovery& discovery) {
  for (const Json& entry : list["resources"].items()) {
    resource.plural = entry["name"].string_or();
    if (resource.plural.find('/') != std::string::npos) continue;
    resource.kind = entry["kind"].string_or();
    resource.namespaced = entry["namespaced"].bool_or();
    auto& found = discovery.resources.emplace_back(
        common_fields(entry, resource, entry["singularName"].string_or()));
    const std::string prefix = resource.plural + "/";
    for (const Json& other : list["resources"].items()) {
      const std::string_view name = other["name"].string_or();
      if (name.starts_with(prefix)) found.subresources.emplace_back(name.substr(prefix.size()));
    }
  }
}

Result<Json> discovery_document(const Result<net::Response>& response) {
  if (!response) return fail(response.error());
  Json document = Json::parse(response->body).value_or(Json());
  if (!document.is_object()) {
    return fail(Code::malformed, "the answer to discovery is not JSON; is this an API server?");
  }
  return document;
}

void read_legacy(const Client& client, const Json& index, Discovery& discovery,
                 const std::stop_token& stop) {
  const std::vector<Resource> versions = legacy_versions(index);
  std::vector<Result<Json>> lists(versions.size());
  const auto make = [&](std::size_t i) {
    const Resource& at = versions[i];
    const std::string root = at.group.empty() ? "/api" : "/apis/" + net::percent_encode(at.group);
    return detail::raw_operation({.path = root + "/" + net::percent_encode(at.version)});
  };
  const auto done = [&](std::size_t i, const Result<net::Response>& response) {
    lists[i] = discovery_document(response);
  };
  detail::run_batch(client, {versions.size(), make, done}, {.concurrency = 32, .slow_start = false},
                    std::min(group_timeout, client.config().timeout), stop);
  for (std::size_t i = 0; i < versions.size(); ++i) {
    if (lists[i]) {
      read_legacy_version(*lists[i], versions[i], discovery);
    } else {
      discovery.broken.push_back({versions[i].api_version(), lists[i].error()});
    }
  }
}

// `qualifier` is empty, a group, the first labels of one, or a version and a group.
bool qualifies(const Resource& resource, std::string_view qualifier, bool exactly) {
  if (qualifier.empty()) return true;
  if (!exactly) return resource.group.starts_with(std::string(qualifier) + ".");
  return qualifier == resource.group || qualifier == resource.version + "." + resource.group;
}

}  // namespace

Result<Discovery> Discovery::fetch(const Client& client, std::stop_token stop) {
  const std::string aggregated = "application/json;g=apidiscovery.k8s.io;as=APIGroupDiscoveryList";
  const std::string accept = aggregated + ";v=v2," + aggregated + ";v=v2beta1,application/json";
  Discovery discovery;
  for (const char* root : {"/api", "/apis"}) {
    const Json index =
        KEELSON_TRY(discovery_document(client.request({.path = root, .accept = accept}, stop)));
    if (index["kind"].string_or() == "APIGroupDiscoveryList") {
      read_aggregated(index, discovery);
    } else {
      read_legacy(client, index, discovery, stop);
    }
  }
  for (const BrokenGroup& group : discovery.broken) {
    if (group.error.code == Code::cancelled) return fail(group.error);
  }
  return discovery;
}

Result<Resource> Discovery::find(std::string_view name) const {
  const std::string wanted = to_lower(name);
  const std::size_t dot = wanted.find('.');
  const std::string word = wanted.substr(0, dot);
  const std::string qualifier = dot == std::string::npos ? "" : wanted.substr(dot + 1);

  // Full names first, so that no custom resource takes one over with a short name.
  for (const bool by_short_name : {false, true}) {
    for (const bool exactly : {true, false}) {
      for (const DiscoveredResource& entry : resources) {
        const Resource& resource = entry.resource;
        const bool named = by_short_name ? std::ranges::count(entry.short_names, word) > 0
                                         : word == resource.plural || word == entry.singular ||
                                               word == to_lower(resource.kind);
        if (named && qualifies(resource, qualifier, exactly)) return resource;
      }
    }
  }
  std::string message = "the server has no resource called " + quote(name);
  for (const BrokenGroup& group : broken) {
    message += "; " + printable(group.api_version) + " could not be searched";
  }
  return fail(Code::not_found, std::move(message));
}

Result<Resource> Discovery::find_kind(std::string_view api_version, std::string_view kind) const {
  std::string hint = "; if it is a custom kind, install its CRD first";
  for (const DiscoveredResource& entry : resources) {
    if (entry.resource.kind != kind) continue;
    if (entry.resource.api_version() == api_version) return entry.resource;
    hint = "; it is in " + printable(entry.resource.api_version());
  }
  for (const BrokenGroup& group : broken) {
    if (group.api_version == api_version) {
      return fail(group.error.during("discover " + printable(api_version)));
    }
  }
  return fail(Code::not_found,
              "the server has no kind " + quote(kind) + " in " + quote(api_version) + hint);
}

}  // namespace keelson
