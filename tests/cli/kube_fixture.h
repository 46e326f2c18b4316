#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "support/cluster.h"

namespace keelson::test {

/// Runs the `keelson` program on the real API server, in the test's namespace.
class KubeCommands : public ClusterTest {
 protected:
  using Words = std::vector<std::string>;

  KubeCommands() { std::filesystem::create_directories(folder); }

  [[nodiscard]] Command command(Words words) const {
    words.insert(words.begin(), "--namespace=" + ns());
    return program("keelson", std::move(words), user);
  }
  [[nodiscard]] Output run(Words words, std::string input = {}) const {
    return must(run_process(command(std::move(words)), {.input = std::move(input)}));
  }
  /// The output of a command that must succeed.
  std::string keelson(Words words, std::string input = {}) const {
    const Output output = run(std::move(words), std::move(input));
    EXPECT_TRUE(output.status.ok()) << output.status.text() << ": " << output.err;
    return output.out;
  }
  /// The messages of a command that must end with `status`, and print no data.
  [[nodiscard]] std::string refusal(int status, Words words, std::string input = {}) const {
    const Output output = run(std::move(words), std::move(input));
    EXPECT_EQ(output.status.code, status) << output.err;
    EXPECT_EQ(output.out, "");
    return output.err;
  }

  /// For a command that goes on. `shows` waits for its output.
  [[nodiscard]] Process start(Words words) const {
    must(write_file(folder + "/out", ""));
    return must(Process::start(command(std::move(words)), folder + "/out"));
  }
  [[nodiscard]] std::string shown() const { return must(read_file(folder + "/out")); }
  [[nodiscard]] testing::AssertionResult shows(const std::string& pattern) const {
    return eventually([&] { return testing::Value(shown(), testing::ContainsRegex(pattern)); })
           << shown();
  }

  /// Goes on as a user who may do only this, in the namespace.
  void become_one_who_may(const std::string& verbs, const std::string& resources) {
    user = "user-" + ns();
    must(cluster().add_user(user));
    kubectl({"create", "role", "some", "--verb=" + verbs, "--resource=" + resources});
    kubectl({"create", "rolebinding", "some", "--role=some", "--user=" + user});
    const Words ask{
        "auth",        "can-i", verbs.substr(0, verbs.find(',')), resources, "--namespace=" + ns(),
        "--as=" + user};
    ASSERT_TRUE(eventually([&] { return test::kubectl(ask).status.ok(); }));
  }

  static std::string config_map(const std::string& name, const std::string& value = "1") {
    return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name +
           ", labels: {app: " + name + "}}\ndata: {key: \"" + value + "\"}\n";
  }

  /// Of the kind Gadget, in a group that is the test's own.
  [[nodiscard]] std::string crd(const std::string& fields = "size: {type: integer}") const {
    return "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n"
           "metadata: {name: gadgets." +
           group + "}\nspec:\n  group: " + group + R"(
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {)" +
           fields + "}}}}}\n";
  }
  [[nodiscard]] std::string gadget(const std::string& name, const std::string& spec) const {
    return "---\napiVersion: " + group + "/v1\nkind: Gadget\nmetadata: {name: " + name +
           "}\nspec: {" + spec + "}\n";
  }

  std::string user{sandbox::users::admin};
  std::string group = ns() + ".example.com";
  std::string folder = cluster().directory() + "/" + ns();
};

}  // namespace keelson::test
