#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/key.h>

#include "plan/observation.h"

namespace keelson::etcd {

/// The metrics of each cluster, which go when it does. Thread-safe.
class ClusterGauges {
 public:
  /// `seen` is empty if the members couldn't be asked.
  void set(const Key& cluster, const Json& status, const plan::Observation& seen,
           std::optional<Time> certificate_expiry);
  void forget(const Key& cluster);

  /// In Prometheus's text format.
  void append_to(std::string& text) const;

 private:
  struct Sample {
    std::size_t family = 0;
    std::string line;
  };

  mutable std::mutex mutex_;
  std::map<Key, std::vector<Sample>> samples_;
};

}  // namespace keelson::etcd
