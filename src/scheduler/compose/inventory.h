#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compose/engine.h"
#include "compose/records.h"

namespace keelson::scheduler::compose {

/// Which pod a container belongs to.
struct Identity {
  std::string project;
  Kind kind = Kind::deployment;  ///< Of the workload, or `Kind::pod` for a pod by itself.
  std::string owner;             ///< The workload's name, or that pod's.
  int number = 1;

  [[nodiscard]] std::string pod_name() const {
    return kind == Kind::pod ? owner : owner + "-" + std::to_string(number);
  }
  friend auto operator<=>(const Identity&, const Identity&) = default;
};

/// The containers of one pod, as a list gives them. There is at least one.
struct PodGroup {
  Identity identity;
  bool foreign = false;  ///< Compose made it.
  std::vector<Json> containers;

  /// The one that has the workload's name as its Compose service, unless it has been removed.
  [[nodiscard]] const Json& first() const { return containers.front(); }
  /// Whether it is, or descends from, what Compose made.
  [[nodiscard]] bool of_compose() const;
  /// By its name in the pod, or null.
  [[nodiscard]] const Json* find(const std::string& name) const;
};

/// What an engine holds, from three requests.
struct Inventory {
  std::map<Identity, PodGroup> pods;
  std::map<Key, Identity> pod_names;
  std::vector<Json> networks;
  Records records;

  /// The project's default network, or null.
  [[nodiscard]] const Json* network_of(const std::string& project) const;
  /// With `default`, which always exists.
  [[nodiscard]] std::set<std::string> projects() const;
  /// By number.
  [[nodiscard]] std::vector<const PodGroup*> pods_of(Kind kind, const Key& owner) const;
  [[nodiscard]] const PodGroup* find_pod(const Key& key) const;
};

/// Of one project, or of all. With a `kind`, only what it takes to list that.
[[nodiscard]] Result<Inventory> take_inventory(Engine& engine, const std::string& project,
                                               std::optional<Kind> kind, const Call& call);

/// Fails if a later Keelson has labelled this container or volume.
[[nodiscard]] Result<> check_format(const Json& thing);

}  // namespace keelson::scheduler::compose
