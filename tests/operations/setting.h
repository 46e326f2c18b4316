#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/yaml.h>

#include "support/cluster.h"

namespace keelson::operations {

using Words = std::vector<std::string>;

inline Json yaml(std::string_view text) { return test::must(parse_yaml_document(text)); }

/// As the administrator.
inline Output keelson(Words arguments) {
  return test::must(
      run_process(test::program("keelson", std::move(arguments), sandbox::users::admin)));
}

inline void install_kinds() {
  const Output output = keelson({"install"});
  if (!output.status.ok()) throw std::runtime_error(output.err);
}

inline const Resource etcd_clusters{"etcd.tkestack.io", "v1alpha1", "EtcdCluster", "etcdclusters"};

}  // namespace keelson::operations
