#include "facts.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/rollout/kinds.h>

#include "names.h"
#include "spec.h"

namespace keelson::rollout {
namespace {

Stamp stamp_of(const Object& object, std::string family) {
  return {.key = object.key(),
          .uid = std::string(object.uid()),
          .version = version_number(object.resource_version()),
          .owner_uid = owner_family(object),
          .terminating = object.metadata().deletion_timestamp().has_value(),
          .family = std::move(family)};
}

std::string reason_and_message(std::string_view reason, std::string_view message) {
  if (message.empty()) return std::string(reason);
  return fmt::format("{}: {}", reason, truncate(message, 200));
}

std::string problem_of(const core::v1::Pod& pod) {
  const auto status = pod.status();
  if (status.phase() == "Failed") {
    return reason_and_message(status.reason().empty() ? "Failed" : status.reason(),
                              status.message());
  }
  for (const auto condition : status.conditions()) {
    if (condition.type() == "PodScheduled" && condition.status() == "False") {
      return reason_and_message(condition.reason(), condition.message());
    }
  }
  // What a kubelet said about an earlier spec may be just what the new one fixes.
  if (const auto seen = status.observed_generation();
      seen > 0 && seen < pod.metadata().generation()) {
    return {};
  }
  for (const auto containers : {status.init_container_statuses(), status.container_statuses()}) {
    for (const auto container : containers) {
      const auto waiting = container.state().waiting();
      const std::string_view reason = waiting.reason();
      if (reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing") continue;
      return reason_and_message(reason, waiting.message());
    }
  }
  return {};
}

int ordinal_of(const Object& object) {
  const std::int64_t ordinal = parse_int(object.label(ordinal_label).value_or("")).value_or(-1);
  return ordinal < 0 || ordinal > 1'000'000 ? -1 : static_cast<int>(ordinal);
}

void read_identity(const core::v1::Pod& pod, PodFacts& facts) {
  facts.template_id = pod.label(version_label).value_or("");
  for (const auto owner : pod.metadata().owner_references()) {
    if (owner.uid() == facts.owner_uid) facts.worker = owner.name();
  }
  if (const auto gang = pod.label(gang_label); gang && pod.label(part_label)) {
    facts.part = pod.label(part_label).value_or("");
    // A gang and its backup have one label, and differ in the last letter of their workers.
    facts.gang = std::string(*gang) + facts.worker.substr(replica_of_worker(facts.worker).size());
    if (const auto own = pod.annotation(gang_annotation)) facts.gang = *own;
  }
  facts.ordinal = ordinal_of(pod);
  facts.backup = pod.label(role_label) == "backup";
  facts.details = pod.annotation(details_annotation).value_or("");
  if (const auto cost = pod.annotation("controller.kubernetes.io/pod-deletion-cost")) {
    facts.deletion_cost = static_cast<int>(parse_int(*cost).value_or(0));
  }

  const auto spec = pod.spec();
  facts.node = spec.node_name();
  facts.gated = false;
  for (const auto gate : spec.readiness_gates()) {
    facts.gated = facts.gated || gate.condition_type() == serving_gate;
  }
  for (const auto toleration : spec.tolerations()) {
    const std::string_view key = toleration.key();
    if ((key.empty() || key == "node.kubernetes.io/unschedulable") &&
        (toleration.effect().empty() || toleration.effect() == "NoSchedule")) {
      facts.pinned = true;
    }
  }
}

void read_status(const core::v1::Pod& pod, PodFacts& facts) {
  const auto status = pod.status();
  facts.ip = status.pod_ip();
  facts.created = pod.metadata().creation_timestamp().value_or(Time());
  Time ready_since = facts.created;
  Time containers_since = facts.created;
  Time gate_since = facts.created;
  for (const auto condition : status.conditions()) {
    const std::string_view type = condition.type();
    const bool holds = condition.status() == "True";
    const auto since = [&] { return condition.last_transition_time().value_or(facts.created); };
    if (type == serving_gate) {
      facts.gate = holds ? Gate::serving : Gate::draining;
      if (holds && condition.reason() == "Updating") facts.gate = Gate::updating;
      if (!holds && condition.reason() == "Offline") facts.gate = Gate::offline;
      gate_since = since();
    } else if (type == "ContainersReady") {
      facts.containers_ready = holds;
      containers_since = since();
    } else if (type == "Ready") {
      facts.ready = holds;
      ready_since = since();
    } else if (type == "DisruptionTarget") {
      facts.disrupted = holds;
    }
  }
  facts.since = std::max(gate_since, facts.gate == Gate::offline ? containers_since : ready_since);

  bool any_stopped = false;
  for (const auto container : status.container_statuses()) {
    facts.run = facts.run * 31 + hash64(container.container_id());
    facts.running = true;
    any_stopped = any_stopped || !container.state().running();
  }
  facts.running = facts.running && !any_stopped;
}

}  // namespace

std::uint64_t version_number(std::string_view resource_version) {
  return static_cast<std::uint64_t>(parse_int(resource_version).value_or(0));
}

std::string family_of(std::string_view ns, std::string_view name) {
  return fmt::format("{}/{}", ns, label_value(name));
}

std::string set_family(const Object& pod_or_worker) {
  return family_of(pod_or_worker.ns(), pod_or_worker.label(set_label).value_or(""));
}

std::string group_family(const Object& set) {
  const auto owner = controller_of(set);
  if (owner && owner->is_a(shard_groups())) return family_of(set.ns(), owner->name);
  return family_of(set.ns(), set.label(group_label).value_or(""));
}

std::string owner_family(const Object& revision) {
  for (const auto owner : revision.metadata().owner_references()) {
    if (owner.controller().value_or(false)) return std::string(owner.uid());
  }
  return {};
}

Document Document::of(const Object& object) {
  Document document{stamp_of(object, group_family(object)), object.metadata().generation(),
                    controller_of(object), object.json().value_or(Json())};
  document.json["metadata"].erase("managedFields");
  return document;
}

WorkerFacts WorkerFacts::of(const Object& object) {
  WorkerFacts facts{stamp_of(object, set_family(object))};
  const Json json = object.json().value_or(Json());
  const Json& spec = json["spec"];
  facts.ours = object.label(manager_label) == manager_name;
  facts.reclaim = spec["reclaim"].bool_or();
  facts.releasing = spec["releasing"].bool_or();
  facts.to_delete = spec["toDelete"].bool_or();
  facts.reported = !json["status"].empty();
  facts.ordinal = ordinal_of(object);
  facts.template_id = spec["version"].string_or();
  facts.backs_up = spec["backupOfPod"]["name"].string_or();
  return facts;
}

PodFacts PodFacts::of(const core::v1::Pod& pod) {
  PodFacts facts{stamp_of(pod, set_family(pod))};
  facts.arrived = Instant::clock::now();
  read_identity(pod, facts);
  read_status(pod, facts);

  const std::string_view phase = pod.status().phase();
  const bool gateless = facts.gate == Gate::none && !facts.gated;
  if (facts.terminating) {
    facts.stage = Stage::leaving;
  } else if (phase == "Failed" || phase == "Succeeded") {
    facts.stage = Stage::finished;
  } else if (facts.gate == Gate::serving || facts.gate == Gate::offline || gateless) {
    facts.stage = Stage::open;
  } else {
    facts.restart = std::make_shared<Restart>(Restart::of(pod));
    facts.stage =
        facts.gate != Gate::none && !facts.restart->began ? Stage::draining : Stage::starting;
    facts.since = std::max(facts.since, facts.restart->began.value_or(Time()));
  }
  if (!facts.ready && !facts.terminating) facts.problem = problem_of(pod);
  return facts;
}

ClaimFacts ClaimFacts::of(const Object& object) {
  ClaimFacts facts{stamp_of(object, set_family(object)), ordinal_of(object)};
  for (const auto owner : object.metadata().owner_references()) {
    if (owner.kind() == rolling_sets().kind) facts.set_uid = owner.uid();
  }
  return facts;
}

Time PodFacts::available_at(std::chrono::seconds min_ready) const {
  // With no wait, a node's clock that runs ahead must not cause one. Otherwise the timestamp has
  // lost its fraction of a second.
  return min_ready.count() == 0 ? Time() : since + min_ready + std::chrono::seconds(1);
}

RevisionFacts RevisionFacts::of(const apps::v1::ControllerRevision& revision) {
  RevisionFacts facts{stamp_of(revision, owner_family(revision))};
  facts.created = revision.metadata().creation_timestamp().value_or(Time());
  const Json data = revision.data().json().value_or(Json());
  if (revision.label(record_label) == "template") {
    facts.pod_template = PodTemplate::from_record(data);
  } else if (revision.label(record_label) == "payloads") {
    facts.payloads = data;
  } else {
    facts.number = revision.revision();
    facts.shards = version_from(data["shards"]);
    facts.cause = data["cause"].string_or();
  }
  return facts;
}

bool is_unreachable(const core::v1::Node& node) {
  for (const auto condition : node.status().conditions()) {
    if (condition.type() == "Ready") return condition.status() == "Unknown";
  }
  return false;
}

bool is_cordoned(const core::v1::Node& node) { return node.spec().unschedulable(); }

}  // namespace keelson::rollout
