#include "worker_spec.h"

#include <array>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

#include "names.h"
#include "takeover/spelling.h"

namespace keelson::rollout::jobs {
namespace {

constexpr std::array without_effect{
    "bufferSelector", "cm2TopoInfo",  "deletionCost", "isDaemonSet",          "isSpot",
    "resourcePool",   "standbyHours", "workerMode",   "volumeClaimTemplates", "gangVersionPlan"};
// A pod's annotations may take 256 KiB in all, and the record repeats those of the template.
constexpr std::size_t max_template_bytes = std::size_t{120} << 10;
// Leaves room for what a pod's name adds.
constexpr std::size_t max_worker_name = 246;

Result<> check_template(const Key& worker, const PodTemplate& pod_template) {
  if (!is_object_name(worker.name) || worker.name.size() > max_worker_name) {
    return fail(Code::invalid,
                fmt::format("{} can't start a pod's name; use at most {} lower-case letters, "
                            "digits, '-' and '.'",
                            quote(worker.name), max_worker_name));
  }
  if (pod_template.pod["spec"]["containers"].empty()) {
    return fail(Code::invalid, "template.spec.containers is empty; add a container");
  }
  if (pod_template.record().dump().size() > max_template_bytes) {
    return fail(Code::invalid, "the template takes more than 120 KiB; move data to a ConfigMap");
  }
  return {};
}

}  // namespace

bool is_set(const Json& value) {
  return value.bool_or() || value.double_or() != 0 || !value.string_or().empty() || !value.empty();
}

WorkerSpec WorkerSpec::of(const Key& worker, const Json& spec) {
  const Json& policy = spec["template"]["spec"]["restartPolicy"];
  WorkerSpec result{
      .pod_template = PodTemplate::of(spec["template"], spec["selector"]["matchLabels"],
                                      std::string(spec["signature"].string_or())),
      .completes = policy == "Never" || policy == "OnFailure",
      .conduct = Conduct::of(spec, spec),
      .timing = Timing::of(spec),
      .recovery = RecoveryPolicy::of(spec)};
  const PodTemplate& wanted = result.pod_template;
  for (const char* field : without_effect) {
    if (is_set(spec[field])) result.ignored.insert(field);
  }
  if (!spec["dependencyReady"].bool_or(true)) result.ignored.insert("dependencyReady");
  for (const std::string& extra : wanted.extras) result.ignored.insert("template " + extra);

  const Json& cluster = wanted.pod["metadata"]["labels"]["app.hippo.io/cluster-name"];
  const auto checks = check_template(worker, wanted).and_then([&] {
    return CheckPlan::of(spec, spec,
                         {{worker.ns, ""}, std::string(cluster.string_or()), wanted.id});
  });
  if (checks) {
    result.checks = *checks;
  } else {
    result.error = checks.error().text();
  }
  return result;
}

std::string work_of(const PodTemplate& pod_template) {
  const Json spec = takeover::plainly_spelled(pod_template.pod["spec"]);
  return short_hash(Json::array({spec, pod_template.signature}).dump());
}

void report_ignored(Json& status, const std::set<std::string>& fields, std::int64_t generation,
                    Time now) {
  if (fields.empty()) {
    remove_condition(status, "FieldsIgnored");
    return;
  }
  set_condition(status,
                {"FieldsIgnored", true, "NoEffect",
                 fmt::format("these fields are kept but not acted on: {}", fmt::join(fields, ", ")),
                 generation},
                now);
}

}  // namespace keelson::rollout::jobs
