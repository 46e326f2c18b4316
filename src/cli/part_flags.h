#pragma once

#include <string>
#include <vector>

#include <keelson/core/key.h>
#include <keelson/core/selector.h>

#include "command.h"

namespace keelson::cli {

/// Which objects some controllers manage, and the lease that they elect their leader by.
struct PartFlags {
  std::vector<std::string> namespaces;
  std::string selector;
  std::string lease;

  Flag namespaces_flag() { return {"--namespaces", "Only these, and that of -n", &namespaces}; }
  Flag selector_flag() {
    return {"-l,--selector", "Only the objects with these labels, and what belongs to them",
            &selector};
  }
  Flag lease_flag() {
    return {
        "--lease",
        "[NAMESPACE/]NAME of the leader's Lease; by default keelson, with a hash for a selector "
        "or several namespaces, in the first namespace or else in kube-system",
        &lease};
  }
};

struct ChosenPart {
  std::vector<std::string> namespaces;  ///< Sorted. None: all.
  Selector selector;
  Key lease;
};

/// Fails with a `usage_error`. A kubeconfig's namespace doesn't count, since processes that manage
/// the same objects must agree on the lease.
[[nodiscard]] Result<ChosenPart> choose_part(const Context& context, const PartFlags& flags);

}  // namespace keelson::cli
