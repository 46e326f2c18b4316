#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <keelson/core/text.h>
#include <keelson/scheduler/scheduler.h>

#include "docker_home.h"
#include "scheduler/backends/backends.h"
#include "support/eventually.h"
#include "support/root.h"

namespace keelson::test {

/// A project of the test's own on the real engine.
class ComposeProject : public RootTest {
 protected:
  void SetUp() override {
    RootTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    docker_.emplace(must(scheduler::Scheduler::open(
        "docker_compose", {.server = backends().docker_host(), .ns = project})));
  }

  [[nodiscard]] const scheduler::Scheduler& docker() const { return *docker_; }
  void create_project() const { must(docker().namespaces().create({{.name = project}})); }

  /// `IMAGE` stands for the engine's image.
  [[nodiscard]] static std::string with_image(std::string yaml) {
    for (std::size_t at = 0; (at = yaml.find("IMAGE")) != std::string::npos;)
      yaml.replace(at, 5, busybox_image);
    return yaml;
  }
  [[nodiscard]] Result<std::vector<scheduler::Written>> try_apply(
      const std::string& yaml, const scheduler::Options& options = {}) const {
    return docker().apply(must(docker().parse(with_image(yaml))), options);
  }
  /// The outcomes, with spaces between.
  std::string apply(const std::string& yaml) const {
    std::string outcomes;
    for (const auto& written : must(try_apply(yaml))) {
      outcomes.append(outcomes.empty() ? "" : " ").append(to_string(written.outcome));
    }
    return outcomes;
  }
  /// `more` are fields of its spec, and `pod` those of its pods'.
  [[nodiscard]] static std::string workload(const std::string& kind, const std::string& more,
                                            const std::string& pod) {
    return "---\n{apiVersion: apps/v1, kind: " + kind + ", metadata: {name: web}, spec: {" + more +
           ", selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, "
           "spec: {terminationGracePeriodSeconds: 0, " +
           pod + "}}}}\n";
  }

  std::string compose(std::vector<std::string> words, const std::string& file = {}) const {
    words.insert(words.begin(), {"--project-name", project});
    if (!file.empty()) words.insert(words.begin(), {"--file", "-"});
    return backends().compose(std::move(words), with_image(file));
  }
  /// A field of each of the project's containers, sorted, with spaces between.
  [[nodiscard]] std::string containers(const std::string& field = "Names") const {
    const std::string text =
        backends().docker({"ps", "--all", "--format={{." + field + "}}",
                           "--filter=label=com.docker.compose.project=" + project});
    std::vector<std::string_view> lines = split(trim(text), '\n');
    std::ranges::sort(lines);
    std::string all;
    for (const std::string_view line : lines) all.append(all.empty() ? "" : " ").append(line);
    return all;
  }
  /// `container` is its name without the project's.
  std::string shell(const std::string& container, const std::string& script) const {
    return backends().docker({"exec", project + "-" + container, "sh", "-c", script});
  }
  [[nodiscard]] Json inspect(const std::string& container) const {
    return must(Json::parse(backends().docker({"inspect", project + "-" + container})))[0];
  }
  [[nodiscard]] std::string log_of(const std::string& pod,
                                   const scheduler::LogOptions& what = {}) const {
    std::string text;
    must(docker().logs({project, pod}, what, [&](std::string_view piece) {
      text += piece;
      return Result<>();
    }));
    return text;
  }

  const std::string project = "p" + random_suffix(6);

 private:
  std::optional<scheduler::Scheduler> docker_;
};

}  // namespace keelson::test
