#pragma once

#include <map>
#include <string>
#include <thread>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/runtime/work_queue.h>

#include "hub/courier.h"
#include "hub/watches.h"

namespace keelson::edge::hub {

/// A node may come from a replica that knew more than this one does, and taking it back in time
/// would kill a running pod, revive a deleted one or bring back an old secret. So before a node
/// gets its difference, this asks the API server about it, until the catalog says the same.
class Examiner {
 public:
  Examiner(const Client& client, const Watches& watches, Courier& courier, Clock& clock);

  /// For a node that `Courier::attach` has left waiting. Thread-safe.
  void examine(const std::string& node) { queue_.add({{}, node}); }

 private:
  [[nodiscard]] Result<> confirm(const std::string& node, const std::stop_token& stop) const;

  [[nodiscard]] Result<std::map<Key, std::string>> pods_of(const std::string& node,
                                                           const std::stop_token& stop) const;
  [[nodiscard]] Result<Digest> truth_about(const std::string& node, const Id& id,
                                           const std::stop_token& stop) const;

  Client client_;
  const Watches& watches_;
  Courier& courier_;
  WorkQueue queue_;
  std::vector<std::jthread> workers_;
};

}  // namespace keelson::edge::hub
