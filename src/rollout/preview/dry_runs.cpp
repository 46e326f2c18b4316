#include "dry_runs.h"

#include <set>

#include <keelson/core/text.h>

#include "writes.h"

namespace keelson::rollout::previewing {
namespace {

constexpr std::string_view last_applied = "kubectl.kubernetes.io/last-applied-configuration";

// Makes `patch` remove what `before` has and it lacks.
void add_removals(Json& patch, const Json& before) {
  for (const auto& [field, value] : before.members()) {
    Json& member = patch[field];
    if (member.is_object()) add_removals(member, value);
  }
}

// An apply removes only the fields that its own manager set, such as a shard that has left the
// file. Empty if nobody applies the spec.
std::string last_applier(const Object& live) {
  const Json entries = live.managed_fields().value_or(Json());
  const Json* latest = nullptr;
  for (const Json& entry : entries.items()) {
    if (entry["operation"] != "Apply" || !entry["fieldsV1"].contains("f:spec")) continue;
    if (latest == nullptr || entry["time"].string_or() > (*latest)["time"].string_or()) {
      latest = &entry;
    }
  }
  return latest == nullptr ? "" : std::string((*latest)["manager"].string_or());
}

}  // namespace

Result<Object> try_manifest(const Client& client, const Target& target, const Json& manifest,
                            const Object& live, const PreviewOptions& options,
                            const std::stop_token& stop) {
  Json body = manifest;
  body.erase("status");
  // What `kubectl get -o yaml` adds says nothing about the change.
  for (const char* field : {"managedFields", "resourceVersion", "uid", "creationTimestamp"}) {
    body["metadata"].erase(field);
  }
  WriteOptions how{.field_manager = options.field_manager,
                   .dry_run = true,
                   .validation = WriteOptions::Validation::strict};
  if (how.field_manager.empty() && live) {
    how.field_manager = last_applier(live);
    const auto before = Json::parse(live.annotation(last_applied).value_or(""));
    if (how.field_manager.empty() && before) {
      add_removals(body["spec"], before->get("spec"));
      return client.send(
          Write::patch(target.resource(), target.key, Patch::merge(std::move(body)), how), stop);
    }
  }
  if (how.field_manager.empty()) how.field_manager = "keelson";
  how.force = true;
  Result<Object> applied =
      client.send(Write::apply(target.resource(), target.key.ns, std::move(body), how), stop);
  // That is how the server reports an unknown field or a wrong type in an apply.
  if (!applied && applied.error().message.starts_with("failed to create typed patch object")) {
    applied.error().code = Code::invalid;
  }
  return applied;
}

Result<std::string> try_templates(const Client& client, const Document& root, const Spec& spec,
                                  const Templates& known, const std::stop_token& stop) {
  std::set<std::string_view> tried;
  std::vector<Write> trials;
  for (const ShardSpec& shard : spec.shards) {
    const PodTemplate& whole = shard.pod_template;
    if (known.contains(whole.id) || !tried.insert(whole.id).second) continue;
    for (const PodTemplate& part : whole.pods()) {
      trials.push_back(writes::try_pod(root, shard, &part));
    }
  }
  std::string doubt;
  for (const Result<Object>& answer : client.send_all(trials, {.concurrency = 16}, stop)) {
    if (answer) continue;
    const Error& error = answer.error();
    if (error.code == Code::cancelled) return fail(error);
    if (error.code == Code::invalid ||
        error.message.find("violates PodSecurity") != std::string::npos) {
      return fail(Code::invalid, error.message);
    }
    if (doubt.empty()) doubt = truncate(error.message, 1000);
  }
  return doubt;
}

}  // namespace keelson::rollout::previewing
