#include "etcd_ledger.h"

#include <algorithm>

namespace keelson::badday {

void EtcdLedger::changed(const MemberPod& pod) {
  if (!pod.deleted) {
    if (pod.voting && pod.ready) voters_[pod.ordinal] = pod.uid;
    return;
  }
  if (!deleted_.insert(pod.uid).second || !voters_.contains(pod.ordinal)) return;
  if (pod.ordinal >= size_) {
    voters_.erase(pod.ordinal);
  } else {
    voters_[pod.ordinal].clear();
  }
  const auto up =
      std::ranges::count_if(voters_, [](const auto& each) { return !each.second.empty(); });
  if (up * 2 > std::ssize(voters_)) return;
  breaches_.push_back("deleting the pod of member " + std::to_string(pod.ordinal) +
                      " took the quorum away: " + std::to_string(up) + " of " +
                      std::to_string(voters_.size()) + " voters were left");
}

void EtcdLedger::claim_deleted(int ordinal) {
  if (ordinal >= size_ || !voters_.contains(ordinal)) return;
  breaches_.push_back("the sound volume of member " + std::to_string(ordinal) + " was deleted");
}

void EtcdLedger::answered_as(std::uint64_t cluster_id) {
  if (!cluster_ids_.insert(cluster_id).second || cluster_ids_.size() == 1) return;
  breaches_.push_back("the cluster ID changed to " + std::to_string(cluster_id));
}

}  // namespace keelson::badday
