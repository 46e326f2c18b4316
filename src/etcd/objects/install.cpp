#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/yaml.h>
#include <keelson/etcd/install.h>

#include "objects/blueprint.h"

namespace keelson::etcd {
namespace {

Api<Object> definitions_api(const Client& client) {
  return client.with_json().api({"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                                 "customresourcedefinitions", false});
}

}  // namespace

std::string_view definitions() {
  return
#include "etcd_crds.inc"
      ;
}

Result<bool> kstone_is_installed(const Client& client, std::stop_token stop) {
  const auto found = definitions_api(client).get(objects::clusters().name(), {}, stop);
  if (failed_with(found, Code::not_found)) return false;
  if (!found) return fail(found.error());
  return found->label("app.kubernetes.io/part-of") != "keelson";
}

Result<std::vector<std::string>> install(const Client& client, std::stop_token stop) {
  std::vector<Json> manifest = KEELSON_TRY(parse_manifest(definitions()));
  std::vector<std::string> names;
  for (Json& definition : manifest) {
    names.emplace_back(definition.get("metadata")["name"].string_or());
    KEELSON_TRY(definitions_api(client).apply(std::move(definition), {.force = true}, stop));
  }
  Result<> served = check_installed(client, stop);
  for (int tries = 0; tries < 600 && failed_with(served, Code::not_found); ++tries) {
    Clock::system().sleep_for(std::chrono::milliseconds(100), stop);
    served = check_installed(client, stop);
  }
  if (failed_with(served, Code::not_found)) {
    return fail(Code::timeout,
                "the etcd kinds aren't being served; `kubectl describe crd` says why");
  }
  return served.map([&] { return names; });
}

Result<> check_installed(const Client& client, std::stop_token stop) {
  const std::vector<Json> manifest = KEELSON_TRY(parse_manifest(definitions()));
  for (const Json& definition : manifest) {
    const Json& spec = definition["spec"];
    const Resource kind{.group = std::string(spec["group"].string_or()),
                        .version = std::string(spec["versions"][0]["name"].string_or()),
                        .plural = std::string(spec["names"]["plural"].string_or())};
    const auto answer = client.request({.path = "/apis/" + kind.api_version()}, stop);
    if (!answer && answer.error().code != Code::not_found) return fail(answer.error());
    const Json group = answer ? Json::parse(answer->body).value_or(Json()) : Json();
    if (std::ranges::none_of(group["resources"].items(),
                             [&](const Json& each) { return each["name"] == kind.plural; })) {
      return fail(Code::not_found,
                  "the cluster has no " + kind.name() + "; run `keelson install` first");
    }
  }
  return {};
}

}  // namespace keelson::etcd
