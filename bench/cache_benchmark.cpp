// Measures what caching the standard fleet costs watch-pods, beside client-go's pod informer.

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <iostream>
#include <thread>

#include <fmt/format.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/process.h>
#include <keelson/core/signals.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/cluster.h>
#include <keelson/sandbox/programs.h>

#include "fleet.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;

constexpr const char* cache_usage =
    R"(Usage: cache-benchmark [--pods N] [--rounds N] [--settle SECONDS] [--hold]
  --pods    the size of the fleet (20000)
  --rounds  how often each program runs; the table has the medians (3)
  --settle  how long after its sync a program's memory is read (5)
  --hold    keep the loaded cluster up afterwards, for profiling, until Ctrl-C
)";

struct CacheSettings {
  int pods = standard_fleet_size;
  int rounds = 3;
  int settle = 5;
  bool hold = false;
};

struct Contender {
  Command command;
  std::string synced;  // What it prints once it has every pod.
};

struct Cost {
  double cpu = 0;       // Seconds, user and system, from its start to its sync.
  double resident = 0;  // Bytes, once settled.
  double peak = 0;
};

Result<double> cpu_seconds(int pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    return fail(Code::unknown, "can't read its CPU time");
  }
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

Result<double> memory_bytes(int pid, const std::string& line) {
  const std::string status = KEELSON_TRY(read_file(fmt::format("/proc/{}/status", pid)));
  const std::size_t at = status.find(line);
  if (at == std::string::npos) return fail(Code::unknown, "/proc reports no " + line);
  return std::stod(status.substr(at + line.size())) * 1024;
}

Result<Cost> measure_once(const Contender& contender, const std::string& log, Duration settle,
                          const std::stop_token& stop) {
  Clock& clock = Clock::system();
  std::filesystem::remove(log);
  const Process process = KEELSON_TRY(Process::start(contender.command, log));
  const Instant deadline = clock.after(5min);
  while (true) {
    const std::string output = KEELSON_TRY(read_file(log));
    if (output.find(contender.synced) != std::string::npos) break;
    if (!process.running() || clock.now() > deadline) {
      return fail(Code::unknown, contender.command.program + " didn't sync. It wrote:\n" + output);
    }
    if (!clock.sleep_for(20ms, stop)) return fail(Code::cancelled, "stopped");
  }
  const double cpu = KEELSON_TRY(cpu_seconds(process.pid()));
  if (!clock.sleep_for(settle, stop)) return fail(Code::cancelled, "stopped");
  return Cost{cpu, KEELSON_TRY(memory_bytes(process.pid(), "VmRSS:")),
              KEELSON_TRY(memory_bytes(process.pid(), "VmHWM:"))};
}

Cost median_of(std::vector<Cost> costs) {
  Cost median;
  for (const auto figure : {&Cost::cpu, &Cost::resident, &Cost::peak}) {
    std::ranges::sort(costs, {}, figure);
    median.*figure = costs[costs.size() / 2].*figure;
  }
  return median;
}

struct Costs {
  Cost keelson;
  Cost peer;
};

// They take turns, so that both meet the same noise.
Result<Costs> measure_both(const sandbox::Cluster& cluster, const CacheSettings& settings, int pods,
                           const std::stop_token& stop) {
  const std::filesystem::path self = KEELSON_TRY(this_program());
  const Contender keelson{
      {self.parent_path() / "watch-pods", {}, {{"KUBECONFIG", cluster.kubeconfig()}}},
      fmt::format("synced {} pods\n", pods)};
  const Contender peer{{KEELSON_TRY(sandbox::find_cluster_program("kube-controller-manager")),
                        {"--kubeconfig=" + cluster.kubeconfig(), "--leader-elect=false",
                         "--secure-port=0", "--controllers=ephemeral-volume-controller"}},
                       R"("Caches are synced" controller="ephemeral")"};
  const std::string log = cluster.directory() + "/contender.log";
  const std::chrono::seconds settle(settings.settle);
  std::vector<Cost> ours;
  std::vector<Cost> theirs;
  for (int round = 1; round <= settings.rounds; ++round) {
    ours.push_back(KEELSON_TRY(measure_once(keelson, log, settle, stop)));
    theirs.push_back(KEELSON_TRY(measure_once(peer, log, settle, stop)));
    std::cerr << fmt::format(
        "{} pods, round {}: watch-pods {:.1f} MB, {:.2f} s; client-go {:.1f} MB, {:.2f} s\n", pods,
        round, ours.back().resident / 1e6, ours.back().cpu, theirs.back().resident / 1e6,
        theirs.back().cpu);
  }
  return Costs{median_of(ours), median_of(theirs)};
}

