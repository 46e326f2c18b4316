#include "ages.h"

#include <map>

namespace keelson::etcd::backup {

std::string backup_metrics(const std::vector<ClusterName>& clusters,
                           const std::vector<BackupFacts>& all, Time now) {
  std::map<std::string_view, const BackupFacts*> good;  // By the cluster's UID.
  std::map<Key, const BackupFacts*> finished;           // By name: a failure may have no UID.
  for (const BackupFacts& backup : all) {
    if (backup.deleting || (!backup.succeeded && !backup.failed)) continue;
    const BackupFacts*& last = finished[{backup.key.ns, backup.cluster}];
    if (last == nullptr || last->created < backup.created) last = &backup;
    if (!backup.succeeded) continue;
    const BackupFacts*& best = good[backup.cluster_uid];
    if (best == nullptr || best->taken < backup.taken) best = &backup;
  }

  struct Family {
    std::string name;
    const char* help;
    std::string samples;

    void add(const Key& cluster, std::int64_t value) {
      samples += name + "{cluster=\"" + cluster.name + "\",namespace=\"" + cluster.ns + "\"} " +
                 std::to_string(value) + '\n';
    }
    [[nodiscard]] std::string text() const {
      return "# HELP " + name + ' ' + help + "\n# TYPE " + name + " gauge\n" + samples;
    }
  };
  Family age{"keelson_etcd_backup_age_seconds", "Since the newest verified backup was taken."};
  Family when{"keelson_etcd_backup_timestamp_seconds", "When it was taken, or 0 without one."};
  Family size{"keelson_etcd_backup_size_bytes", "The size of its snapshot."};
  Family failing{"keelson_etcd_backup_failing", "1 if the last backup to finish failed."};
  const auto seconds = [](Duration span) { return span / std::chrono::seconds(1); };
  for (const ClusterName& cluster : clusters) {
    const BackupFacts* best = good[cluster.uid];
    const BackupFacts* last = finished[cluster.key];
    when.add(cluster.key, best == nullptr ? 0 : seconds(best->taken.time_since_epoch()));
    failing.add(cluster.key, last != nullptr && last->failed ? 1 : 0);
    if (best == nullptr) continue;
    age.add(cluster.key, seconds(now - best->taken));
    size.add(cluster.key, best->size);
  }
  return age.text() + when.text() + size.text() + failing.text();
}

}  // namespace keelson::etcd::backup
