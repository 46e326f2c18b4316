#pragma once

#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

#include "link/messages.h"

/// Each hub keeps one ConfigMap with the state of its links, so that `keelson edge status` needs
/// only the API server. Nothing else reads them.
namespace keelson::edge {

struct LinkState {
  bool connected = false;
  Time since;
  std::optional<Time> last_sync;  ///< When it last committed a delivery.
  Backlog backlog;
  std::string hub;  ///< Not stored: the report's.

  friend bool operator==(const LinkState&, const LinkState&) = default;
};

using LinkStates = std::map<std::string, LinkState>;

struct LinkReport {
  /// A hub writes at least this often, and one that has missed two turns is taken for dead.
  static constexpr Duration refresh = std::chrono::minutes(1);

  std::string hub;
  Time written;
  LinkStates links;

  [[nodiscard]] static Result<LinkReport> read(const Object& config_map);
  [[nodiscard]] Result<Json> config_map(const std::string& name) const;
};

/// For each node, the latest that any hub knows.
[[nodiscard]] LinkStates merge_reports(std::span<const LinkReport> reports, Time now);

/// Leaves out those that can't be read.
[[nodiscard]] Result<std::vector<LinkReport>> list_reports(const Client& client,
                                                           const std::string& ns);

/// Deletes those of hubs that have been gone for an hour.
[[nodiscard]] Result<> sweep_reports(const Client& client, const std::string& ns, Time now,
                                     const std::stop_token& stop);

}  // namespace keelson::edge
