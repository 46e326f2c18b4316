#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <unordered_map>

#include "feed.h"
#include "publisher.h"

namespace keelson::rollout::publish {

/// What a registry holds of one publisher.
struct Contents {
  struct Entry {
    std::string pod;  ///< Its name.
    std::string ip;
    bool ready = false;
  };

  std::unordered_map<std::string, Entry> entries;  ///< By the pod's UID.
  std::optional<Problem> problem;                  ///< Why it can't take any more.
  std::string caveat;                              ///< What the user should know, though it works.
};

struct Listing {
  Shared<PodFacts> pod;
  bool ready = false;  ///< If not, it is warming up.
};

/// One publisher's part of a name service. Its calls come one at a time, and start with `read`.
class Registry {
 public:
  virtual ~Registry() = default;

  /// Shows the effect of every earlier `write`, whether that failed or was another process's.
  virtual Result<Contents> read(const Publisher& publisher, const std::stop_token& stop) = 0;

  /// Whether it has an address for the pod.
  virtual bool accepts(const PodFacts& pod) = 0;

  /// Lists these pods and no others. Says whether that changed anything.
  virtual Result<bool> write(const Publisher& publisher, std::span<const Listing> listings,
                             const std::stop_token& stop) = 0;
};

}  // namespace keelson::rollout::publish
