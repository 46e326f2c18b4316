#include <keelson/etcd/kinds.h>

namespace keelson::etcd {

const Resource& clusters() {
  static const Resource resource{"etcd.tkestack.io", "v1alpha1", "EtcdCluster", "etcdclusters"};
  return resource;
}

const Resource& backups() {
  static const Resource resource{"keelson.dev", "v1alpha1", "EtcdBackup", "etcdbackups"};
  return resource;
}

const Resource& schedules() {
  static const Resource resource{"keelson.dev", "v1alpha1", "EtcdBackupSchedule",
                                 "etcdbackupschedules"};
  return resource;
}

const Resource& restores() {
  static const Resource resource{"keelson.dev", "v1alpha1", "EtcdRestore", "etcdrestores"};
  return resource;
}

}  // namespace keelson::etcd
