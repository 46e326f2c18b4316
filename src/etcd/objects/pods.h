#pragma once

#include <string>
#include <string_view>

#include <keelson/core/time.h>

#include "objects/blueprint.h"

/// A member's pod, which needs no shell.
///
/// What etcd does with an empty volume is in the pod's annotations, which the kubelet reads again
/// at each start of the container. So a patch takes back the permission to found or to join a
/// cluster without a restart, and a wiped member can't use it a second time.
namespace keelson::etcd::objects {

enum class Start {
  resume,  ///< Runs on its data. Without any it exits, and `found_no_data` says so.
  found,   ///< Without data, founds a cluster of one.
  join,    ///< Without data, joins as the member that was added with its peer URL.

};

struct PodPlan {
  int ordinal = 0;
  Start start = Start::resume;
  std::string initial_cluster;  ///< For `join`: `name=peer URL,...` of all members, itself too.
  std::string token;            ///< For `found`. Empty: the cluster's UID.
  /// As etcd lists it, if that isn't `Blueprint::peer_url`. Its scheme is the one to listen with.
  /// A member that still listens on `http` can call those that have moved to `https`.
  std::string peer_url;
  std::string data_dir;  ///< On the volume. Empty: `data_path`.
  bool voting = false;
  std::string trust;  ///< `pki::State::trust`
};

[[nodiscard]] Json pod(const Blueprint& blueprint, const PodPlan& plan);

/// Differs from a pod's `revision_of` if that must be restarted to be `pod(blueprint, plan)`. Of
/// the plan, only `trust` and the scheme of `peer_url` count.
[[nodiscard]] std::string revision(const Blueprint& blueprint, const PodPlan& plan);

/// A merge patch that turns any of our pods into one of `Start::resume`.
[[nodiscard]] Json seal_patch(const Blueprint& blueprint, int ordinal);
[[nodiscard]] Json voting_patch(bool voting);

// These read a pod, which may be one that kstone made.

/// Empty for kstone's.
[[nodiscard]] std::string revision_of(const Json& pod);
[[nodiscard]] std::string trust_of(const Json& pod);
/// `resume` for kstone's, which can't be sealed.
[[nodiscard]] Start start_of(const Json& pod);
/// `https://ADDRESS:PORT` as that very pod serves clients. Empty while it has no address.
[[nodiscard]] std::string endpoint_of(const Json& pod);
/// The same for `/metrics` and `/health`, in plain HTTP. Empty for kstone's.
[[nodiscard]] std::string metrics_url_of(const Json& pod);
/// Its probe shows only that etcd runs.
[[nodiscard]] bool is_ready_without_quorum(const Json& pod);
/// The size in bytes at which its etcd raises NOSPACE. 0 for kstone's.
[[nodiscard]] std::int64_t quota_of(const Json& pod);
/// The pod is sealed, and etcd's latest run ended because its volume holds no member.
[[nodiscard]] bool found_no_data(const Json& pod);
/// Its last run ended that way, and the kubelet has only just started another.
[[nodiscard]] bool looks_for_data_again(const Json& pod, Time now);

}  // namespace keelson::etcd::objects
