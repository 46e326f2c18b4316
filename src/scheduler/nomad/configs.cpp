#include "agent.h"
#include "variables.h"

namespace keelson::scheduler::nomad {

Manifests list_configs(Agent& agent, const std::string& ns, const Call& call) {
  const Json stubs = KEELSON_TRY(agent.api.send({"vars", scope_of(ns)}, call));
  std::vector<Details::Wanted> wanted;
  for (const Json& stub : stubs.items()) {
    wanted.push_back({{"var/" + text_of(stub["Path"]), text_of(stub["Namespace"])},
                      stub["ModifyIndex"].int_or()});
  }
  std::vector<Json> manifests;
  for (const Json& variable :
       KEELSON_TRY(agent.details.fetch(agent.api, "vars " + ns, wanted, call))) {
    if (!variable.is_null()) manifests.push_back(to_manifest(config_of(variable)));
  }
  return manifests;
}

Result<Json> get_config(Agent& agent, const Key& key, const Call& call) {
  const auto path = variable_path(key.name);
  if (!path) return not_found();
  return to_manifest(config_of(KEELSON_TRY(agent.api.send({"var/" + *path, key.ns}, call))));
}

Result<Written> write_config(Agent& agent, const Submission& submission, const Call& call) {
  const Config wanted = KEELSON_TRY(from_manifest<Config>(submission.manifest));
  const std::string& ns = wanted.metadata.ns;
  const auto path = variable_path(wanted.metadata.name);
  if (!path) return refuse(Kind::config, "a metadata.name of more than 128 characters");
  const Json variable =
      Json::object({{"Path", *path}, {"Namespace", ns}, {"Items", KEELSON_TRY(items_of(wanted))}});
  KEELSON_TRY(check_namespace(agent, submission, call));

  Written written{submission.manifest, Outcome::created, submission.dry_run ? variable : Json()};
  std::string index = "0";
  if (!submission.current.is_null()) {
    const Json live = KEELSON_TRY(agent.api.send({"var/" + *path, ns}, call));
    KEELSON_TRY(check_record(live["Items"]));
    index = submission.current["metadata"]["resourceVersion"].string_or();
    written.outcome = live["Items"] == variable["Items"] ? Outcome::unchanged : Outcome::configured;
    if (written.outcome == Outcome::unchanged) written.object = submission.current;
  }
  // Jobs hold copies. Even when the variable stays, one may have been left behind by a crash.
  const bool stale = KEELSON_TRY(refresh_users(agent, submission, true, call));
  if (!submission.dry_run && written.outcome != Outcome::unchanged) {
    const Request put{"var/" + *path, ns, {{"cas", index}}, "PUT", variable};
    written.object = to_manifest(config_of(KEELSON_TRY(agent.api.send(put, call))));
  }
  if (!submission.dry_run && stale) KEELSON_TRY(refresh_users(agent, submission, false, call));
  return written;
}

Result<> remove_config(Agent& agent, const Removal& removal, const Call& call) {
  Request request{
      "var/" + variable_path(removal.key.name).value_or(""), removal.key.ns, {}, "DELETE"};
  if (!removal.resource_version.empty()) request.query = {{"cas", removal.resource_version}};
  KEELSON_TRY(agent.api.send(request, call));
  return {};
}

}  // namespace keelson::scheduler::nomad
