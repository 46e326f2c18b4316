#include "compose/writing.h"

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/labels.h"
#include "compose/reading.h"
#include "compose/running.h"
#include "compose/wanted.h"

namespace keelson::scheduler::compose {
namespace {

constexpr std::size_t most_manifest_bytes = std::size_t{2} << 20;

// The record that follows `current`, which is null for a new object.
Record next_record(const Site& site, Kind kind, Json wanted, const Json& current, Json heritage) {
  const Record* stored = site.inventory.records.find(kind, key_of(wanted));
  const Json& old = current["metadata"];
  Json& metadata = wanted["metadata"];
  metadata["uid"] = old["uid"].string_or(random_suffix(20));
  metadata["creationTimestamp"] =
      old["creationTimestamp"].string_or(format_time(Clock::system().wall()));
  if (info(kind).workload) {
    metadata["generation"] =
        old["generation"].int_or() + (wanted.get("spec") != current["spec"] ? 1 : 0);
  }
  return {std::move(wanted), std::move(heritage), stored != nullptr ? stored->serial + 1 : 1};
}

Result<std::string> network_id_of(const Site& site) {
  return provide_network(site.engine, site.inventory,
                         to_manifest(Namespace{.metadata = {.name = site.project}}), site.call);
}

Result<> store(const Site& site, Kind kind, const Record& record) {
  return store_record(site.engine, kind, record, KEELSON_TRY(network_id_of(site)), site.call);
}

Result<> provide_images_for(const std::vector<Dependent>& dependents) {
  for (const Dependent& each : dependents) KEELSON_TRY(each.rollout.provide_images());
  return {};
}

Result<> roll_dependents(const Site& site, const std::vector<Dependent>& dependents) {
  for (const auto& [manifest, rollout] : dependents) {
    // From now on its containers are no longer all that is known of it.
    if (!manifest.is_null() && !rollout.heritage_to_keep().is_null()) {
      KEELSON_TRY(store(
          site, Kind::deployment,
          next_record(site, Kind::deployment, KEELSON_TRY(canonical(Kind::deployment, manifest)),
                      manifest, rollout.heritage_to_keep())));
    }
    KEELSON_TRY(rollout.run());
  }
  return {};
}

void warn_of_remapped_ports(const Site& site, const Json& service, const Logger& logger) {
  const auto same_for_all = [&](const Json& port) {
    const Service wanted = from_manifest<Service>(service).value_or(Service());
    const IntOrString target = IntOrString::from_json(port["targetPort"]).value_or(0);
    std::set<std::int32_t> numbers;
    for (const auto& [identity, group] : site.inventory.pods) {
      const Result<Pod> pod = source_of(group, nullptr);
      if (pod && selects(wanted.selector, pod->metadata.labels)) {
        numbers.insert(port_number(pod->spec, target).value_or(0));
      }
    }
    return numbers.size() == 1 && port["port"] == *numbers.begin();
  };
  for (const Json& port : service["spec"]["ports"].items()) {
    // A name may well stand for the same number.
    if (port["port"] == port["targetPort"] || same_for_all(port)) continue;
    write_log(logger, log::Level::warn,
              "on Docker a Service answers on its targetPort, not its port",
              {{"service", key_of(service).text()},
               {"port", port["port"]},
               {"targetPort", port["targetPort"]}});
  }
}

// One write. Each of its functions checks all before it changes anything.
class ObjectWriter {
 public:
  ObjectWriter(const Site& site, const Submission& submission, Json wanted, bool differs)
      : site_(site),
        submission_(submission),
        kind_(submission.kind),
        key_(key_of(wanted)),
        wanted_(std::move(wanted)),
        differs_(differs) {}

  Result<Written> project() {
    if (submission_.verb == Submission::Verb::update) {
      if (!differs_) return finish(false, {});
      return refuse(kind_, "update", "a network's labels can't change");
    }
    if (!submission_.dry_run)
      KEELSON_TRY(provide_network(site_.engine, site_.inventory, wanted_, site_.call));
    return finish(true, Json::object({{"network", network_body(wanted_)}}));
  }

