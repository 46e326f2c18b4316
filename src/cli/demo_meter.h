#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>

namespace keelson::cli {

/// Measures a rollout from the pods themselves, on every event, so that the demo's summary doesn't
/// take the controller's word for it.
class DemoMeter {
 public:
  struct Reading {
    double lowest_capacity = 1;
    int pods_created = 0;
  };

  /// `sizes` has the N of each RollingSet in the client's namespace. They must be complete.
  static Result<std::unique_ptr<DemoMeter>> start(const Client& client,
                                                  std::map<std::string, int> sizes,
                                                  std::stop_token stop);

  DemoMeter(const Client& client, std::map<std::string, int> sizes);

  [[nodiscard]] Reading reading() const;

 private:
  void count(const core::v1::Pod& before, const core::v1::Pod& after);

  std::map<std::string, int> sizes_;
  mutable std::mutex mutex_;
  std::map<std::string, std::map<std::string, int>> ready_;  ///< By image, then by set.
  Reading reading_;
  Cache<core::v1::Pod> pods_;
  Subscription subscription_;
};

}  // namespace keelson::cli
