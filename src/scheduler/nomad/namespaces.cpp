#include <algorithm>

#include <keelson/core/text.h>

#include "agent.h"

namespace keelson::scheduler::nomad {
namespace {

Request namespace_request(const std::string& name) {
  return {"namespace/" + net::percent_encode(name)};
}

Json namespace_manifest(const Json& space) {
  return to_manifest(
      Namespace{{.name = text_of(space["Name"]),
                 .labels = strings_of(space["Meta"]),
                 .annotations = strings_of(read_record(space["Meta"]).get("annotations")),
                 .uid = "namespace-" + space["CreateIndex"].dump(),
                 .resource_version = space["ModifyIndex"].dump()},
                "Active"});
}

}  // namespace

Manifests list_namespaces(Agent& agent, const Call& call) {
  const Json all = KEELSON_TRY(agent.api.send({"namespaces"}, call));
  std::vector<Json> manifests;
  for (const Json& space : all.items()) manifests.push_back(namespace_manifest(space));
  return manifests;
}

Result<Written> write_namespace(Agent& agent, const Submission& submission, const Call& call) {
  const Metadata wanted = KEELSON_TRY(from_manifest<Namespace>(submission.manifest)).metadata;
  Request request = namespace_request(wanted.name);
  const bool exists = !submission.current.is_null();
  const Json live = exists ? KEELSON_TRY(agent.api.send(request, call)) : Json();
  KEELSON_TRY(check_record(live["Meta"]));
  Json space = live;
  space["Name"] = wanted.name;
  space["Meta"] = object_of(wanted.labels);
  write_record(space["Meta"], Json::object({{"annotations", object_of(wanted.annotations)}}));
  if (exists && space["Meta"].members() == live["Meta"].members()) {
    return Written{submission.current, Outcome::unchanged, submission.dry_run ? space : Json()};
  }
  const Outcome outcome = exists ? Outcome::configured : Outcome::created;
  if (submission.dry_run) return Written{submission.manifest, outcome, space};
  KEELSON_TRY(agent.api.send({request.path, "", {}, "POST", space}, call));
  return Written{namespace_manifest(KEELSON_TRY(agent.api.send(request, call))), outcome};
}

Result<> remove_namespace(Agent& agent, const Removal& removal, const Call& call) {
  Request request = namespace_request(removal.key.name);
  request.method = "DELETE";
  KEELSON_TRY(agent.api.send(request, call));
  return {};
}

Result<bool> check_namespace(Agent& agent, const Submission& submission, const Call& call) {
  const std::string ns = key_of(submission.manifest).ns;
  if (ns == "default") return true;
  const auto found = agent.api.send(namespace_request(ns), call);
  if (!failed_with(found, Code::not_found)) return true;  // The write will meet any other trouble.
  if (submission.dry_run && std::ranges::any_of(submission.batch, [&](const Json& other) {
        return other["kind"] == "Namespace" && key_of(other).name == ns;
      })) {
    return false;
  }
  return fail(Code::not_found, "there is no namespace " + quote(ns));
}

}  // namespace keelson::scheduler::nomad
