#include "acceptance.h"

#include "objects/pods.h"
#include "objects/surroundings.h"
#include "observe.h"

namespace keelson::etcd {
namespace {

Json claim_but_for_size(const Spec& spec) {
  Json claim = spec.claim_spec;
  claim["resources"]["requests"].erase("storage");
  return claim;
}

}  // namespace

std::string change_obstacle(const Spec& before, const Spec& after, const plan::Record& record) {
  // Until a cluster has run, any mistake can be corrected.
  if (record.epoch == 0) return {};

  if (after.version != before.version) {
    const plan::Goal goal = goal_of(after);
    const std::string obstacle =
        upgrade_obstacle(record.oldest_version(), record.version, goal.version, goal.logs_in);
    if (!obstacle.empty()) return "spec.version: " + obstacle;
  }
  if (after.learner && after.learner != before.learner) {
    if (const auto* member = record.find(*after.learner); member != nullptr && !member->learner) {
      return "spec.learners: " + after.member(*after.learner) +
             " votes already, and etcd can't take a vote back. Name a new ordinal";
    }
  }
  if (claim_but_for_size(after) != claim_but_for_size(before) || after.storage < before.storage) {
    return "spec.template.persistentVolumeClaimSpec: only the storage request may change, and only "
           "upward from " +
           before.storage.text();
  }
  if ((before.tls.peer && !after.tls.peer) || (before.tls.server && !after.tls.server)) {
    return "spec.secure.tls: TLS can't be turned off. Restore a backup into a new cluster instead";
  }
  if (after.domain != before.domain) {
    return "the annotation cluster-domain is part of the members' addresses, and must stay " +
           before.domain;
  }
  return {};
}

Result<std::string> dry_run_obstacle(const Client& client, const Spec& spec) {
  for (const auto& [resource, object] : {std::pair{&pod_resource(), objects::pod(spec, {})},
                                         std::pair{&claim_resource(), objects::claim(spec, 0)}}) {
    // The server looks for the name last.
    const auto tried = client.send(Write::create(*resource, spec.ns, object, {.dry_run = true}));
    if (tried || failed_with(tried, Code::already_exists)) continue;
    const Error& error = tried.error();
    if (error.code != Code::invalid && error.code != Code::forbidden) return fail(error);
    // A member that is restarted makes room for itself, and a new namespace soon gets its account.
    if (error.message.find("exceeded quota") != std::string::npos ||
        error.message.find("error looking up service account") != std::string::npos)
      continue;
    return "the API server refuses a " + resource->kind + " of this spec: " + error.message;
  }
  return std::string();
}

}  // namespace keelson::etcd
