#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

namespace keelson::sandbox {

/// A fresh namespace in a real cluster, for one test, in any test framework:
///
///     struct Greeter : testing::Test, keelson::sandbox::Fixture {};
///
/// All fixtures of a program share one cluster, which starts with the first and ends with the
/// program. What goes wrong here throws a `std::exception` with the reason, which fails the test.
/// Fixtures may be made and used on any thread.
class Fixture {
 public:
  /// Chooses what the cluster runs, in place of a bare API server. It returns true, so that it can
  /// run before the first fixture, at namespace scope:
  ///
  ///     const bool configured = Fixture::configure(ClusterOptions::complete());
  static bool configure(ClusterOptions options);

  [[nodiscard]] static Cluster& cluster();

  /// Stops the cluster now. No fixture may be in use, and the next one starts a new cluster.
  static void stop_cluster();

  Fixture();

  /// Pods can be made in it at once. It stays until the cluster ends.
  [[nodiscard]] const std::string& ns() const { return ns_; }

  /// An administrator's client, of this fixture alone. Its `config().ns` is `ns()`.
  [[nodiscard]] const Client& client() const { return client_; }

  /// Runs kubectl in `ns()` as the administrator, and returns what it printed.
  std::string kubectl(std::vector<std::string> arguments, std::string input = {}) const;

  /// Starts a program of yours with `KUBECONFIG` set, as `users::keelson`, so that the audit log
  /// tells its writes from the test's. Its output goes to the file `log`, if there is one.
  [[nodiscard]] static Process start(Command command, const std::string& log = {});

  /// Polls `condition`, and returns whether it came to hold. The timeout only ends a failed test.
  [[nodiscard]] static bool eventually(const std::function<bool()>& condition,
                                       std::chrono::milliseconds timeout = std::chrono::minutes(1));

 private:
  std::string ns_;
  Client client_;
};

}  // namespace keelson::sandbox
