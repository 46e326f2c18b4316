#include <keelson/client/finalizers.h>

#include "kinds.h"
#include "latest.h"
#include "request.h"

namespace keelson::etcd::backup {
namespace {

/// Held from before the cluster is annotated until that is undone.
constexpr const char* order_finalizer = "keelson.dev/restore";

const Json& annotation_on(const Json& cluster) {
  return cluster["metadata"]["annotations"][restore_annotation];
}

/// The ID of the restore that the cluster has been told to do. Empty for `await` too.
std::string ordered_id(const Json& cluster) {
  const Json order = Json::parse(annotation_on(cluster).string_or()).value_or(Json());
  return std::string(order["id"].string_or());
}

/// Conditional on the cluster's version, so that of two restores only one gets in.
Result<> set_order(const Workshop& shop, const Json& cluster, Json value) {
  const Json& metadata = cluster["metadata"];
  Json patch;
  patch["metadata"]["resourceVersion"] = metadata["resourceVersion"];
  patch["metadata"]["annotations"][restore_annotation] = std::move(value);
  const Key key{std::string(metadata["namespace"].string_or()),
                std::string(metadata["name"].string_or())};
  KEELSON_TRY(shop.client.send(Write::patch(objects::clusters(), key, Patch::merge(patch))));
  return {};
}

/// Fails with `Code::invalid` if there is no such backup, and with `Code::expired` while the one
/// that it names is still being taken.
Result<Place> find_source(const Workshop& shop, const Request& restore, const Spec& cluster) {
  const Json& from = restore.spec()["from"];
  Json place = from;
  if (from.contains("storage")) {
    Key source = Key::parse(from["cluster"].string_or(cluster.name));
    if (source.ns.empty()) source.ns = cluster.ns;
    place["cluster"] = source.text();
  } else {
    Json backup;
    const std::string name(from["backup"].string_or());
    if (name.empty()) {
      backup = KEELSON_TRY(latest_backup(shop.client, cluster.ns, cluster.uid));
      if (backup.is_null()) {
        return fail(Code::invalid, "this cluster has no backup. Name another's, or the storage");
      }
    } else {
      const auto found = shop.client.get(backups(), {cluster.ns, name});
      if (failed_with(found, Code::not_found)) {
        return fail(Code::invalid, "there is no EtcdBackup " + name);
      }
      backup = KEELSON_TRY(found.and_then(&Object::json));
      if (backup.get("status")["phase"] != "Succeeded") {
        return is_finished(backup.get("status"))
                   ? fail(Code::invalid, "the EtcdBackup " + name + " failed")
                   : fail(Code::expired, "the EtcdBackup " + name + " is still being taken");
      }
    }
    place = KEELSON_TRY(Place::of_backup(backup)).json();
  }
  if (restore.spec().contains("job")) place["job"] = restore.spec()["job"];
  return Place::from_json(place);
}

/// Nothing of the cluster is touched until this has gone through.
Result<Next> verify_source(const Workshop& shop, Request& restore, const Json& cluster) {
  const bool started = restore.status().contains("source");
  const std::string phase = started ? "Verifying" : "Pending";
  const auto spec = spec_in_force(cluster);
  if (!spec) return restore.wait(phase, "the cluster's spec is invalid: " + spec.error().text());
  if (!started) {
    const auto found = find_source(shop, restore, *spec);
    if (failed_with(found, Code::invalid)) return restore.give_up(found.error().text());
    if (!found) return restore.wait(phase, found.error().text());
    KEELSON_TRY(
        restore.report("Verifying", "fetching from " + found->text(),
                       Json::object({{"clusterUID", spec->uid}, {"source", found->json()}})));
  }

  Place place = KEELSON_TRY(Place::from_json(restore.status()["source"]));
  const Json answer = KEELSON_TRY(restore.await_answer(
      "Verifying", "check", check_job(restore.job_frame("check"), place, *spec)));
  if (answer.is_null()) return Next::after(request_poll);
  const Json& snapshot = answer["snapshot"];
  place.id = snapshot["id"].string_or();
  place.sha256 = snapshot["sha256"].string_or();
  KEELSON_TRY(restore.report("Restoring", "verified " + describe_snapshot(snapshot),
                             Json::object({{"source", place.json()}, {"snapshot", snapshot}})));
  return Next::after(request_poll);
}

Result<Next> give_order(const Workshop& shop, Request& restore, const Json& cluster) {
  if (!ordered_id(cluster).empty()) {
    return restore.wait("Restoring", "another restore of this cluster is under way");
  }
  // Long after it was asked for, nobody expects the cluster to go back.
  if (shop.clock.wall() >= deadline_of(restore.json())) {
    return restore.give_up("it took too long to begin, so the cluster was left alone");
  }
  const std::string description = describe_snapshot(restore.status()["snapshot"]);
  KEELSON_TRY(restore.set_finalizer(order_finalizer, true));
  KEELSON_TRY(restore.report("Restoring", "verified " + description,
                             Json::object({{"awaited", annotation_on(cluster) == "await"}})));
  const Json order = Json::object({{"format", 1},
                                   {"cluster", cluster["metadata"]["uid"]},
                                   {"id", restore.object().uid()},
                                   {"description", description},
                                   {"source", restore.status()["source"]}});
  KEELSON_TRY(set_order(shop, cluster, order.dump()));
  return Next::after(request_poll);
}

Result<Next> follow_order(const Workshop& shop, Request& restore, const Json& cluster) {
  // Its pod may hold the volume of the backups, which the next Job needs.
  KEELSON_TRY(remove_job(shop.client, restore.job_identity("check")));
  const Json& progress = cluster["status"]["restore"];
  if (progress["id"] == restore.object().uid()) {
    const std::string phase(is_finished(progress) ? progress["phase"].string_or() : "Restoring");
    KEELSON_TRY(restore.report(
        phase, std::string(progress["message"].string_or(progress["phase"].string_or()))));
  } else if (ordered_id(cluster) != restore.object().uid()) {
    return give_order(shop, restore, cluster);
  } else if (cluster["status"]["controlPaused"].bool_or()) {
    return restore.wait("Restoring", "control of the cluster is paused");
  }
  return Next::after(request_poll);
}

Result<Next> withdraw_order(const Workshop& shop, Request& restore) {
  if (shop.jobs.contains(restore.job_identity("check").key())) {
    KEELSON_TRY(remove_job(shop.client, restore.job_identity("check")));
  }
  if (!has_finalizer(restore.object(), order_finalizer)) return Next::done();
  const Json cluster = KEELSON_TRY(restore.cluster());
  if (ordered_id(cluster) == restore.object().uid()) {
    const Json& progress = cluster["status"]["restore"];
    const bool restored =
        progress["id"] == restore.object().uid() && progress["phase"] == "Succeeded";
    // A new cluster goes on waiting for its data, and doesn't start empty.
    const bool await = restore.status()["awaited"].bool_or() && !restored;
    KEELSON_TRY(set_order(shop, cluster, await ? Json("await") : Json()));
  }
  KEELSON_TRY(restore.set_finalizer(order_finalizer, false));
  return Next::done();
}

}  // namespace

Result<Next> reconcile_restore(const Workshop& shop, Request& restore) {
  if (is_deleting(restore.object()) || is_finished(restore.status())) {
    return withdraw_order(shop, restore);
  }
  const Json cluster = KEELSON_TRY(restore.cluster());
  if (cluster.is_null()) {
    if (restore.status().contains("clusterUID")) return restore.give_up("the cluster was deleted");
    return restore.wait("Pending", "there is no EtcdCluster " +
                                       std::string(restore.spec()["cluster"].string_or()) + " yet");
  }
  return restore.status()["phase"] == "Restoring" ? follow_order(shop, restore, cluster)
                                                  : verify_source(shop, restore, cluster);
}

}  // namespace keelson::etcd::backup