void print_costs(const Costs& empty, const Costs& loaded, int pods) {
  std::cout << "| | `watch-pods` | client-go | Ratio |\n|---|---|---|---|\n";
  const auto row = [&](std::string_view title, double Cost::* figure, double scale,
                       std::string_view unit) {
    const double ours = loaded.keelson.*figure - empty.keelson.*figure;
    const double theirs = loaded.peer.*figure - empty.peer.*figure;
    std::cout << fmt::format("| {} | {:.2f} {} | {:.2f} {} | 1/{:.1f} |\n", title, ours * scale,
                             unit, theirs * scale, unit, theirs / ours);
  };
  row("Resident memory once synced", &Cost::resident, 1e-6, "MB");
  row("The same for each pod", &Cost::resident, 1e-3 / pods, "KB");
  row("Peak resident memory", &Cost::peak, 1e-6, "MB");
  row("CPU to sync", &Cost::cpu, 1, "s");
  std::cout << fmt::format(
      "| Subtracted: on an empty cluster | {:.1f} MB, {:.2f} s | {:.1f} MB, {:.2f} s | |\n",
      empty.keelson.resident / 1e6, empty.keelson.cpu, empty.peer.resident / 1e6, empty.peer.cpu);
}

Result<> run_cache_benchmark(const CacheSettings& settings, const std::stop_token& stop) {
  const auto cluster = KEELSON_TRY(sandbox::Cluster::start({}, stop));
  const Client client = KEELSON_TRY(cluster.client());

  const Costs empty = KEELSON_TRY(measure_both(cluster, settings, 0, stop));
  KEELSON_TRY(load_fleet(client, settings.pods, stop));
  std::size_t wire_bytes = 0;
  const auto weigh = [&](const Object& pod) -> Result<> {
    wire_bytes += pod.bytes().size();
    return {};
  };
  KEELSON_TRY(client.list_each(core::v1::Pod::resource(), "", {}, weigh, stop));
  const Costs loaded = KEELSON_TRY(measure_both(cluster, settings, settings.pods, stop));

  std::cout << fmt::format("{} pods of {} bytes as protobuf; {} cores; medians of {} rounds.\n\n",
                           settings.pods, wire_bytes / settings.pods,
                           std::thread::hardware_concurrency(), settings.rounds);
  print_costs(empty, loaded, settings.pods);
  std::cout << std::flush;
  if (settings.hold) {
    std::cerr << "holding KUBECONFIG=" << cluster.kubeconfig() << '\n';
    Clock::system().sleep_for(Duration::max(), stop);
  }
  return {};
}

std::optional<CacheSettings> parse_cache_settings(const std::vector<std::string>& arguments) {
  CacheSettings settings;
  const std::map<std::string, int*> numbers = {
      {"--pods", &settings.pods}, {"--rounds", &settings.rounds}, {"--settle", &settings.settle}};
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    if (*at == "--hold") {
      settings.hold = true;
      continue;
    }
    const auto flag = numbers.find(*at);
    if (flag == numbers.end() || ++at == arguments.end()) return std::nullopt;
    const auto value = parse_int(*at);
    if (!value || *value < 0 || *value > 1'000'000) return std::nullopt;
    *flag->second = static_cast<int>(*value);
  }
  if (settings.pods == 0 || settings.rounds == 0) return std::nullopt;
  return settings;
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  const auto settings = keelson::bench::parse_cache_settings({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << keelson::bench::cache_usage;
    return 2;
  }
  const keelson::StopOnSignal signals;
  const auto outcome = keelson::bench::run_cache_benchmark(*settings, signals.token());
  if (outcome) return 0;
  std::cerr << "cache-benchmark: " << outcome.error().text() << '\n';
  return 1;
}
