#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include <keelson/sandbox/fixture.h>
#include <keelson/sandbox/programs.h>

namespace keelson::sandbox {
namespace {

struct SharedCluster {
  std::mutex mutex;
  ClusterOptions options;
  std::optional<Result<Cluster>> started;  ///< A failure is kept too: it may be slow.
  std::atomic<int> namespaces = 0;
};

SharedCluster& shared_cluster() {
  static auto* const shared = new SharedCluster;
  return *shared;
}

Client client_in(const std::string& ns) {
  const std::string kubeconfig = Fixture::cluster().kubeconfig();
  return Client::create(Config::from_files({kubeconfig}, {.ns = ns}).value()).value();
}

Json object_named(std::string_view name) {
  return Json::object({{"metadata", Json::object({{"name", name}})}});
}

}  // namespace

bool Fixture::configure(ClusterOptions options) {
  SharedCluster& shared = shared_cluster();
  const std::lock_guard lock(shared.mutex);
  if (shared.started) throw std::logic_error("call Fixture::configure before the first fixture");
  shared.options = std::move(options);
  return true;
}

Cluster& Fixture::cluster() {
  SharedCluster& shared = shared_cluster();
  const std::lock_guard lock(shared.mutex);
  if (!shared.started) {
    shared.started = Cluster::start(shared.options);
    // Only now, so that it runs before the exit handlers of what the cluster uses, such as OpenSSL.
    std::atexit(stop_cluster);
  }
  return shared.started->value();
}

void Fixture::stop_cluster() {
  SharedCluster& shared = shared_cluster();
  const std::lock_guard lock(shared.mutex);
  shared.started.reset();
}

Fixture::Fixture()
    : ns_("fixture-" + std::to_string(++shared_cluster().namespaces)), client_(client_in(ns_)) {
  client_.api({"", "v1", "Namespace", "namespaces", false}).create(object_named(ns_)).value();
  // A controller manager would make it too, but perhaps after the test's first pod.
  auto account = client_.api({"", "v1", "ServiceAccount", "serviceaccounts"}, ns_)
                     .create(object_named("default"));
  if (!failed_with(account, Code::already_exists)) account.value();
}

std::string Fixture::kubectl(std::vector<std::string> arguments, std::string input) const {
  static const std::string path = find_cluster_program("kubectl").value();
  arguments.insert(arguments.begin(), "--namespace=" + ns_);
  const Command command{path,
                        std::move(arguments),
                        {{"KUBECONFIG", cluster().kubeconfig()},
                         {"KUBECACHEDIR", cluster().directory() + "/kubectl-cache"},
                         {"KUBERC", "off"}}};
  Output output =
      run_process(command, {.input = std::move(input), .timeout = std::chrono::minutes(2)}).value();
  if (!output.status.ok()) throw std::runtime_error("kubectl failed: " + output.err);
  return std::move(output.out);
}

Process Fixture::start(Command command, const std::string& log) {
  command.environment.try_emplace("KUBECONFIG", cluster().kubeconfig(users::keelson));
  return Process::start(command, log).value();
}

bool Fixture::eventually(const std::function<bool()>& condition,
                         std::chrono::milliseconds timeout) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (auto pause = 2ms; !condition(); pause = std::min(pause * 2, 100ms)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace keelson::sandbox
