#include "volumes.h"

#include <filesystem>
#include <thread>

#include <keelson/api/core/v1.h>
#include <keelson/core/log.h>
#include <keelson/runtime/manager.h>
#include <keelson/sandbox/nodes.h>

namespace keelson::sandbox {
namespace {

using core::v1::PersistentVolume;
using core::v1::PersistentVolumeClaim;

constexpr std::string_view provisioner = "sandbox.keelson.dev/volumes";
constexpr std::string_view provisioned_by = "pv.kubernetes.io/provisioned-by";

Json storage_class(std::string_view name) {
  const bool local = name == storage_classes::local;
  Json made = Json::object({{"provisioner", provisioner},
                            {"volumeBindingMode", local ? "WaitForFirstConsumer" : "Immediate"}});
  made["metadata"]["name"] = name;
  if (!local)
    made["metadata"]["annotations"]["storageclass.kubernetes.io/is-default-class"] = "true";
  return made;
}

Json volume_for(const Json& claim, const std::string& name) {
  const Json& metadata = claim["metadata"];
  Json volume;
  volume["metadata"]["name"] = name;
  volume["metadata"]["annotations"][provisioned_by] = provisioner;
  volume["spec"] = Json::object({{"capacity", claim["spec"]["resources"]["requests"]},
                                 {"accessModes", claim["spec"]["accessModes"]},
                                 {"volumeMode", claim["spec"]["volumeMode"]},
                                 {"storageClassName", claim["spec"]["storageClassName"]},
                                 {"persistentVolumeReclaimPolicy", "Delete"},
                                 {"hostPath", Json::object({{"path", "/run/volumes/" + name}})},
                                 {"claimRef", Json::object({{"apiVersion", "v1"},
                                                            {"kind", "PersistentVolumeClaim"},
                                                            {"namespace", metadata["namespace"]},
                                                            {"name", metadata["name"]},
                                                            {"uid", metadata["uid"]}})}});
  if (const Json& node = metadata["annotations"]["volume.kubernetes.io/selected-node"];
      node.is_string()) {
    volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0]["matchExpressions"][0] =
        Json::object({{"key", "kubernetes.io/hostname"},
                      {"operator", "In"},
                      {"values", Json::array({node})}});
  }
  return volume;
}

}  // namespace

class Volumes::State {
 public:
  State(const Client& client, std::string directory)
      : directory_(std::move(directory)),
        manager_(client),
        claims_(manager_.cache<PersistentVolumeClaim>()),
        volumes_(manager_.cache<PersistentVolume>()) {
    manager_.controller("sandbox-claim")
        .reconciles(claims_)
        .workers(4)
        .run([this](const Key& key, std::stop_token stop) { return provision(key, stop); });
    manager_.controller("sandbox-volume")
        .reconciles(volumes_)
        .run([this](const Key& key, std::stop_token stop) { return reclaim(key, stop); });
    thread_ = std::jthread([this](std::stop_token stop) {
      const Result<> ended = manager_.run(stop);
      if (!ended && !stop.stop_requested()) {
        log::error("the volume provisioner has stopped", {{"error", ended.error().text()}});
      }
    });
  }

 private:
  Result<Next> provision(const Key& key, const std::stop_token& stop) {
    const PersistentVolumeClaim claim = claims_.get(key);
    if (claim.annotation("volume.kubernetes.io/storage-provisioner") != provisioner ||
        !claim.spec().volume_name().empty()) {
      return Next::done();
    }
    const std::string name = "pvc-" + std::string(claim.uid());
    if (!directory_.empty()) {
      const std::string path = directory_ + "/" + name;
      // For any user: a kubelet applies no fsGroup to a host path.
      std::error_code error;
      std::filesystem::create_directories(path, error);
      if (!error) std::filesystem::permissions(path, std::filesystem::perms::all, error);
      if (error) return fail(Code::unavailable, "can't make " + path + ": " + error.message());
    }
    const auto made = manager_.client().api<PersistentVolume>().create(
        volume_for(KEELSON_TRY(claim.json()), name), {}, stop);
    if (!made && !failed_with(made, Code::already_exists)) return fail(made.error());
    return Next::done();
  }

  Result<Next> reclaim(const Key& key, const std::stop_token& stop) {
    const PersistentVolume volume = volumes_.get(key);
    if (volume.annotation(provisioned_by) != provisioner || volume.status().phase() != "Released" ||
        volume.spec().persistent_volume_reclaim_policy() != "Delete") {
      return Next::done();
    }
    const auto removed = manager_.client().api<PersistentVolume>().remove(
        key.name, {.resource_version = std::string(volume.resource_version())}, stop);
    if (!removed && !failed_with(removed, Code::not_found)) return fail(removed.error());
    std::error_code ignored;  // What stays goes with the cluster.
    if (!directory_.empty()) std::filesystem::remove_all(directory_ + "/" + key.name, ignored);
    return Next::done();
  }

  std::string directory_;
  Manager manager_;
  Cache<PersistentVolumeClaim>& claims_;
  Cache<PersistentVolume>& volumes_;
  std::jthread thread_;
};

Result<std::unique_ptr<Volumes>> Volumes::start(const Client& client, std::string directory,
                                                const std::stop_token& stop) {
  const auto classes =
      client.api({"storage.k8s.io", "v1", "StorageClass", "storageclasses", false});
  for (const std::string_view name : {storage_classes::standard, storage_classes::local}) {
    KEELSON_TRY(classes.create(storage_class(name), {}, stop));
  }
  std::unique_ptr<Volumes> volumes(new Volumes);
  volumes->state_ = std::make_unique<State>(client, std::move(directory));
  return volumes;
}

Volumes::~Volumes() = default;

}  // namespace keelson::sandbox
