#include "compose/rollout.h"

#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/images.h"
#include "compose/inheritance.h"
#include "compose/labels.h"
#include "compose/reading.h"
#include "compose/running.h"
#include "volume_parts.h"

namespace keelson::scheduler::compose {
namespace {

using namespace std::chrono_literals;

constexpr int most_replicas = 1000;

std::string id_of(const PodGroup& pod) { return text_of(pod.first()["Id"]); }

// Half made, or a replica that someone has stopped.
bool is_broken(const PodGroup& pod, const PodPlan& plan) {
  return std::ranges::any_of(plan.containers, [&](const ContainerPlan& wanted) {
    const Json* found = pod.find(wanted.source.name);
    if (found == nullptr || (*found)["State"] == "created") return true;
    const bool runs_for_ever =
        wanted.body["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped";
    return runs_for_ever && ((*found)["State"] == "exited" || (*found)["State"] == "dead");
  });
}

Result<> check_workload_fields(const Workload& workload) {
  if (workload.paused) return refuse(workload.kind, "spec.paused", "nothing would resume it");
  if (workload.replicas.value_or(1) > most_replicas) {
    return fail(Code::limit_exceeded, "spec.replicas can be at most 1000, what one network holds");
  }
  for (const ClaimTemplate& claim : workload.claim_templates) {
    if (claim.storage_class.empty() || claim.storage_class == "local") continue;
    return refuse(workload.kind, "spec.volumeClaimTemplates.spec.storageClassName",
                  "the only class is local");
  }
  return {};
}

Result<> check_no_part_is_left(const Site& site, Kind kind, const PodPlan& plan,
                               const ClaimPart& whole) {
  const Json filter = Json::object({{"name", Json::array({whole.volume})}});
  const Json similar =
      KEELSON_TRY(site.engine.ask({"GET", "/volumes", {{"filters", filter.dump()}}}, site.call));
  for (const Json& volume : similar["Volumes"].items()) {
    const std::string name = text_of(volume["Name"]);
    if (!detail::is_part_of(name, whole.volume) ||
        std::ranges::count(plan.claim_parts, name, &ClaimPart::volume) > 0) {
      continue;
    }
    return refuse(kind, "an empty " + whole.field,
                  "it would lack the volume " + quote(name) + "; mount each earlier subPath too");
  }
  return {};
}

// A new volume must not stand in for files that the claim keeps in another.
Result<> check_claim_parts(const Site& site, Kind kind, const PodPlan& plan) {
  const auto exists = [&](const std::string& volume) -> Result<bool> {
    const auto found =
        site.engine.ask({"GET", "/volumes/" + net::percent_encode(volume)}, site.call);
    if (!found && found.error().code != Code::not_found) return fail(found.error());
    return found.has_value();
  };
  for (const ClaimPart& part : plan.claim_parts) {
    if (KEELSON_TRY(exists(part.volume))) continue;
    if (part.outer_volumes.empty()) KEELSON_TRY(check_no_part_is_left(site, kind, plan, part));
    for (const std::string& outer : part.outer_volumes) {
      if (!KEELSON_TRY(exists(outer))) continue;
      return refuse(kind, "the new " + part.field,
                    "it would hide what the volume " + quote(outer) +
                        " holds there; mount that whole, or use another claim");
    }
  }
  return {};
}

}  // namespace

Rollout::Rollout(const Site& site, Identity identity, Workload workload, std::string revision)
    : site_(&site),
      identity_(std::move(identity)),
      workload_(std::move(workload)),
      revision_(std::move(revision)) {}

Result<Rollout> Rollout::of_workload(const Site& site, const Json& manifest) {
  const Workload workload = KEELSON_TRY(from_manifest<Workload>(manifest));
  KEELSON_TRY(check_workload_fields(workload));
  Rollout rollout(site, {site.project, workload.kind, workload.metadata.name}, workload,
                  revision_of(manifest));
  KEELSON_TRY(rollout.survey());
  return rollout;
}

Result<Rollout> Rollout::of_pod(const Site& site, const Identity& identity, const Pod& pod) {
  Workload one{.pod_template = {.labels = pod.metadata.labels,
                                .annotations = pod.metadata.annotations,
                                .spec = pod.spec}};
  // A read fills it in.
  if (pod.spec.node_name == site.around.node.metadata.name) one.pod_template.spec.node_name.clear();
  const auto found = site.inventory.pods.find(identity);
  const bool exists = found != site.inventory.pods.end();
  Rollout rollout(site, identity, std::move(one),
                  exists ? label_of(found->second.first(), label::revision) : "");
  rollout.lone_ = true;
  KEELSON_TRY(rollout.survey());
  if (rollout.changes_pods_) rollout.revision_.clear();
  return rollout;
}

std::vector<const PodGroup*> Rollout::own_pods(const Inventory& inventory) const {
  auto pods = inventory.pods_of(identity_.kind, {identity_.project, identity_.owner});
  std::erase_if(pods, [&](const PodGroup* pod) { return lone_ && pod->identity != identity_; });
  return pods;
}

Result<PodPlan> Rollout::render(int number) const {
  Identity identity = identity_;
  if (!lone_) identity.number = number;
  const PodGroup* namesake = site_->inventory.find_pod({identity.project, identity.pod_name()});
  if (namesake != nullptr && namesake->identity != identity) {
    return fail(Code::already_exists, "another pod is called " + quote(identity.pod_name()));
  }
  return render_pod(identity, replica_of(workload_, number), revision_, site_->around);
}

Result<PodPlan> Rollout::render_with_heritage(int number) const {
  PodPlan plan = KEELSON_TRY(render(number));
  const auto before = std::ranges::find_if(
      pods_, [&](const PodGroup* pod) { return lone_ || pod->identity.number == number; });
  for (ContainerPlan& container : plan.containers) {
    inherit(container, heritage_, before != pods_.end() ? *before : nullptr);
    if (stays_foreign_) disown(container, newest_of(pods_));
  }
  return plan;
}

Result<> Rollout::set_pace(const PodPlan& sample) {
  const Strategy& strategy = workload_.strategy;
  pace_.replicas = workload_.replicas.value_or(1);
  pace_.dense = identity_.kind == Kind::stateful_set && !lone_;
  if (!sample.fixed_port.empty() && pace_.replicas > 1) {
    return refuse(identity_.kind, sample.fixed_port, "one host port can't serve several replicas");
  }
  const bool rolls = identity_.kind == Kind::deployment && !lone_;
  const IntOrString usual = rolls ? IntOrString("25%") : IntOrString(1);
  const auto share = [&](const std::optional<IntOrString>& given, Round round) {
    const std::int64_t count = given.value_or(usual).scaled(pace_.replicas, round).value_or(0);
    return static_cast<int>(std::min<std::int64_t>(count, most_replicas));
  };
  // A container of Compose's passes its name and its data to the next of the same number.
  const bool can_surge = rolls && sample.fixed_port.empty() && kept_.is_null();
  pace_.surge = can_surge ? share(strategy.max_surge, Round::up) : 0;
  pace_.unavailable = share(strategy.max_unavailable, Round::down);
  if (strategy.type == "Recreate") pace_ = {pace_.replicas, 0, pace_.replicas};
  if (pace_.surge == 0) pace_.unavailable = std::max(pace_.unavailable, 1);
  return {};
}

// What Compose made stays its own for as long as only the number of replicas changes.
Result<> Rollout::survey_foreign() {
  const PodGroup& newest = newest_of(pods_);
  const Inspected details =
      KEELSON_TRY(inspect_container(site_->engine, newest.first()["Id"], site_->call));
  const PodPlan is =
      KEELSON_TRY(render_pod(newest.identity, foreign_pod(newest, &details), revision_,
                             {site_->around.node, site_->around.network}));
  stays_foreign_ = is.hash == KEELSON_TRY(render(newest.identity.number)).hash;
  if (stays_foreign_ || identity_.kind != Kind::pod) return {};
  return refuse(Kind::pod, "update", "`docker compose run` made it, and it would run again");
}

Result<> Rollout::survey() {
  pods_ = own_pods(site_->inventory);
  const Record* record =
      site_->inventory.records.find(identity_.kind, {identity_.project, identity_.owner});
  if (record != nullptr) heritage_ = kept_ = record->heritage;
  // One of ours that never started may have been left before it joined its networks.
  std::vector<const PodGroup*> whole = pods_;
  std::erase_if(whole, [](const PodGroup* pod) {
    return !pod->foreign && pod->first()["State"] == "created";
  });
  if (!whole.empty()) {
    heritage_ =
        KEELSON_TRY(heritage_of(site_->engine, newest_of(whole), site_->around, site_->call));
    if (newest_of(whole).of_compose()) kept_ = heritage_;
  }
  if (all_foreign(pods_)) KEELSON_TRY(survey_foreign());
  KEELSON_TRY(set_pace(KEELSON_TRY(render(1))));
  if (stays_foreign_) return {};
  // Only claim templates give each replica volumes of its own.
  const int distinct = workload_.claim_templates.empty() ? 1 : pace_.replicas;
  for (int number = 1; number <= distinct; ++number) {
    KEELSON_TRY(check_claim_parts(*site_, identity_.kind, KEELSON_TRY(render(number))));
  }

  for (const PodGroup* pod : pods_) {
    const PodPlan plan = KEELSON_TRY(render(pod->identity.number));
    const bool differs = label_of(pod->first(), label::config_hash) != plan.hash &&
                         workload_.strategy.type != "OnDelete";
    const bool stopped = workload_.strategy.type != "OnDelete" && is_broken(*pod, plan);
    changes_pods_ = changes_pods_ || differs;
    if (differs || stopped) outdated_.insert(id_of(*pod));
  }
  return {};
}

bool Rollout::needed() const {
  return !outdated_.empty() || std::ssize(pods_) != pace_.replicas ||
         (pace_.dense && !pods_.empty() && pods_.back()->identity.number > pace_.replicas);
}

Result<Json> Rollout::preview() const {
  Json containers = Json::array();
  for (int number = 1; number <= pace_.replicas; ++number) {
    PodPlan plan = KEELSON_TRY(render_with_heritage(number));
    for (ContainerPlan& container : plan.containers) {
      Json& shown = containers.push_back(std::move(container.body));
      shown["Name"] = container.name;
      for (const Upload& upload : container.uploads) {
        for (const ConfigFile& file : upload.files) {
          if (!file.key.empty()) shown["Files"][upload.path].push_back(file.path);
        }
      }
    }
  }
  return containers;
}

Result<> Rollout::provide_images() const {
  if (pace_.replicas <= std::ssize(pods_) - std::ssize(outdated_)) return {};
  const PodSpec& spec = workload_.pod_template.spec;
  for (const auto* containers : {&spec.init_containers, &spec.containers}) {
    for (const Container& each : *containers) {
      KEELSON_TRY(provide_image(site_->engine, each, site_->call));
    }
  }
  return {};
}

Result<> Rollout::run() const {
  if (!needed()) return {};
  Engine& engine = site_->engine;
  const Call& call = site_->call;
  const Clock& clock = Clock::system();
  const std::chrono::seconds patience = workload_.progress_deadline.value_or(10min);
  std::map<std::string, Instant> ready_since;
  for (const PodGroup* pod : pods_) ready_since[id_of(*pod)] = clock.now() - 24h;

  for (Instant progress = clock.now();;) {
    const Inventory now = KEELSON_TRY(take_inventory(engine, site_->project, Kind::pod, call));
    std::map<int, const PodGroup*> by_number;
    std::vector<Replica> replicas;
    for (const PodGroup* pod : own_pods(now)) {
      const std::string id = id_of(*pod);
      const bool serving = is_serving(*pod);
      const Instant since = ready_since.emplace(id, clock.now()).first->second;
      if (!serving) ready_since.erase(id);
      by_number[pod->identity.number] = pod;
      replicas.push_back({pod->identity.number, !outdated_.contains(id),
                          serving && clock.now() - since >= workload_.min_ready.value_or(0s)});
    }
    const Step step = next_step(replicas, pace_);
    std::vector<const PodGroup*> leaving;
    leaving.reserve(step.remove.size());
    for (const int number : step.remove) leaving.push_back(by_number.at(number));
    KEELSON_TRY(remove_pods(engine, leaving, call));
    for (const int number : step.create) {
      KEELSON_TRY(start_pod(engine, KEELSON_TRY(render_with_heritage(number)), call));
    }

    if (!step.remove.empty() || !step.create.empty()) {
      progress = clock.now();
    } else if (std::ranges::all_of(replicas, &Replica::current)) {
      return {};
    } else if (clock.now() - progress > patience) {
      return fail(Code::timeout, "no new replica became ready in " + format_duration(patience) +
                                     ", so the remaining old ones stay; see the pods' logs");
    } else {
      KEELSON_TRY(call.pause(250ms));
    }
  }
}

}  // namespace keelson::scheduler::compose
