#include "worker_writes.h"

#include <algorithm>

#include <keelson/client/finalizers.h>

#include "disruption/disruption.h"
#include "names.h"
#include "takeover/inheritance.h"
#include "writes.h"

namespace keelson::rollout::jobs {
namespace {

Result<Write> enrol_pod(const Json& worker, const core::v1::Pod& pod) {
  Json patch = writes::if_unchanged(PodFacts::of(pod));
  Json& metadata = patch["metadata"];
  metadata["labels"][set_label] = "";
  metadata["labels"][version_label] = takeover::unknown_template;
  metadata["$deleteFromPrimitiveList/finalizers"].push_back(takeover::their_pod_finalizer);
  const Json plan = takeover::running_plan({worker, KEELSON_TRY(pod.json())}, {});
  if (!plan.is_null()) {
    const PodTemplate own = PodTemplate::of_plan(plan, worker["spec"]["selector"]["matchLabels"]);
    metadata["labels"][version_label] = own.id;
    metadata["annotations"][template_annotation] = own.record().dump();
  }
  return Write::patch(core::v1::Pod::resource(), pod.key(), Patch::strategic(std::move(patch)));
}

Write patch_worker(const WorkerFacts& worker, Json patch) {
  patch["metadata"]["resourceVersion"] = std::to_string(worker.version);
  return Write::patch(worker_nodes(), worker.key, Patch::merge(std::move(patch)));
}

// A patch for the worker's finalizers, with or without ours.
Json finalizer_patch(const Json& worker, bool held) {
  Json patch;
  Json& finalizers = patch["metadata"]["finalizers"] = Json::array();
  for (const Json& each : worker["metadata"]["finalizers"].items()) {
    if (each != drain_finalizer && each != takeover::their_finalizer) finalizers.push_back(each);
  }
  if (held) finalizers.push_back(drain_finalizer);
  return patch;
}

Write next_pod(const WorkerSurvey& survey, const WorkerSpec& spec) {
  const PodTemplate& wanted = spec.pod_template;
  Identity identity{.ns = survey.facts.key.ns, .worker = survey.facts.key.name};
  if (const auto current = survey.situation.current) {
    identity.backs_up = survey.pods[*current].facts.key.name;
  }
  if (survey.record.cause != Cause::outdated) identity.avoid = survey.record.node;
  identity.details[""] = wanted.details;

  Json pod = new_pod(identity, wanted, survey.facts.uid);
  Json& metadata = pod["metadata"];
  for (const std::string& name : pod_names(survey.object)) {
    metadata["name"] = name;
    if (std::ranges::none_of(
            survey.pods, [&](const SurveyedPod& each) { return each.facts.key.name == name; })) {
      break;
    }
  }
  if (const auto job = survey.object.label(job_label)) metadata["labels"][job_label] = *job;
  metadata["annotations"][template_annotation] = wanted.record().dump();
  return writes::create_pod(survey.facts, std::move(pod));
}

// The record changes in the same write as the pod, so that it is always true.
Write update_with_record(const SurveyedPod& pod, const PodTemplate& to, Time now) {
  Write write = writes::update_pod(pod.facts, pod.pod_template.value_or(to), to, now);
  Json patch = Json::parse(write.body).value_or(Json());
  patch["metadata"]["annotations"][template_annotation] = to.record().dump();
  write.body = patch.dump();
  return write;
}

Write pod_write(const Move& move, const SurveyedPod& pod, const PodTemplate& wanted, Time now) {
  switch (move.act) {
    case Act::set_gate:
      return writes::set_gate(pod.facts, move.gate, now);
    case Act::update:
      return update_with_record(pod, wanted, now);
    case Act::resize:
      return writes::resize_pod(pod.facts);
    case Act::send_details:
      return writes::set_details(pod.facts, wanted.details);
    case Act::promote:
      return writes::promote(core::v1::Pod::resource(), pod.facts);
    default:
      return writes::delete_unchanged(core::v1::Pod::resource(), pod.facts);
  }
}

}  // namespace

Result<std::optional<Write>> enrolment(const Object& worker,
                                       const std::vector<core::v1::Pod>& pods) {
  for (const core::v1::Pod& pod : pods) {
    if (!pod.label(version_label)) return KEELSON_TRY(enrol_pod(KEELSON_TRY(worker.json()), pod));
  }
  const bool ours = worker.label(manager_label) == manager_name;
  if (is_deleting(worker) || (ours && has_finalizer(worker, drain_finalizer))) return std::nullopt;
  const Json json = KEELSON_TRY(worker.json());
  Json patch = finalizer_patch(json, true);
  patch["metadata"]["labels"][manager_label] = manager_name;
  if (json["status"]["toRelease"].bool_or()) patch["spec"]["releasing"] = true;
  return patch_worker(WorkerFacts::of(worker), std::move(patch));
}

Write write_of(const WorkerSurvey& survey, const WorkerSpec& spec, Time now) {
  const Move& move = survey.decision.move;
  switch (move.act) {
    case Act::create:
      return next_pod(survey, spec);
    case Act::clear_reclaim:
      return patch_worker(survey.facts,
                          Json::object({{"spec", Json::object({{"reclaim", nullptr}})}}));
    case Act::delete_worker:
      return writes::delete_unchanged(worker_nodes(), survey.facts);
    case Act::let_go:
      return patch_worker(survey.facts, finalizer_patch(survey.json, false));
    default:
      return pod_write(move, survey.pods[move.pod], spec.pod_template, now);
  }
}

Write trial_of(const WorkerSurvey& survey, const WorkerSpec& spec) {
  Write write = next_pod(survey, spec);
  write.options.dry_run = true;
  return write;
}

}  // namespace keelson::rollout::jobs
