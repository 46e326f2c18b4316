#include <algorithm>

#include <keelson/api/core/v1.h>
#include <keelson/cache/references.h>

namespace keelson {
namespace {

class ReferenceList {
 public:
  using Kind = Reference::Kind;

  explicit ReferenceList(std::string_view ns) : ns_(ns) {}

  // An empty `ns` means the list's own.
  void add(Kind kind, std::string_view name, std::string_view ns = {}) {
    if (ns.empty()) ns = ns_;
    if (name.empty() || ns.empty()) return;
    found_.push_back({kind, {std::string(ns), std::string(name)}});
  }

  template <class Containers>
  void add_environments(const Containers& containers) {
    for (const auto container : containers) {
      for (const auto source : container.env_from()) {
        add(Kind::config_map, source.config_map_ref().name());
        add(Kind::secret, source.secret_ref().name());
      }
      for (const auto variable : container.env()) {
        add(Kind::config_map, variable.value_from().config_map_key_ref().name());
        add(Kind::secret, variable.value_from().secret_key_ref().name());
      }
    }
  }

  void add_volume(const core::v1::Volume& volume, std::string_view pod) {
    add(Kind::config_map, volume.config_map().name());
    for (const auto source : volume.projected().sources()) {
      add(Kind::config_map, source.config_map().name());
      add(Kind::secret, source.secret().name());
    }
    for (const std::string_view secret :
         {volume.secret().secret_name(), volume.azure_file().secret_name(),
          volume.csi().node_publish_secret_ref().name(), volume.cephfs().secret_ref().name(),
          volume.cinder().secret_ref().name(), volume.flex_volume().secret_ref().name(),
          volume.iscsi().secret_ref().name(), volume.rbd().secret_ref().name(),
          volume.scale_io().secret_ref().name(), volume.storageos().secret_ref().name()}) {
      add(Kind::secret, secret);
    }
    add(Kind::claim, volume.persistent_volume_claim().claim_name());
    if (volume.ephemeral()) add(Kind::claim, std::string(pod).append("-").append(volume.name()));
  }

  std::vector<Reference> take() {
    std::ranges::sort(found_);
    found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    return std::move(found_);
  }

 private:
  std::string_view ns_;
  std::vector<Reference> found_;
};

}  // namespace

std::vector<Reference> references_of(const core::v1::Pod& pod) {
  using Kind = Reference::Kind;
  if (pod.annotation("kubernetes.io/config.mirror")) return {};
  const auto spec = pod.spec();
  ReferenceList list(pod.ns());
  list.add_environments(spec.containers());
  list.add_environments(spec.init_containers());
  list.add_environments(spec.ephemeral_containers());
  for (const auto volume : spec.volumes()) list.add_volume(volume, pod.name());
  for (const auto secret : spec.image_pull_secrets()) list.add(Kind::secret, secret.name());
  list.add(Kind::service_account, spec.service_account_name());
  for (const auto claim : spec.resource_claims()) {
    list.add(Kind::resource_claim, claim.resource_claim_name());
  }
  // Claims that are made for the pod get their names in its status.
  for (const auto claim : pod.status().resource_claim_statuses()) {
    list.add(Kind::resource_claim, claim.resource_claim_name());
  }
  list.add(Kind::resource_claim,
           pod.status().extended_resource_claim_status().resource_claim_name());
  return list.take();
}

std::vector<Reference> references_of(const core::v1::PersistentVolume& volume) {
  constexpr auto secret = Reference::Kind::secret;
  const auto spec = volume.spec();
  ReferenceList list(spec.claim_ref().ns());
  for (const core::v1::SecretReference& named :
       {spec.csi().node_publish_secret_ref(), spec.csi().node_stage_secret_ref(),
        spec.csi().node_expand_secret_ref(), spec.cephfs().secret_ref(), spec.cinder().secret_ref(),
        spec.flex_volume().secret_ref(), spec.iscsi().secret_ref(), spec.rbd().secret_ref(),
        spec.scale_io().secret_ref()}) {
    list.add(secret, named.name(), named.ns());
  }
  list.add(secret, spec.azure_file().secret_name(), spec.azure_file().secret_namespace());
  list.add(secret, spec.storageos().secret_ref().name(), spec.storageos().secret_ref().ns());
  return list.take();
}

}  // namespace keelson
