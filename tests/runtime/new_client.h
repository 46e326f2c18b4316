#pragma once

#include <keelson/client/client.h>

#include "support/cluster.h"
#include "support/must.h"

namespace keelson::test {

/// Shares no connections or hooks with any other, as if it were in a process of its own.
inline Client new_client() {
  return must(Client::from_environment({.kubeconfig = cluster().kubeconfig()}));
}

}  // namespace keelson::test
