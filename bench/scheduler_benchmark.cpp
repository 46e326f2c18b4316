// Lists the same workloads with `keelson get` and with each backend's own command line.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/cluster.h>
#include <keelson/sandbox/programs.h>

#include "scheduler/backends/backends.h"
#include "support/must.h"
#include "support/tcp_server.h"

namespace keelson::bench {
namespace {

using test::must;

constexpr int most_list_requests = 8;

struct ListingSettings {
  int workloads = 500;
  int rounds = 15;
};

struct Lister {
  std::string name;
  Command command;
};

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

int connect_to_socket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int descriptor = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (::connect(descriptor, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
    return descriptor;
  ::close(descriptor);
  return -1;
}

class ListingTrial {
 public:
  explicit ListingTrial(ListingSettings settings) : settings_(settings) {}

  void kubernetes() const {
    const auto cluster = must(sandbox::Cluster::start());
    const Client client = must(cluster.client());
    for (int i = 0; i < settings_.workloads; ++i) {
      must(client.api(*find_builtin_resource("apps/v1", "Deployment"), "default")
               .create(deployment(i)));
    }
    const std::map<std::string, std::string> environment{
        {"KUBECONFIG", cluster.kubeconfig()}, {"KUBECACHEDIR", cluster.directory() + "/cache"}};
    const auto served = [&] {
      std::int64_t total = 0;
      const std::string metrics =
          must(client.request({.path = "/metrics", .accept = "text/plain"})).body;
      for (const std::string_view line : split(metrics, '\n')) {
        if (line.starts_with("apiserver_request_total{") &&
            occurrences(line, "\"deployments\"") > 0) {
          total += parse_int(line.substr(line.rfind(' ') + 1)).value_or(0);
        }
      }
      return total;
    };
    const Command ours = keelson("k8s", environment);
    const std::int64_t before = served();
    list(ours);
    // The server counts a request just after it has answered.
    for (int i = 0; i < 100 && served() == before; ++i)
      Clock::system().sleep_for(std::chrono::milliseconds(100));
    compare("Kubernetes", ours, served() - before,
            {{"kubectl get deployments",
              {must(sandbox::find_cluster_program("kubectl")),
               {"get", "deployments"},
               environment,
               false}}});
  }

  void nomad() const {
    test::Backends backends;
    const auto environment = backends.environment();
    std::string manifests;
    for (int i = 0; i < settings_.workloads; ++i) manifests += deployment(i).dump() + "\n";
    Command apply = keelson("nomad", environment);
    apply.arguments = {"apply", "--backend=nomad", "-f-"};
    const Output applied =
        must(run_process(apply, {.input = manifests, .timeout = std::chrono::minutes(10)}));
    if (!applied.status.ok()) throw std::runtime_error(applied.err);

    const std::uint16_t port = must(net::Url::parse(backends.nomad_address())).port;
    const Command ours = keelson("nomad", environment);
    compare("Nomad", ours,
            requests_of(ours, "NOMAD_ADDR", [&] { return test::Tcp::connect(port); }),
            {{"nomad job status",
              {test::backend_program("nomad"), {"job", "status"}, environment, false}}});
  }

  void compose() const {
    const test::Backends backends;
    // Compose would outlast its time limit on one file of them all.
    constexpr int at_once = 100;
    for (int first = 0; first < settings_.workloads; first += at_once) {
      Json file;
      for (int i = first; i < std::min(first + at_once, settings_.workloads); ++i) {
        file["services"][name_of(i)] =
            Json::object({{"image", test::busybox_image}, {"pull_policy", "never"}});
      }
      backends.compose({"--project-name=default", "--parallel=4", "--file=-", "create"},
                       file.dump());
    }
    const std::map<std::string, std::string> environment{
        {"DOCKER_HOST", backends.docker_host()},
        {"DOCKER_CONFIG", backends.folder() + "/docker-config"}};
    const std::string socket = backends.docker_host().substr(std::string_view("unix://").size());
    const Command ours = keelson("docker_compose", environment);
    compare("Docker Compose", ours,
            requests_of(ours, "DOCKER_HOST", [&] { return test::Tcp(connect_to_socket(socket)); }),
            {{"docker compose ps --all",
              {test::backend_program("docker-compose"),
               {"--project-name=default", "ps", "--all"},
               environment,
               false}},
             {"docker ps --all", {"docker", {"ps", "--all"}, environment, false}}});
  }

 private:
  static std::string name_of(int index) { return fmt::format("app{:04}", index); }

  // Without replicas, so that the machine is quiet.
  static Json deployment(int index) {
    Json manifest = Json::object({{"apiVersion", "apps/v1"}, {"kind", "Deployment"}});
    manifest["metadata"]["name"] = name_of(index);
    Json& spec = manifest["spec"];
    spec["replicas"] = 0;
    spec["selector"]["matchLabels"]["app"] = spec["template"]["metadata"]["labels"]["app"] =
        name_of(index);
    spec["template"]["spec"]["containers"].push_back(
        Json::object({{"name", "main"}, {"image", test::busybox_image}}));
    return manifest;
  }

  static Command keelson(const std::string& backend,
                         std::map<std::string, std::string> environment) {
    return {std::filesystem::path(must(this_program())).replace_filename("keelson"),
            {"get", "deployments", "--backend", backend},
            std::move(environment),
            false};
  }

  /// In milliseconds. It throws unless each workload has its line.
  double list(const Command& command) const {
    const Instant began = Clock::system().now();
    const Output output = must(run_process(command));
    const std::chrono::duration<double, std::milli> took = Clock::system().now() - began;
    if (!output.status.ok() || std::ranges::count(output.out, '\n') != settings_.workloads + 1) {
      throw std::runtime_error(command.program + " didn't list them all: " + output.err);
    }
    return took.count();
  }

  /// One more list, through a relay that counts.
  std::int64_t requests_of(Command command, const std::string& address_variable,
                           const std::function<test::Tcp()>& connect) const {
    std::atomic<std::int64_t> requests = 0;
    const test::TcpServer relay([&](const test::Tcp& client, int /*number*/) {
      test::relay(client, connect(), [&](const std::string& piece, bool from_server) {
        if (!from_server)
          requests += static_cast<std::int64_t>(occurrences(piece, " HTTP/1.1\r\n"));
        return true;
      });
    });
    command.environment[address_variable] = relay.url();
    list(command);
    return requests;
  }

  void compare(const std::string& backend, const Command& ours, std::int64_t requests,
               std::vector<Lister> listers) const {
    if (requests < 1 || requests > most_list_requests) {
      throw std::runtime_error(fmt::format("a list on {} took {} requests", backend, requests));
    }
    listers.push_back({"keelson", ours});
    std::vector<std::vector<double>> times(listers.size());
    for (const Lister& lister : listers) list(lister.command);
    for (int round = 0; round < settings_.rounds; ++round) {
      for (std::size_t i = 0; i < listers.size(); ++i) times[i].push_back(list(listers[i].command));
    }
    for (std::vector<double>& each : times) std::ranges::sort(each);
    const std::size_t middle = times.back().size() / 2;
    for (std::size_t i = 0; i + 1 < listers.size(); ++i) {
      std::cout << fmt::format("| {} | {} | {:.0f} ms | `{}` | {:.0f} ms | {:.2f} |\n", backend,
                               requests, times.back()[middle], listers[i].name, times[i][middle],
                               times.back()[middle] / times[i][middle])
                << std::flush;
    }
  }

  ListingSettings settings_;
};

int run_listing_benchmark(const std::vector<std::string>& words) {
  ListingSettings settings;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::int64_t value = i + 1 < words.size() ? parse_int(words[i + 1]).value_or(0) : 0;
    if ((words[i] != "--workloads" && words[i] != "--rounds") || value < 1 || value > 9999) {
      std::cerr << "Usage: scheduler-benchmark [--workloads 500] [--rounds 15]\n";
      return 2;
    }
    (words[i] == "--rounds" ? settings.rounds : settings.workloads) = static_cast<int>(value);
  }
  if (::geteuid() != 0) {
    std::cerr << "scheduler-benchmark: Docker and Nomad need root\n";
    return std::getenv("KEELSON_SKIP_NOTHING") != nullptr ? 1 : 77;
  }
  std::cout << fmt::format(
      "{} workloads. The median of {} runs each, in turn, after one to warm up.\n\n"
      "| Backend | Requests | `keelson get deployments` | Beside | Its time | Ratio |\n"
      "|---|---|---|---|---|---|\n",
      settings.workloads, settings.rounds);
  const ListingTrial trial(settings);
  trial.kubernetes();
  trial.nomad();
  trial.compose();
  return 0;
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  try {
    return keelson::bench::run_listing_benchmark({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "scheduler-benchmark: " << error.what() << '\n';
    return 1;
  }
}
