#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>

#include "patterns.h"

namespace keelson::bench {

inline constexpr int standard_fleet_size = 20'000;

enum class FleetKind {
  standard,  ///< pod.json in 20 namespaces, with 25 pods an app and 40 a node.
  distinct,  ///< Each pod has an app, an owner and a template of its own.
  custom,    ///< Custom resources, each around one of those templates.
};

/// The kind of the custom fleet.
inline Resource workloads() { return {"bench.keelson.dev", "v1", "Workload", "workloads"}; }

/// Makes a fleet's objects as the API server would have stored them. For each shape of object, a
/// sample is created under one field manager and given its status under another. So defaults and
/// `managedFields` are the server's own, and only names and values are filled in here.
class Fleet {
 public:
  struct Entry {
    std::string key;
    std::string value;
  };

  /// Leaves the namespaces and the CRD in the cluster, and none of the fleet's objects.
  [[nodiscard]] static Result<Fleet> prepare(const Client& client, FleetKind kind, int size,
                                             const std::stop_token& stop);

  [[nodiscard]] const Resource& resource() const { return resource_; }

  /// What etcd holds for an object after its status has changed so often. Owners and nodes don't
  /// exist, so no garbage collector may be running.
  [[nodiscard]] Result<Entry> entry(int number, int changes) const;
  /// The same for one that belongs to another app or node than the fleet's own would.
  [[nodiscard]] Result<Entry> entry(const Identity& who, int changes) const;

 private:
  FleetKind kind_ = FleetKind::standard;
  int size_ = 0;
  Resource resource_;
  std::vector<std::string> shapes_;
};

}  // namespace keelson::bench
