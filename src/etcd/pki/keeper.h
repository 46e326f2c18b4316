#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>

#include "objects/blueprint.h"
#include "rpc/client.h"

/// A cluster's certificates and credentials. Secrets are read by name and never cached, so the
/// operator holds no others.
namespace keelson::etcd::pki {

/// Something that was done, for an event.
struct Notice {
  std::string reason;
  std::string message;
};

struct State {
  /// Goes into `PodPlan::trust`. etcd reads its authorities only when it starts, so each stage of
  /// a rotation changes this, and the next waits until every pod has it.
  std::string trust;
  rpc::Access access;
  std::optional<Time> expiry;  ///< The soonest, of the leaves and their authorities.
  std::optional<Time> due;     ///< When `keep` next has something to do by the clock.
  std::vector<Notice> notices;
  /// What only a person can mend, such as an external certificate near its end. Empty if nothing.
  std::string warning;
};

/// Issues, renews and rotates what is due, and has the kubelets of `pods`, which are all the member
/// pods, fetch renewed leaves at once. It writes nothing otherwise, and survives a crash after any
/// write. A missing or unusable Secret of the user's is `Code::invalid`, and the message says
/// which.
[[nodiscard]] Result<State> keep(const Client& client, const objects::Blueprint& blueprint,
                                 const std::vector<Json>& pods, Time now,
                                 const std::stop_token& stop = {});

/// The same without writing, for a paused cluster and for commands.
[[nodiscard]] Result<State> read(const Client& client, const objects::Blueprint& blueprint,
                                 Time now, const std::stop_token& stop = {});

}  // namespace keelson::etcd::pki
