#pragma once

#include <functional>
#include <string>
#include <vector>

#include "samples.h"
#include "support/eventually.h"
#include "support/root.h"

namespace keelson::scheduler {

using test::eventually;

/// A fresh namespace on a real backend, which is the scheduler's default. What runs in it is
/// deleted at the end.
class Site {
 public:
  explicit Site(const std::string& name);
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  [[nodiscard]] std::string log_of(const std::string& pod, const LogOptions& options = {}) const;
  /// Waits until the log of the first pod that `labels` select is `expected`.
  [[nodiscard]] testing::AssertionResult comes_to_log(const std::string& labels,
                                                      const std::string& expected,
                                                      const LogOptions& options = {}) const;
  /// Those that aren't being deleted.
  [[nodiscard]] std::vector<Pod> pods_of(const std::string& app) const;
  /// Throws unless it becomes ready.
  Workload await(const std::string& name, Kind kind = Kind::deployment) const;
  /// Creates a pod, and waits until its log holds `words`.
  std::string run(const Pod& pod, const std::string& words) const;

  std::string backend;
  Settings settings;
  Scheduler scheduler;
};

using Scenario = std::function<void(const Site&)>;

/// Runs the scenario against each real backend, side by side.
void on_each_backend(const Scenario& scenario);

class Conformance : public test::RootTest {};

}  // namespace keelson::scheduler
