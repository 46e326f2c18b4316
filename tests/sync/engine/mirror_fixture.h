#pragma once

#include <map>
#include <optional>

#include <keelson/sync/query.h>

#include "support/cluster.h"

namespace keelson::test {

[[nodiscard]] const Resource& config_maps();
/// An environment variable's number, for longer runs.
[[nodiscard]] int setting(const char* name, int fallback);

/// Runs `keelson sync` on the test's namespace, into `url`, and reads what it wrote.
class MirrorTest : public ClusterTest {
 protected:
  using Words = std::vector<std::string>;
  using Contents = std::map<std::string, Json>;

  MirrorTest();
  ~MirrorTest() override;

  /// `keelson sync WORDS --to URL`
  [[nodiscard]] Command command(Words words) const;
  [[nodiscard]] Output run(Words words) const;
  /// Mirrors the namespace as the cluster `a`. Its log is shown if the test fails.
  [[nodiscard]] Process start(Words words = {"--resources=configmaps"}) const;

  Object put(const std::string& name, const std::string& value = "1") const;
  void erase(const std::string& name) const;

  // While the store can't be read, these give nothing.

  [[nodiscard]] Contents mirrored(const std::string& kind = "configmaps") const;
  [[nodiscard]] std::optional<sync::ClusterStatus> cluster_status() const;
  [[nodiscard]] std::string state_of(const std::string& kind = "configmaps") const;

  [[nodiscard]] Contents live(const Resource& resource = config_maps()) const;
  [[nodiscard]] testing::AssertionResult comes_to_watch(
      const std::string& kind = "configmaps") const;
  [[nodiscard]] testing::AssertionResult comes_to_equal() const;
  [[nodiscard]] std::vector<sync::Revision> history() const;
  [[nodiscard]] std::vector<sync::Gap> gaps() const;
  [[nodiscard]] std::string log() const;

  std::string folder;
  std::string url;
};

}  // namespace keelson::test
