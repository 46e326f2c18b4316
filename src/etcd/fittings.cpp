#include "fittings.h"

#include <algorithm>

#include "objects/surroundings.h"
#include "stored.h"

namespace keelson::etcd {
namespace {

// The server and other managers may have added to it.
bool includes_fields(const Json& actual, const Json& wanted) {
  if (wanted.is_object()) {
    return std::ranges::all_of(wanted.members(), [&](const auto& field) {
      return includes_fields(actual[field.first], field.second);
    });
  }
  if (!wanted.is_array()) return wanted.is_null() || actual == wanted;
  return std::ranges::all_of(wanted.items(), [&](const Json& item) {
    return std::ranges::any_of(actual.items(),
                               [&](const Json& each) { return includes_fields(each, item); });
  });
}

// Gives the object as it was.
Result<Json> keep_applied(const Client& client, const Resource& resource, const Spec& spec,
                          const Json& wanted) {
  Json actual = KEELSON_TRY(read_object(
      client, resource, {spec.ns, std::string(wanted["metadata"]["name"].string_or())}));
  if (!includes_fields(actual, wanted)) {
    KEELSON_TRY(client.send(Write::apply(resource, spec.ns, wanted, {.force = true})));
  }
  return actual;
}

Result<> keep_claim(const Client& client, const Spec& spec, const Json& claim) {
  const Json& metadata = claim["metadata"];
  if (!metadata["annotations"].contains(mark_annotation) ||
      metadata.contains("deletionTimestamp")) {
    return {};
  }
  const auto send = [&](Json patch) {
    patch["metadata"]["resourceVersion"] = metadata["resourceVersion"];
    return client
        .send(Write::patch(claim_resource(), {spec.ns, std::string(metadata["name"].string_or())},
                           Patch::merge(std::move(patch))))
        .map([](const Object&) {});
  };

  Json::Items owners = metadata["ownerReferences"].items();
  const bool owned =
      std::erase_if(owners, [&](const Json& owner) { return owner["uid"] == spec.uid; }) != 0;
  const bool others = std::ranges::any_of(
      owners, [](const Json& owner) { return owner["kind"] == objects::clusters().kind; });
  if (owned != spec.delete_volumes && !others) {
    if (spec.delete_volumes) owners.emplace_back(spec.owner()).erase("controller");
    return send(Json::object({{"metadata", Json::object({{"ownerReferences", owners}})}}));
  }

  const auto size = Quantity::from_json(claim["spec"]["resources"]["requests"]["storage"]);
  if (claim["status"]["phase"] != "Bound" || !size || *size >= spec.storage) return {};
  Json patch;
  patch["spec"]["resources"]["requests"]["storage"] = spec.storage.text();
  return send(std::move(patch));
}

}  // namespace

const Resource& service_resource() { return *find_builtin_resource("v1", "Service"); }

const Resource& budget_resource() {
  return *find_builtin_resource("policy/v1", "PodDisruptionBudget");
}

Result<> keep_services(const Client& client, const Spec& spec, int voters, Json& load_balancer) {
  const auto peers =
      keep_applied(client, service_resource(), spec, objects::headless_service(spec));
  const auto clients =
      keep_applied(client, service_resource(), spec, objects::client_service(spec));
  const auto budget =
      keep_applied(client, budget_resource(), spec, objects::disruption_budget(spec, voters));
  if (clients) load_balancer = (*clients)["status"]["loadBalancer"];
  for (const auto* kept : {&peers, &clients, &budget}) {
    if (!*kept) return fail(kept->error());
  }
  return {};
}

Result<> keep_claims(const Client& client, const Spec& spec, const Holdings& holdings) {
  Result<> outcome;
  for (const Json& claim : holdings.claims) {
    if (auto kept = keep_claim(client, spec, claim); outcome) outcome = std::move(kept);
  }
  return outcome;
}

}  // namespace keelson::etcd
