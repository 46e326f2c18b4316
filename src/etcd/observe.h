#pragma once

#include <array>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/net/http_client.h>

#include "plan/planner.h"
#include "rpc/client.h"
#include "spec.h"

/// Looks at one cluster. Nothing here comes from a cache.
namespace keelson::etcd {

template <class T>
using ByOrdinal = std::array<T, plan::max_members>;

[[nodiscard]] const Resource& pod_resource();
[[nodiscard]] const Resource& claim_resource();

/// Null if there is none.
[[nodiscard]] Result<Json> read_object(const Client& client, const Resource& resource,
                                       const Key& key);

/// A cluster's pods and claims. Null where there is none.
struct Holdings {
  ByOrdinal<Json> pods;
  ByOrdinal<Json> claims;

  [[nodiscard]] const Json& pod(int ordinal) const {
    return pods.at(static_cast<std::size_t>(ordinal));
  }
  [[nodiscard]] const Json& claim(int ordinal) const {
    return claims.at(static_cast<std::size_t>(ordinal));
  }
  [[nodiscard]] std::vector<Json> existing_pods() const;
};

[[nodiscard]] Result<Holdings> read_holdings(const Client& client, const Spec& spec,
                                             const plan::Record& record);

struct Sighting {
  plan::Observation seen;
  ByOrdinal<std::string> complaints;  ///< Why a member gave no full answer.
};

/// Asks every member at once, so that those that hang share their timeouts.
[[nodiscard]] Result<Sighting> observe_members(const Spec& spec, const Holdings& holdings,
                                               const rpc::Client& etcd, const net::HttpClient& http,
                                               Time now, const std::stop_token& stop);

/// Sets `Pod::outdated`, which depends on the membership.
void note_outdated_pods(const Spec& spec, const Holdings& holdings, const plan::Record& record,
                        const std::string& trust, plan::Observation& seen);

/// Reads the restore annotation of an EtcdCluster. A bad one keeps a new cluster from starting.
[[nodiscard]] Result<> note_restore_request(const Json& cluster, plan::Observation& seen);

}  // namespace keelson::etcd
