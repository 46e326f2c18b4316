#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/cache/informer.h>

#include "hub/kinds.h"

namespace keelson::edge::hub {

/// A hub that can't follow one of these is of no use to a node.
inline constexpr std::array vital_kinds{Kind::pod, Kind::config_map, Kind::secret};

/// Which part of the cluster a hub serves.
struct Scope {
  std::vector<std::string> namespaces;  ///< Empty: all.
  bool cluster_network = true;          ///< Whether nodes may ask to serve kube-proxy and DNS.

  [[nodiscard]] bool covers(std::string_view ns) const;
};

/// One cache for each kind that a hub delivers, or for each kind and chosen namespace. Objects are
/// kept as the server's JSON, so that a field that is newer than this build still reaches the
/// kubelet. Thread-safe once it has started. Until it is synced, only nodes may be read.
class Watches {
 public:
  struct Feed {
    std::function<void(Kind, const Object&)> put;
    std::function<void(Kind, const Object&)> remove;
  };

  struct Source {
    std::string field_selector;
    std::unique_ptr<Informer> cache;
  };
  /// By namespace. An empty one stands for all.
  using Sources = std::map<std::string, Source, std::less<>>;

  explicit Watches(Scope scope) : scope_(std::move(scope)) {}

  // Call each of these once.

  void start(const Client& client, const Feed& feed);
  /// Returns once the feed has had all that exists.
  [[nodiscard]] Result<> wait_synced(const std::stop_token& stop);
  void stop_feeding() { subscriptions_.clear(); }

  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] Object get(const Id& id) const;
  /// Why pods, config maps or secrets may be out of date.
  [[nodiscard]] std::optional<Error> trouble() const;
  [[nodiscard]] const Sources& sources(Kind kind) const {
    return sources_[static_cast<std::size_t>(kind)];
  }
  /// Returns once the feed has had all that the caches hold now.
  [[nodiscard]] Result<> wait_fed(const std::stop_token& stop) const;

 private:
  [[nodiscard]] std::vector<std::string> namespaces_for(Kind kind) const;
  [[nodiscard]] bool serves(Kind kind, const Object& object) const;

  Scope scope_;
  std::array<Sources, kind_count> sources_;
  std::vector<Subscription> subscriptions_;
};

}  // namespace keelson::edge::hub