  Result<Written> config_or_service() {
    const auto dependents = KEELSON_TRY(dependents_of(site_, kind_, key_.name, submission_.batch));
    const Record record = next_record(site_, kind_, wanted_, submission_.current, {});
    Json native;
    if (submission_.dry_run) {
      native["volume"] = record_volume(kind_, record, {});
      for (const Dependent& each : dependents) {
        const Json containers = KEELSON_TRY(each.rollout.preview());
        for (const Json& container : containers.items()) native["containers"].push_back(container);
      }
    } else {
      KEELSON_TRY(provide_images_for(dependents));
      if (differs_) KEELSON_TRY(store(site_, kind_, record));
      KEELSON_TRY(roll_dependents(site_, dependents));
    }
    return finish(differs_ || !dependents.empty(), std::move(native));
  }

  Result<Written> workload() {
    KEELSON_TRY(check_name_is_free(site_, kind_, key_.name));
    const Rollout rollout = KEELSON_TRY(Rollout::of_workload(site_, wanted_));
    const Record record =
        next_record(site_, kind_, wanted_, submission_.current, rollout.heritage_to_keep());
    Json native;
    if (submission_.dry_run) {
      native["containers"] = KEELSON_TRY(rollout.preview());
    } else {
      KEELSON_TRY(rollout.provide_images());
      if (differs_ || (rollout.changes_pods() && !record.heritage.is_null())) {
        KEELSON_TRY(store(site_, kind_, record));
      }
      KEELSON_TRY(rollout.run());
    }
    return finish(differs_ || rollout.needed(), std::move(native));
  }

  Result<Written> pod() {
    const PodGroup* existing = site_.inventory.find_pod(key_);
    if (existing == nullptr) KEELSON_TRY(check_name_is_free(site_, kind_, key_.name));
    const Rollout rollout = KEELSON_TRY(Rollout::of_pod(
        site_, existing != nullptr ? existing->identity : Identity{key_.ns, Kind::pod, key_.name},
        KEELSON_TRY(from_manifest<Pod>(wanted_))));
    Json native;
    if (submission_.dry_run) {
      native["containers"] = KEELSON_TRY(rollout.preview());
    } else if (rollout.needed()) {
      KEELSON_TRY(rollout.provide_images());
      KEELSON_TRY(network_id_of(site_));
      KEELSON_TRY(rollout.run());
    }
    return finish(rollout.needed(), std::move(native));
  }

 private:
  Result<Written> finish(bool changed, Json native) const {
    Outcome outcome = changed ? Outcome::configured : Outcome::unchanged;
    if (submission_.verb == Submission::Verb::create) outcome = Outcome::created;
    if (submission_.dry_run) return Written{wanted_, outcome, std::move(native)};
    if (!changed) return Written{submission_.current, outcome};
    const Inventory now = KEELSON_TRY(take_inventory(site_.engine, site_.project, {}, site_.call));
    return Written{KEELSON_TRY(read_in_full(site_.engine, now, kind_, key_,
                                            site_.around.node.metadata.name, site_.call)),
                   outcome};
  }

