#include <keelson/client/finalizers.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>
#include <keelson/runtime/owners.h>

#include "kinds.h"
#include "pki/keeper.h"
#include "request.h"

namespace keelson::etcd::backup {
namespace {

constexpr const char* erase_finalizer = "keelson.dev/erase-backup";

const Resource& login_resource() { return *find_builtin_resource("v1", "Secret"); }

bool erases_files(const Request& backup) {
  return backup.spec()["deletionPolicy"].string_or("Retain") != "Retain";
}

/// Keeps the finalizer and the cluster's ownership as `deletionPolicy` has them.
Result<> follow_deletion_policy(Request& backup) {
  KEELSON_TRY(backup.set_finalizer(erase_finalizer, erases_files(backup)));
  const Json uid = backup.status()["clusterUID"];
  const bool wanted = backup.spec()["deletionPolicy"] == "DeleteWithCluster";
  if (uid.is_null()) return {};
  const Json owner = Json::object({{"apiVersion", objects::clusters().api_version()},
                                   {"kind", objects::clusters().kind},
                                   {"name", backup.spec()["cluster"]},
                                   {"uid", uid}});
  Json::Items owners = backup.json()["metadata"]["ownerReferences"].items();
  if ((std::erase(owners, owner) > 0) == wanted) return {};
  if (wanted) {
    // An owner that has gone would take the backup at once, as after `--cascade=orphan`.
    const Json cluster = KEELSON_TRY(backup.cluster());
    if (cluster.is_null() || cluster["metadata"].contains("deletionTimestamp")) return {};
    owners.push_back(owner);
  }
  return backup.edit([&](Json& object) { object["metadata"]["ownerReferences"] = owners; });
}

Result<Next> erase_files(const Workshop& shop, Request& backup) {
  const auto release = [&]() -> Result<Next> {
    KEELSON_TRY(backup.set_finalizer(erase_finalizer, false));
    KEELSON_TRY(remove_job(shop.client, backup.job_identity("erase")));
    return Next::done();
  };
  if (!has_finalizer(backup.object(), erase_finalizer)) return Next::done();
  const auto place = Place::of_backup(backup.json());
  if (!erases_files(backup) || !place || !backup.status().contains("clusterUID")) return release();
  // A pod that still uploads would bring the files back.
  if (!KEELSON_TRY(remove_job(shop.client, backup.job_identity("backup")))) {
    return Next::after(request_poll);
  }

  const auto outcome =
      drive_job(shop.client, erase_job({backup.job_identity("erase"), {}, shop.job_image}, *place));
  if (failed_with(outcome, Code::forbidden) &&
      outcome.error().message.find("is being terminated") != std::string::npos) {
    log::warn("a backup's files stay, since no Job can run in a namespace that is being deleted",
              {{"backup", backup.object().key().text()}, {"place", place->text()}});
    return release();
  }
  if (!outcome) return fail(outcome.error());
  if (outcome->state == SeedProgress::State::succeeded) return release();
  if (!outcome->message.empty()) {
    KEELSON_TRY(backup.report(std::string(backup.status()["phase"].string_or()),
                              "its files can't be deleted yet: " + outcome->message +
                                  ". To leave them, set deletionPolicy to Retain"));
  }
  return Next::after(request_poll);
}

/// The voters that run, followers first, to spare the leader.
std::vector<std::string> snapshot_endpoints(const Json& cluster) {
  std::vector<std::string> endpoints;
  for (const char* role : {"Follower", "Leader"}) {
    for (const Json& member : cluster["status"]["members"].items()) {
      if (member["role"] == role && member["status"] == "Running") {
        endpoints.emplace_back(member["endpoint"].string_or());
      }
    }
  }
  return endpoints;
}

/// Lets the Job in just as the operator is. The login is copied, since its Secret may be in another
/// namespace, where a pod can't mount it.
Result<> grant_access(const Workshop& shop, const Request& backup, const Spec& cluster,
                      BackupOrder& order) {
  const rpc::Access access = KEELSON_TRY(pki::read(shop.client, cluster, shop.clock.wall())).access;
  order.authority = access.authority;
  order.server_name = access.server_name;
  if (access.user.empty()) return {};
  const Key copy = backup.job_identity("login").key();
  order.login_secret = copy.name;
  if (shop.client.get(login_resource(), copy, {.metadata_only = true})) return {};
  Json secret;
  secret["metadata"]["name"] = copy.name;
  secret["metadata"]["ownerReferences"].push_back(controller_reference(backup.object()));
  secret["data"] = Json::object(
      {{"username", base64_encode(access.user)}, {"password", base64_encode(access.password)}});
  KEELSON_TRY(shop.client.send(Write::create(login_resource(), copy.ns, std::move(secret))));
  return {};
}

Result<BackupOrder> order_of(const Workshop& shop, const Request& backup, const Json& cluster) {
  BackupOrder order{.endpoints = snapshot_endpoints(cluster),
                    .schedule = std::string(backup.object().label(schedule_label).value_or(""))};
  if (order.schedule.empty()) return order;
  const auto schedule =
      shop.client.get(schedules(), {std::string(backup.object().ns()), order.schedule});
  if (failed_with(schedule, Code::not_found)) return order;
  const Json json = KEELSON_TRY(schedule.and_then(&Object::json));
  order.retention = json["spec"]["retention"];
  return order;
}

Result<Next> take_backup(const Workshop& shop, Request& backup) {
  const auto place = Place::of_backup(backup.json());
  if (!place) return backup.give_up(place.error().text());
  const Json cluster = KEELSON_TRY(backup.cluster());
  const bool started = backup.status().contains("clusterUID");
  const std::string phase = started ? "Running" : "Pending";
  if (cluster.is_null()) {
    if (started) return backup.give_up("the cluster was deleted");
    return backup.wait(phase, "there is no EtcdCluster " + place->cluster);
  }
  const auto spec = spec_in_force(cluster);
  if (!spec) return backup.wait(phase, "the cluster's spec is invalid: " + spec.error().text());

  BackupOrder order = KEELSON_TRY(order_of(shop, backup, cluster));
  // A full database takes no writes, but gives snapshots.
  const Json& available = find_condition(cluster["status"], "Available");
  const bool serves =
      (available["status"] == "True" || available["reason"] == "NoSpace") &&
      !order.endpoints.empty() &&
      cluster["metadata"]["annotations"][restore_annotation].string_or("await") == "await";
  if (!serves && !shop.jobs.contains(backup.job_identity("backup").key())) {
    return backup.wait(phase, "the cluster isn't available, or is being restored");
  }
  if (!started) {
    // Recorded before the Job exists, since it is what says that there may be files to erase.
    KEELSON_TRY(backup.report("Running", "taking a snapshot",
                              Json::object({{"clusterUID", spec->uid},
                                            {"clusterEpoch", cluster["status"]["record"]["epoch"]},
                                            {"location", place->text()}})));
  }
  if (const Result<> granted = grant_access(shop, backup, *spec, order); !granted) {
    return backup.wait("Running", granted.error().text());
  }

  Json answer = KEELSON_TRY(backup.await_answer(
      "Running", "backup", backup_job(backup.job_frame("backup"), *place, *spec, order)));
  if (answer.is_null()) return Next::after(request_poll);
  std::string message = "verified " + describe_snapshot(answer.get("snapshot"));
  if (const std::string warning(answer.get("warning").string_or()); answer.erase("warning")) {
    shop.events.warning(backup.object(), "RetentionFailed", warning);
    message += ", but " + warning;
  }
  KEELSON_TRY(backup.report("Succeeded", message, answer));
  return Next::done();
}

/// A finished pod would keep its claims from being deleted.
Result<Next> clear_away(const Workshop& shop, const Request& backup) {
  const Key login = backup.job_identity("login").key();
  if (shop.client.get(login_resource(), login, {.metadata_only = true})) {
    KEELSON_TRY(shop.client.send(Write::remove(login_resource(), login)));
  }
  const JobIdentity job = backup.job_identity("backup");
  if (shop.jobs.contains(job.key())) KEELSON_TRY(remove_job(shop.client, job));
  return Next::done();
}

}  // namespace

Result<Next> reconcile_backup(const Workshop& shop, Request& backup) {
  if (is_deleting(backup.object())) return erase_files(shop, backup);
  KEELSON_TRY(follow_deletion_policy(backup));
  return is_finished(backup.status()) ? clear_away(shop, backup) : take_backup(shop, backup);
}

}  // namespace keelson::etcd::backup
