#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>

#include "scheduler/backends/backends.h"
#include "support/cluster.h"
#include "support/root.h"

namespace keelson::test {

/// Runs the `keelson` program with a real cluster, Nomad agent and Docker engine in its
/// environment, in a namespace of the test's own.
class Everywhere : public RootTest {
 protected:
  using Words = std::vector<std::string>;

  void SetUp() override {
    RootTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    base_ = program("keelson", {"--namespace=" + ns}, sandbox::users::admin);
    base_.environment.merge(backends().environment());
    base_.inherit_environment = false;
    for (const char* backend : {"k8s", "nomad", "docker_compose"}) {
      keelson({"create", "namespace", ns, "--backend", backend});
    }
    // So that the example runs as it is.
    backends().docker({"tag", busybox_image, "busybox:1.37"});
  }

  [[nodiscard]] Command command(const Words& words) const {
    Command made = base_;
    made.arguments.insert(made.arguments.end(), words.begin(), words.end());
    return made;
  }
  [[nodiscard]] Output run(const Words& words, std::string input = {}) const {
    return must(run_process(command(words),
                            {.input = std::move(input), .timeout = std::chrono::minutes(3)}));
  }
  /// The output of a command that must succeed.
  std::string keelson(const Words& words, std::string input = {}) const {
    const Output output = run(words, std::move(input));
    EXPECT_TRUE(output.status.ok()) << testing::PrintToString(words) << ": " << output.err;
    return output.out;
  }
  /// The messages of one that must fail.
  [[nodiscard]] std::string refusal(const Words& words, std::string input = {}) const {
    const Output output = run(words, std::move(input));
    EXPECT_EQ(output.status.code, 1) << testing::PrintToString(words) << ": " << output.err;
    return output.err;
  }

  /// Side by side, each with its `--backend=NAME`.
  static void on_each(const Words& names, const std::function<void(const std::string&)>& scenario) {
    std::vector<std::future<void>> runs;
    for (const std::string& name : names) {
      runs.push_back(std::async(std::launch::async, [&] {
        SCOPED_TRACE(name);
        scenario("--backend=" + name);
      }));
    }
    for (std::future<void>& each : runs) each.get();
  }

  const std::string ns = "n" + random_suffix(6);
  const std::string example = "examples/portable.yaml";

 private:
  Command base_;
};

}  // namespace keelson::test
