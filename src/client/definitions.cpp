#include <algorithm>
#include <map>

#include <keelson/client/definitions.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

namespace keelson {
namespace {

Result<std::vector<Resource>> kinds_defined_by(const std::vector<Json>& definitions) {
  std::vector<Resource> kinds;
  for (const Json& definition : definitions) {
    if (definition["kind"] != "CustomResourceDefinition") {
      return fail(Code::invalid, "the manifest may hold only CustomResourceDefinitions, not a " +
                                     quote(definition["kind"].string_or()));
    }
    const Json& spec = definition["spec"];
    for (const Json& version : spec["versions"].items()) {
      if (!version["served"].bool_or()) continue;
      kinds.push_back({.group = std::string(spec["group"].string_or()),
                       .version = std::string(version["name"].string_or()),
                       .kind = std::string(spec["names"]["kind"].string_or()),
                       .plural = std::string(spec["names"]["plural"].string_or()),
                       .namespaced = spec["scope"] != "Cluster"});
    }
  }
  return kinds;
}

/// Null if the server has no such group version.
Result<Json> fetch_resource_list(const Client& client, const Resource& kind,
                                 const std::stop_token& stop) {
  const auto answer = client.request(
      {.path = (kind.group.empty() ? "/api/" : "/apis/") + kind.api_version()}, stop);
  if (failed_with(answer, Code::not_found)) return Json();
  if (!answer) return fail(answer.error());
  return Json::parse(answer->body).value_or(Json());
}

}  // namespace

Result<std::vector<Resource>> defined_kinds(std::string_view manifest) {
  return kinds_defined_by(KEELSON_TRY(parse_manifest(manifest)));
}

Result<std::vector<std::string>> apply_definitions(const Client& client, std::string_view manifest,
                                                   std::stop_token stop, Duration timeout) {
  std::vector<Json> definitions = KEELSON_TRY(parse_manifest(manifest));
  const std::vector<Resource> kinds = KEELSON_TRY(kinds_defined_by(definitions));
  const auto api = client.with_json().api({"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                                           "customresourcedefinitions", false});
  std::vector<std::string> names;
  for (Json& definition : definitions) {
    const Object applied = KEELSON_TRY(api.apply(std::move(definition), {.force = true}, stop));
    names.emplace_back(applied.name());
  }

  Clock& clock = Clock::system();
  const Instant deadline = clock.after(timeout);
  while (true) {
    const std::vector<Resource> missing = KEELSON_TRY(unserved_kinds(client, kinds, stop));
    if (missing.empty()) return names;
    if (clock.now() >= deadline) {
      return fail(Code::timeout,
                  "the server took the definitions but doesn't serve them; `kubectl describe crd " +
                      missing.front().name() + "` says why");
    }
    clock.sleep_for(std::chrono::milliseconds(50), stop);
  }
}

Result<std::vector<Resource>> unserved_kinds(const Client& client, std::span<const Resource> kinds,
                                             std::stop_token stop) {
  std::map<std::string, Json> lists;
  std::vector<Resource> missing;
  for (const Resource& kind : kinds) {
    const auto [list, is_new] = lists.try_emplace(kind.api_version());
    if (is_new) list->second = KEELSON_TRY(fetch_resource_list(client, kind, stop));
    const auto is_it = [&](const Json& each) { return each["name"] == kind.plural; };
    if (std::ranges::none_of(list->second.get("resources").items(), is_it)) missing.push_back(kind);
  }
  return missing;
}

Result<> check_served(const Client& client, std::span<const Resource> kinds,
                      std::string_view remedy, std::stop_token stop) {
  const std::vector<Resource> missing = KEELSON_TRY(unserved_kinds(client, kinds, stop));
  if (missing.empty()) return {};
  return fail(Code::not_found,
              "the cluster has no " + missing.front().name() + "; " + std::string(remedy));
}

}  // namespace keelson
