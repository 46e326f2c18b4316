#pragma once

#include <keelson/api/resource.h>

namespace keelson::etcd {

/// `EtcdCluster`, in `etcd.tkestack.io/v1alpha1`.
[[nodiscard]] const Resource& etcd_clusters();

}  // namespace keelson::etcd