  const Site& site_;
  const Submission& submission_;
  Kind kind_;
  Key key_;
  Json wanted_;
  bool differs_;
};

// The next serial number follows the site's record, so that must be the one that was read.
Result<> check_record_is_current(const Site& site, const Submission& submission) {
  const Key key = key_of(submission.manifest);
  const Record* record = site.inventory.records.find(submission.kind, key);
  if (record == nullptr) return {};
  Json stored = record->manifest;
  Json read = submission.current;
  read.erase("status");
  for (Json* each : {&stored, &read}) {
    (*each)["metadata"].erase("resourceVersion");
    if (all_foreign(site.inventory.pods_of(submission.kind, key))) each->erase("spec");
  }
  if (stored == read) return {};
  return fail(Code::conflict, "someone else has written it meanwhile; read it again");
}

// What a list left out of a manifest isn't meant to be removed.
Result<Json> wanted_of(const Site& site, const Submission& submission) {
  const Kind kind = submission.kind;
  Json wanted = KEELSON_TRY(canonical(kind, submission.manifest));
  if (!submission.manifest["metadata"]["annotations"].contains(summary_annotation)) return wanted;
  const Key key = key_of(wanted);
  const Json summary =
      keys_of(site.inventory, kind).contains(key)
          ? KEELSON_TRY(manifest_of(site.inventory, kind, key, site.around.node.metadata.name))
          : Json();
  if (submission.current.is_null() ||
      !summary["metadata"]["annotations"].contains(summary_annotation)) {
    return fail(Code::invalid,
                "the manifest is from a list, which leaves out a container's command, "
                "environment and volumes; get the object by its name");
  }
  return canonical(kind, merge_changes(KEELSON_TRY(canonical(kind, submission.current)),
                                       KEELSON_TRY(canonical(kind, summary)), wanted));
}

}  // namespace

Result<Written> write_object(Engine& engine, const Node& node, const Logger& logger,
                             const Submission& submission, const Call& call) {
  const Kind kind = submission.kind;
  const Key key = key_of(submission.manifest);
  const std::string project = kind == Kind::ns ? key.name : key.ns;
  const Site site = KEELSON_TRY(survey_site(engine, node, project, submission.batch, call));
  if (!site.inventory.projects().contains(project) && kind != Kind::ns &&
      find_in_batch(submission.batch, Kind::ns, {{}, project}) == nullptr) {
    return fail(Code::not_found,
                "there is no project " + quote(project) + "; create the namespace");
  }
  KEELSON_TRY(check_record_is_current(site, submission));
  Json wanted = KEELSON_TRY(wanted_of(site, submission));
  if (wanted.dump().size() > most_manifest_bytes) {
    return fail(Code::limit_exceeded, "the manifest is larger than 2 MiB");
  }
  const bool differs =
      submission.current.is_null() || wanted != KEELSON_TRY(canonical(kind, submission.current));
  if (kind == Kind::service && differs && !submission.dry_run)
    warn_of_remapped_ports(site, wanted, logger);

  ObjectWriter writer(site, submission, std::move(wanted), differs);
  if (kind == Kind::ns) return writer.project();
  if (kind == Kind::pod) return writer.pod();
  return info(kind).workload ? writer.workload() : writer.config_or_service();
}

Result<> remove_object(Engine& engine, const Node& node, const Removal& removal, const Call& call) {
  const auto& [kind, key, current, version, grace, dry_run] = removal;
  Site site =
      KEELSON_TRY(survey_site(engine, node, kind == Kind::ns ? key.name : key.ns, {}, call));
  const Record* record = site.inventory.records.find(kind, key);
  std::vector<Dependent> dependents;
  if (kind == Kind::service) {
    if (record == nullptr) {
      return refuse(kind, "delete",
                    "this one is the name of a Compose service; delete the Deployment");
    }
    const std::string& name = removal.key.name;
    std::erase_if(site.around.services,
                  [&](const Service& each) { return each.metadata.name == name; });
    dependents = KEELSON_TRY(dependents_of(site, kind, name, {}));
  }
  if (dry_run) return {};
  if (kind == Kind::ns) return remove_project(engine, site.inventory, call);

  // The record goes last, so that a removal that is cut short can be repeated.
  std::vector<const PodGroup*> pods;
  if (info(kind).workload) pods = site.inventory.pods_of(kind, key);
  if (const PodGroup* pod = site.inventory.find_pod(key); pod != nullptr && kind == Kind::pod)
    pods = {pod};
  KEELSON_TRY(remove_pods(engine, pods, call, grace));
  KEELSON_TRY(provide_images_for(dependents));
  KEELSON_TRY(roll_dependents(site, dependents));
  if (record == nullptr) return {};
  KEELSON_TRY(remove_volumes(engine, site.inventory.records.stale_volumes, call));
  return remove_volumes(engine, {record->volume}, call);
}

}  // namespace keelson::scheduler::compose
