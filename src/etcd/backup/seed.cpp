#include "job_control.h"
#include "kinds.h"
#include "latest.h"
#include "seeding.h"

namespace keelson::etcd::backup {
namespace {

/// The members are down meanwhile. Two volumes in different zones, for one, never come together.
constexpr std::chrono::minutes seed_start_limit{10};

JobIdentity seed_identity(const Spec& spec, const std::string& id) {
  return {"seed", {spec.ns, spec.name}, spec.uid + id};
}

}  // namespace

Result<Json> latest_backup(const Client& client, std::string_view ns,
                           std::string_view cluster_uid) {
  Object latest;
  Time taken;
  for (const Object& backup : KEELSON_TRY(client.list(backups(), ns)).items) {
    const BackupFacts facts = facts_of(backup);
    if (facts.succeeded && !facts.deleting && facts.cluster_uid == cluster_uid &&
        facts.taken >= taken) {
      latest = backup;
      taken = facts.taken;
    }
  }
  return latest ? latest.json() : Json();
}

Result<SeedProgress> run_seed_job(const Client& client, const Spec& spec, const Seed& seed,
                                  const std::string& job_image) {
  const auto job =
      seed_job({seed_identity(spec, seed.from.id), spec.owner(), job_image}, spec, seed);
  if (!job) return SeedProgress{SeedProgress::State::failed, job.error().text()};
  JobOutcome outcome = KEELSON_TRY(drive_job(client, *job));
  if (outcome.stuck_since && Time::clock::now() - *outcome.stuck_since > seed_start_limit) {
    if (outcome.message.empty()) {
      outcome.message = "a quota or an admission policy may refuse it. See the namespace's events";
    }
    return SeedProgress{SeedProgress::State::failed,
                        "the Job's pod doesn't start: " + outcome.message};
  }
  if (outcome.state == SeedProgress::State::succeeded) {
    outcome.message = can_bump_revision(spec.version)
                          ? "The revision was raised by 1000000000, so watchers list again"
                          : "etcd " + spec.version +
                                " can't raise the revision, so clients may see it go back. Restart "
                                "those that watch or cache";
  }
  return SeedProgress{outcome.state, outcome.message};
}

Result<> remove_seed_job(const Client& client, const Spec& spec, const std::string& id) {
  KEELSON_TRY(remove_job(client, seed_identity(spec, id)));
  return {};
}

Result<std::optional<plan::Backup>> latest_seed_source(const Client& client, const Spec& spec) {
  const Json backup = KEELSON_TRY(latest_backup(client, spec.ns, spec.uid));
  if (backup.is_null()) return std::nullopt;
  const Place place = KEELSON_TRY(Place::of_backup(backup));
  const Json& status = backup["status"];
  return plan::Backup{
      .source = {.description = describe_snapshot(status["snapshot"]), .location = place.json()},
      .revision = status["snapshot"]["revision"].int_or(),
      .epoch = static_cast<int>(status["clusterEpoch"].int_or(1))};
}

}  // namespace keelson::etcd::backup
