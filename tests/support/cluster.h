#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

#include "support/eventually.h"
#include "support/must.h"

/// One real cluster for each test program. Whatever goes wrong here throws, which fails the test
/// with the reason.
namespace keelson::test {

/// Chooses what this program's cluster runs, in place of a bare API server. At namespace scope:
///
///     const bool configured = test::use_cluster(sandbox::ClusterOptions::complete());
bool use_cluster(sandbox::ClusterOptions options);

/// Starts on first use, and stops after the last test.
[[nodiscard]] sandbox::Cluster& cluster();

/// The same client at each call for the same user. Like the rest here, for the test's own thread.
[[nodiscard]] Client client(std::string_view user = sandbox::users::admin);

/// Creates a namespace in which pods can be made at once, and returns its name.
[[nodiscard]] std::string fresh_namespace();

/// Runs kubectl as the administrator.
Output kubectl(std::vector<std::string> arguments, std::string input = {});

/// The path of one of the project's programs. The test must depend on its target.
[[nodiscard]] std::string built_program(std::string_view name);

/// One of the project's programs, pointed at the cluster, for `run_process` or `Process::start`.
[[nodiscard]] Command program(std::string_view name, std::vector<std::string> arguments = {},
                              std::string_view user = sandbox::users::keelson);

/// Gives each test a namespace of its own.
class ClusterTest : public testing::Test {
 protected:
  [[nodiscard]] const std::string& ns() const { return ns_; }

  /// Runs kubectl in `ns()` and returns what it printed. Throws unless it succeeds.
  std::string kubectl(std::vector<std::string> arguments, std::string input = {}) const;

 private:
  std::string ns_ = fresh_namespace();
};

}  // namespace keelson::test
