#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "job.h"

namespace keelson::badday {

struct MemberPod {
  int ordinal = 0;
  std::string uid;
  bool voting = false;
  bool ready = false;
  bool deleted = false;  ///< Or being deleted.
};

/// Judges what the operator does to one etcd cluster, whose disks never fail. A voter is down from
/// when its pod is deleted until the next is ready. So a probe that fails on a busy machine is not
/// held against the operator.
class EtcdLedger {
 public:
  // Tell it each change in order.

  void resized(int size) { size_ = size; }
  void changed(const MemberPod& pod);
  void claim_deleted(int ordinal);

  /// Whatever a member answers, at any time.
  void answered_as(std::uint64_t cluster_id);

  [[nodiscard]] const Lines& breaches() const { return breaches_; }
  [[nodiscard]] std::size_t pods_deleted() const { return deleted_.size(); }

 private:
  int size_ = 0;
  std::map<int, std::string> voters_;  // With the pod's UID, or none while it is down.
  std::set<std::string> deleted_;
  std::set<std::uint64_t> cluster_ids_;
  Lines breaches_;
};

}  // namespace keelson::badday
