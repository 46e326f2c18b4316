#include "steps.h"

#include <array>

#include "objects/pods.h"
#include "objects/surroundings.h"
#include "seeding.h"
#include "stored.h"

namespace keelson::etcd {
namespace {

using StepKind = plan::Step::Kind;

constexpr std::chrono::minutes rewrite_timeout(5);

std::string data_dir_of(const std::string& folder) {
  return std::string(objects::data_path) + (folder.empty() ? "" : "/" + folder);
}

Result<> create_object(const Stepper& with, const Resource& resource, Json object) {
  KEELSON_TRY(with.client.send(Write::create(resource, with.spec.ns, std::move(object))));
  return {};
}

Key key_of_object(const Json& object) {
  return {std::string(object["metadata"]["namespace"].string_or()),
          std::string(object["metadata"]["name"].string_or())};
}

// `guard` is `uid` or `resourceVersion`.
Result<> patch_object(const Stepper& with, const Resource& resource, const Json& object, Json patch,
                      std::string_view guard) {
  patch["metadata"][guard] = object["metadata"][guard];
  KEELSON_TRY(with.client.send(
      Write::patch(resource, key_of_object(object), Patch::merge(std::move(patch)))));
  return {};
}

Result<> delete_object(const Stepper& with, const Resource& resource, const Json& object,
                       DeleteOptions options = {}) {
  options.uid = object["metadata"]["uid"].string_or();
  KEELSON_TRY(with.client.send(Write::remove(resource, key_of_object(object), options)));
  return {};
}

Json with_mark(Json claim, const Spec& spec, const plan::Mark& mark) {
  claim["metadata"]["annotations"][mark_annotation] = write_mark(mark);
  claim["metadata"]["labels"][objects::cluster_label] = spec.name;
  return claim;
}

Json pod_for(const Stepper& with, const plan::Step& step, const plan::Record& record) {
  return objects::pod(with.spec,
                      {.ordinal = step.ordinal,
                       .start = step.start == plan::Start::resume ? objects::Start::resume
                                : step.start == plan::Start::join ? objects::Start::join
                                                                  : objects::Start::found,
                       .initial_cluster = initial_cluster_of(with.spec, record),
                       .peer_url = peer_url_with(with.spec, step.ordinal, step.peer_tls),
                       .data_dir = data_dir_of(step.mark.folder),
                       .voting = step.serving,
                       .trust = with.trust});
}

Json seal_for(const Spec& spec, int ordinal, const plan::Record& record) {
  objects::Blueprint as_running = spec;
  if (!record.find(ordinal)->peer_tls) as_running.tls.peer.secret.clear();
  return objects::seal_patch(as_running, ordinal);
}

Json adoption_of(const Spec& spec, const Json& pod) {
  Json patch;
  patch["metadata"]["ownerReferences"] = pod["metadata"]["ownerReferences"];
  patch["metadata"]["ownerReferences"].push_back(spec.owner());
  patch["metadata"]["labels"][objects::cluster_label] = spec.name;
  return patch;
}

Result<> disarm_no_space(const rpc::Client& etcd, const std::string& url) {
  for (const rpc::Alarm& alarm : KEELSON_TRY(etcd.alarms(url))) {
    if (alarm.type == rpc::Alarm::Type::no_space) KEELSON_TRY(etcd.disarm(url, alarm));
  }
  return {};
}

Result<> follow_seed_job(const Stepper& with, const plan::Step& step, plan::Record& record) {
  const plan::Seeding& seeding = *record.seeding;
  const Seed seed{.from = {seeding.source.id, seeding.source.description, seeding.source.location},
                  .ordinal = step.ordinal,
                  .peer_url = peer_url_with(with.spec, step.ordinal, step.peer_tls),
                  .token = seeding.source.id,
                  .old_data_dir = data_dir_of(step.mark.folder),
                  .new_data_dir = data_dir_of(seeding.folder())};
  const auto progress = backup::run_seed_job(with.client, with.spec, seed, with.job_image);
  // The members are down, and must not stay so for a Job that can never be made.
  if (failed_with(progress, Code::invalid) || failed_with(progress, Code::forbidden) ||
      (!progress && progress.error().message.find("webhook") != std::string::npos)) {
    plan::note_seed_job_ended(record, false, progress.error().text());
  } else if (!progress) {
    return fail(progress.error());
  } else if (progress->state != SeedProgress::State::running) {
    plan::note_seed_job_ended(record, progress->state == SeedProgress::State::succeeded,
                              progress->message);
  }
  return {};
}

std::vector<std::string> urls_to_call(const Stepper& with, const plan::Step& step) {
  std::vector<std::string> urls;
  urls.reserve(step.through.size());
  for (const int ordinal : step.through) {
    urls.push_back(objects::endpoint_of(with.holdings.pod(ordinal)));
  }
  return urls;
}

Result<> perform_step(const Stepper& with, const plan::Step& step, plan::Record& record) {
  const Spec& spec = with.spec;
  const Json& pod = with.holdings.pod(step.ordinal);
  const Json& claim = with.holdings.claim(step.ordinal);
  const std::vector<std::string> urls = urls_to_call(with, step);
  switch (step.kind) {
    case StepKind::create_volume:
      return create_object(with, claim_resource(),
                           with_mark(objects::claim(spec, step.ordinal), spec, step.mark));
    case StepKind::mark_volume:
      return patch_object(with, claim_resource(), claim, with_mark({}, spec, step.mark),
                          "resourceVersion");
    case StepKind::delete_volume:
      return delete_object(
          with, claim_resource(), claim,
          {.resource_version = std::string(claim["metadata"]["resourceVersion"].string_or())});
    case StepKind::start_pod:
      return create_object(with, pod_resource(), pod_for(with, step, record));
    case StepKind::adopt_pod:
      return patch_object(with, pod_resource(), pod, adoption_of(spec, pod), "resourceVersion");
    case StepKind::seal_pod:
      return patch_object(with, pod_resource(), pod, seal_for(spec, step.ordinal, record), "uid");
    case StepKind::serve:
    case StepKind::stop_serving:
      return patch_object(with, pod_resource(), pod,
                          objects::voting_patch(step.kind == StepKind::serve), "uid");
    case StepKind::stop_pod:
      return delete_object(with, pod_resource(), pod);
    case StepKind::force_out_pod:
      return delete_object(with, pod_resource(), pod, {.grace_seconds = 0});
    case StepKind::add_learner:
      return change_members(urls, [&](const std::string& at) -> Result<> {
        KEELSON_TRY(with.etcd.add_learner(at, peer_url_with(spec, step.ordinal, step.peer_tls)));
        return {};
      });
    case StepKind::promote:
      return with.etcd.promote(urls.at(0), step.member);
    case StepKind::remove_member:
      return change_members(
          urls, [&](const std::string& at) { return with.etcd.remove(at, step.member); });
    case StepKind::move_leader:
      return with.etcd.move_leader(urls.at(0), step.member);
    case StepKind::secure_peer:
      return with.etcd.set_peer_url(urls.at(0), step.member,
                                    peer_url_with(spec, step.ordinal, true));
    case StepKind::compact:
    case StepKind::defragment:
      return rewrite(with.etcd, urls.at(0), step);
    case StepKind::disarm:
      return disarm_no_space(with.etcd, urls.at(0));
    case StepKind::run_seed_job:
      return follow_seed_job(with, step, record);
    case StepKind::remove_seed_job:
      return backup::remove_seed_job(with.client, spec, record.spent_job);
  }
  return {};
}

}  // namespace

Result<> Stepper::take(const plan::Step& step, plan::Record& record, Time now) const {
  KEELSON_TRY(perform_step(*this, step, record));
  plan::note_done(record, step, now);
  return {};
}

Result<> change_members(const std::vector<std::string>& urls,
                        const std::function<Result<>(const std::string& url)>& change) {
  Result<> changed;
  for (const std::string& url : urls) {
    changed = change(url);
    if (changed || rpc::refusal_of(changed.error()) != rpc::Refusal::unhealthy) break;
  }
  return changed;
}

bool is_rewrite(const plan::Step& step) {
  return step.kind == StepKind::compact || step.kind == StepKind::defragment;
}

Result<> rewrite(const rpc::Client& etcd, const std::string& url, const plan::Step& step) {
  const rpc::Client patient = etcd.with_timeout(rewrite_timeout);
  if (step.kind == StepKind::defragment) return patient.defragment(url);
  auto compacted = patient.compact(url, step.revision);
  if (!compacted && rpc::refusal_of(compacted.error()) == rpc::Refusal::compacted) return {};
  return compacted;
}

std::string_view step_name(plan::Step::Kind kind) {
  constexpr std::array<std::string_view, 20> names{
      "create_volume", "mark_volume", "delete_volume", "start_pod",    "adopt_pod",
      "seal_pod",      "serve",       "stop_serving",  "stop_pod",     "force_out_pod",
      "add_learner",   "promote",     "remove_member", "move_leader",  "secure_peer",
      "compact",       "defragment",  "disarm",        "run_seed_job", "remove_seed_job"};
  static_assert(names.size() == static_cast<std::size_t>(StepKind::remove_seed_job) + 1);
  return names.at(static_cast<std::size_t>(kind));
}

bool is_passing(const Error& error) {
  if (error.code == Code::conflict || error.code == Code::not_found ||
      error.code == Code::already_exists || error.code == Code::cancelled) {
    return true;
  }
  const rpc::Refusal refusal = rpc::refusal_of(error);
  return refusal != rpc::Refusal::other && refusal != rpc::Refusal::login;
}

}  // namespace keelson::etcd
