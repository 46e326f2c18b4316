#include "support/cluster.h"

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>

#include <keelson/sandbox/programs.h>

namespace keelson::test {
namespace {

class SharedCluster : public testing::Environment {
 public:
  static SharedCluster& instance() {
    // GoogleTest owns it.
    static auto* const shared =
        static_cast<SharedCluster*>(testing::AddGlobalTestEnvironment(new SharedCluster));
    return *shared;
  }

  void TearDown() override {
    clients.clear();
    started.reset();
  }

  sandbox::ClusterOptions options;
  std::map<std::string, Client, std::less<>> clients;
  std::optional<Result<sandbox::Cluster>> started;  ///< A failure is kept too: it may be slow.
};

// An environment has to be there before the tests run.
[[maybe_unused]] const SharedCluster& registered_cluster = SharedCluster::instance();

}  // namespace

bool use_cluster(sandbox::ClusterOptions options) {
  SharedCluster::instance().options = std::move(options);
  return true;
}

sandbox::Cluster& cluster() {
  SharedCluster& shared = SharedCluster::instance();
  if (!shared.started) shared.started = sandbox::Cluster::start(shared.options);
  return shared.started->value();
}

Client client(std::string_view user) {
  auto& clients = SharedCluster::instance().clients;
  if (const auto found = clients.find(user); found != clients.end()) return found->second;
  return clients.emplace(user, must(cluster().client(user))).first->second;
}

std::string fresh_namespace() {
  static int count = 0;
  std::string name = "test-" + std::to_string(++count);
  const auto named = [](std::string_view text) {
    return Json::object({{"metadata", Json::object({{"name", text}})}});
  };
  must(client().api({"", "v1", "Namespace", "namespaces", false}).create(named(name)));
  // Don't wait for the controller manager to make it. If that is quicker, this fails, which is
  // fine.
  [[maybe_unused]] const auto account =
      client().api({"", "v1", "ServiceAccount", "serviceaccounts"}, name).create(named("default"));
  return name;
}

Output kubectl(std::vector<std::string> arguments, std::string input) {
  static const std::string path = sandbox::find_cluster_program("kubectl").value();
  const Command command{path,
                        std::move(arguments),
                        {{"KUBECONFIG", cluster().kubeconfig()},
                         {"KUBECACHEDIR", cluster().directory() + "/kubectl-cache"},
                         {"KUBERC", "off"}}};
  return run_process(command, {.input = std::move(input), .timeout = std::chrono::minutes(2)})
      .value();
}

std::string built_program(std::string_view name) {
  const std::filesystem::path tests = std::filesystem::path(this_program().value()).parent_path();
  return find_program((tests / "../../bin" / name).lexically_normal().string()).value();
}

Command program(std::string_view name, std::vector<std::string> arguments, std::string_view user) {
  return {built_program(name), std::move(arguments), {{"KUBECONFIG", cluster().kubeconfig(user)}}};
}

std::string ClusterTest::kubectl(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.begin(), "--namespace=" + ns_);
  Output output = test::kubectl(std::move(arguments), std::move(input));
  if (!output.status.ok()) throw std::runtime_error("kubectl failed: " + output.err);
  return std::move(output.out);
}

}  // namespace keelson::test
