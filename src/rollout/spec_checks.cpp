#include "spec_checks.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <keelson/core/selector.h>
#include <keelson/core/text.h>
#include <keelson/rollout/kinds.h>

#include "names.h"

namespace keelson::rollout {
namespace {

constexpr std::size_t max_parts = 64;
constexpr std::size_t max_object_name = 253;

// In a group, a shard or a set, whichever has them.
constexpr auto effective_fields =
    std::to_array<std::string_view>({"brokenRecoverQuotaConfig",
                                     "compressedCustomInfo",
                                     "compressedShardTemplates",
                                     "customInfo",
                                     "delayDeleteBackupSeconds",
                                     "dependencyLevel",
                                     "drainDelaySeconds",
                                     "gangVersionPlan",
                                     "healthCheckerConfig",
                                     "latestPercent",
                                     "latestVersionCarryStrategy",
                                     "latestVersionRatio",
                                     "maxSurge",
                                     "maxUnavailable",
                                     "minReadySeconds",
                                     "nodeDrains",
                                     "online",
                                     "paused",
                                     "persistentVolumeClaimRetentionPolicy",
                                     "preload",
                                     "processMatchTimeout",
                                     "recoverStrategy",
                                     "replicas",
                                     "resVersion",
                                     "resourceMatchTimeout",
                                     "rollingStrategy",
                                     "selector",
                                     "shardGroupVersion",
                                     "shardTemplates",
                                     "signature",
                                     "strategy",
                                     "template",
                                     "updatingGracefully",
                                     "userDefVersion",
                                     "version",
                                     "volumeClaimTemplates",
                                     "warmupSeconds",
                                     "workerReadyTimeout"});

Result<> check_labels(const Json& selector, const PodTemplate& pod_template) {
  const Json& labels = pod_template.pod["metadata"]["labels"];
  for (const std::string_view ours : {group_label, set_label, version_label}) {
    // kube-sharding puts these into the selector, and so the pods get them from us.
    if (selector["matchLabels"].contains(ours)) return {};
  }
  if (selector.is_null() || KEELSON_TRY(Selector::from_json(selector)).matches(labels)) return {};
  return fail(Code::invalid, "the template's labels contradict spec.selector; make them agree");
}

Result<> check_claims(const PodTemplate& pod, const std::string& set_name) {
  std::set<std::string_view> names;
  for (const Json& claim : pod.claims.items()) {
    const std::string_view name = claim["metadata"]["name"].string_or();
    if (!is_object_name(name) || !names.insert(name).second ||
        claim_name(name, set_name, pod.part, 999'999).size() > max_object_name) {
      return fail(Code::invalid,
                  fmt::format("a volume claim template is named {}; give each a short name of its "
                              "own, of lower-case letters, digits and '-'",
                              quote(name)));
    }
  }
  return {};
}

Result<> check_gang(const PodTemplate& gang, const std::string& set_name) {
  if (gang.parts.size() > max_parts) {
    return fail(Code::invalid, fmt::format("gangVersionPlan may have at most {} parts", max_parts));
  }
  if (std::ranges::count_if(gang.parts, &PodTemplate::is_main_part) != 1) {
    return fail(Code::invalid,
                fmt::format("exactly one template in gangVersionPlan needs the label {}: \"true\"",
                            main_part_label));
  }
  for (const PodTemplate& part : gang.parts) {
    if (!is_object_name(part.part) || label_value(part.part) != part.part ||
        set_name.size() + part.part.size() >= max_set_name) {
      return fail(Code::invalid,
                  fmt::format("the gang part {} can't be in a pod's name; use a short name of "
                              "lower-case letters, digits and '-'",
                              quote(part.part)));
    }
  }
  return {};
}

}  // namespace

Result<> check_template(const PodTemplate& pod_template, const Json& selector,
                        const std::string& set_name) {
  if (!pod_template.parts.empty()) KEELSON_TRY(check_gang(pod_template, set_name));
  for (const PodTemplate& pod : pod_template.pods()) {
    if (pod.pod["spec"]["containers"].empty()) {
      const std::string where = pod.part.empty() ? "" : "gangVersionPlan." + pod.part + ".";
      return fail(Code::invalid, where + "template.spec.containers is empty; add a container");
    }
    KEELSON_TRY(check_labels(selector, pod));
    KEELSON_TRY(check_claims(pod, set_name));
  }
  return {};
}

void note_ignored(const Json& fields, std::set<std::string>& ignored) {
  for (const auto& [field, value] : fields.members()) {
    const bool in_use =
        value.bool_or() || value.double_or() != 0 || !value.string_or().empty() || !value.empty();
    if (in_use && std::ranges::find(effective_fields, field) == effective_fields.end()) {
      ignored.insert(field);
    }
  }
}

}  // namespace keelson::rollout
