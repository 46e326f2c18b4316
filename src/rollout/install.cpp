#include <algorithm>

#include <keelson/api/apiextensions/v1.h>
#include <keelson/core/clock.h>
#include <keelson/core/yaml.h>
#include <keelson/rollout/controller.h>
#include <keelson/rollout/kinds.h>

namespace keelson::rollout {

std::string_view definitions() {
  return
#include "crds.inc"
      ;
}

Result<std::vector<std::string>> install(const Client& client, std::stop_token stop) {
  const auto api = client.with_json().api<apiextensions::v1::CustomResourceDefinition>();
  std::vector<Json> manifest = KEELSON_TRY(parse_manifest(definitions()));
  std::vector<std::string> names;
  for (Json& definition : manifest) {
    const auto applied = KEELSON_TRY(api.apply(std::move(definition), {.force = true}, stop));
    names.emplace_back(applied.name());
  }

  Clock& clock = Clock::system();
  const Instant deadline = clock.after(std::chrono::minutes(1));
  while (true) {
    const Result<> served = check_installed(client, stop);
    if (served) return names;
    if (served.error().code != Code::not_found) return fail(served.error());
    if (clock.now() > deadline) {
      return fail(Code::timeout,
                  "the server took the definitions but doesn't serve them; `kubectl describe crd` "
                  "says why");
    }
    clock.sleep_for(std::chrono::milliseconds(50), stop);
  }
}

Result<> check_installed(const Client& client, std::stop_token stop) {
  const std::string path = "/apis/" + shard_groups().api_version();
  const auto answer = client.request({.path = path}, stop);
  if (!answer && answer.error().code != Code::not_found) return fail(answer.error());
  const Json served = answer ? Json::parse(answer->body).value_or(Json()) : Json();
  for (const Resource* kind : {&shard_groups(), &rolling_sets(), &worker_nodes(),
                               &service_publishers(), &carbon_jobs(), &worker_node_evictions()}) {
    const auto is_it = [&](const Json& each) { return each["name"] == kind->plural; };
    if (std::ranges::none_of(served["resources"].items(), is_it)) {
      return fail(Code::not_found,
                  "the cluster has no " + kind->name() + "; run `keelson install` first");
    }
  }
  return {};
}

}  // namespace keelson::rollout
