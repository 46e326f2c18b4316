#pragma once

#include <set>
#include <string>

#include "agent/holdings.h"
#include "agent/upstream.h"

namespace keelson::edge::agent {

/// Service-account tokens. Each comes from the API server while that can be reached. The last one
/// for each pod and purpose is kept, and served when it can't, even if it has expired: without an
/// answer the kubelet wouldn't start the pod at all.
class Tokens {
 public:
  static constexpr std::size_t max_for_a_pod = 64;
  /// How long the kubelet waits on a silent link before it gets the kept token.
  static constexpr Duration patience = std::chrono::seconds(3);

  Tokens(Store& store, const Holdings& holdings, Upstream& upstream, const Clock& clock)
      : store_(store), holdings_(holdings), upstream_(upstream), clock_(clock) {}

  [[nodiscard]] Result<> load();
  /// Answers a TokenRequest.
  [[nodiscard]] Result<> request(const Exchange& exchange);
  /// Deletes those of pods that have gone.
  [[nodiscard]] Result<> sweep();
  void tick();

 private:
  /// A request for which there is a kept token.
  struct Impatient {
    std::string key;
    std::shared_ptr<std::shared_ptr<net::Reply>> waiting;  ///< Null inside once it is answered.
    Instant until;
  };

  void serve_kept(const std::string& key, std::shared_ptr<net::Reply>& waiting);
  [[nodiscard]] bool pod_is_held(std::string_view key) const;
  Result<> keep(const std::string& key, const std::string& answer);

  Store& store_;
  const Holdings& holdings_;
  Upstream& upstream_;
  const Clock& clock_;
  std::vector<Impatient> impatient_;
  std::set<std::string> keys_;  ///< `token/NAMESPACE/POD/UID/HASH OF THE REQUEST`
};

}  // namespace keelson::edge::agent
