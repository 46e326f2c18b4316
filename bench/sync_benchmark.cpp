#include <algorithm>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <map>
#include <thread>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/process.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/cluster.h>
#include <keelson/sandbox/programs.h>
#include <keelson/sync/query.h>

#include "etcd.h"
#include "fleet.h"
#include "run_to_exit.h"
#include "usage.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view sync_usage = R"(Usage: sync-benchmark [FLAG VALUE]...
  --objects 20000   pods in the fleet
  --rounds 3        first copies, of which the median counts
  --samples 1000    changes that are timed
  --churn 100       other changes a second meanwhile
  --to URL          the store, by default a new SQLite file for each round
)";

struct SyncSettings {
  int objects = standard_fleet_size;
  int rounds = 3;
  int samples = 1000;
  int churn = 100;
  std::string url;
};

double seconds_from(Instant start) {
  return std::chrono::duration<double>(Clock::system().now() - start).count();
}

double percentile(std::vector<double> values, std::size_t percent) {
  std::ranges::sort(values);
  return values[std::min(values.size() * percent / 100, values.size() - 1)];
}

class SyncTrial {
 public:
  SyncTrial(SyncSettings settings, sandbox::Cluster& cluster, Client client, Fleet fleet,
            EtcdWriter etcd, std::stop_token stop)
      : settings_(std::move(settings)),
        cluster_(cluster),
        client_(std::move(client)),
        fleet_(std::move(fleet)),
        etcd_(std::move(etcd)),
        stop_(std::move(stop)) {}

  Result<> run() {
    const std::filesystem::path self = KEELSON_TRY(this_program());
    keelson_ = self.parent_path() / "keelson";
    KEELSON_TRY(load());
    KEELSON_TRY(first_copies());
    return latency();
  }

 private:
  struct Figures {
    std::vector<double> seconds, cpu, server_cpu, peak;
  };

  Result<> put(int number, int changes) {
    const Fleet::Entry entry = KEELSON_TRY(fleet_.entry(number, changes));
    return etcd_.put(entry.key, entry.value);
  }

  Result<> await(const std::function<Result<bool>()>& condition, Duration pause) const {
    for (const Instant end = Clock::system().after(2min); !KEELSON_TRY(condition());) {
      if (Clock::system().now() > end) return fail(Code::timeout, "waited for two minutes");
      if (!Clock::system().sleep_for(pause, stop_)) return fail(Code::cancelled, "stopped");
    }
    return {};
  }

  Result<> load() {
    cluster_.kill(sandbox::Component::api_server);
    for (int number = 0; number < settings_.objects; ++number) KEELSON_TRY(put(number, 0));
    KEELSON_TRY(etcd_.finish());
    KEELSON_TRY(cluster_.restart(sandbox::Component::api_server, stop_));
    // A watch is refused until the server's own cache is full.
    return await([&] { return client_.watch(fleet_.resource(), "none", {}, stop_).has_value(); },
                 200ms);
  }

  [[nodiscard]] Command mirror_command() const {
    return {keelson_,
            {"sync", "--resources=pods", "--to=" + url_, "--cluster=" + id_},
            {{"KUBECONFIG", cluster_.kubeconfig()}}};
  }

  [[nodiscard]] Result<double> server_cpu() const {
    return KEELSON_TRY(usage_of(cluster_.pid(sandbox::Component::api_server))).cpu +
           KEELSON_TRY(usage_of(cluster_.pid(sandbox::Component::etcd))).cpu;
  }

  Result<> measure(const Command& command, Figures& figures) const {
    const double server_before = KEELSON_TRY(server_cpu());
    const Instant began = Clock::system().now();
    const Process process = KEELSON_TRY(Process::start(command));
    Usage last;
    while (!process.wait(10ms)) {
      if (stop_.stop_requested()) return fail(Code::cancelled, "stopped");
      const Usage now = usage_of(process.pid()).value_or(last);
      last = {.cpu = std::max(last.cpu, now.cpu), .peak = std::max(last.peak, now.peak)};
    }
    figures.seconds.push_back(seconds_from(began));
    if (!process.wait({}).value_or(ExitStatus{1}).ok()) {
      return fail(Code::unknown, command.program + " failed");
    }
    figures.cpu.push_back(last.cpu);
    figures.peak.push_back(last.peak);
    figures.server_cpu.push_back(KEELSON_TRY(server_cpu()) - server_before);
    return {};
  }

  [[nodiscard]] Result<sync::KindStatus> pods_in(sync::Reader& reader) const {
    const sync::Catalog catalog = KEELSON_TRY(reader.catalog());
    const auto ours = std::ranges::find(catalog.clusters, id_, &sync::ClusterStatus::id);
    if (ours == catalog.clusters.end() || ours->kinds.empty()) {
      return fail(Code::unknown, "the store has no pods");
    }
    return ours->kinds.front();
  }

  Result<> first_copies() {
    const Command kubectl{KEELSON_TRY(sandbox::find_cluster_program("kubectl")),
                          {"get", "pods", "-A", "-o", "json"},
                          {{"KUBECONFIG", cluster_.kubeconfig()},
                           {"KUBECACHEDIR", cluster_.directory() + "/kubectl-cache"}}};
    Figures theirs;
    Figures ours;
    for (int round = 0; round < settings_.rounds; ++round) {
      KEELSON_TRY(measure(kubectl, theirs));
      id_ = "bench-" + random_suffix();
      url_ = settings_.url.empty() ? "sqlite:" + cluster_.directory() + "/" + id_ : settings_.url;
      Command once = mirror_command();
      once.arguments.emplace_back("--once");
      KEELSON_TRY(measure(once, ours));
      const auto reader = KEELSON_TRY(sync::open_reader(url_));
      if (KEELSON_TRY(pods_in(*reader)).objects != settings_.objects) {
        return fail(Code::unknown, "the copy lacks pods");
      }
    }

    std::cout << fmt::format(
        "{} cores; {} pods; medians of {} rounds.\n\n"
        "| First copy | Keelson | kubectl | Ratio |\n|---|---|---|---|\n",
        std::thread::hardware_concurrency(), settings_.objects, settings_.rounds);
    const auto row = [&](const char* title, auto figure, double unit, const char* symbol) {
      const double a = percentile(ours.*figure, 50) / unit;
      const double b = percentile(theirs.*figure, 50) / unit;
      std::cout << fmt::format("| {0} | {1:.2f} {3} | {2:.2f} {3} | 1/{4:.1f} |\n", title, a, b,
                               symbol, b / a);
    };
    row("Time", &Figures::seconds, 1, "s");
    row("Its CPU", &Figures::cpu, 1, "s");
    row("CPU of the API server and etcd", &Figures::server_cpu, 1, "s");
    row("Peak resident memory", &Figures::peak, 1e6, "MB");
    if (!sanitized && std::ranges::max(ours.peak) > 100e6) {
      return fail(Code::limit_exceeded, "the first copy took more than 100 MB");
    }
    return {};
  }

  // The lower half of the fleet changes in the background, and pods of the upper half are timed.
  Result<> churn(const std::stop_token& done) {
    const int pods = settings_.objects / 2;
    const Instant began = Clock::system().now();
    for (int turn = 0; settings_.churn > 0; ++turn) {
      if (!Clock::system().sleep_until(began + Duration(1s) * turn / settings_.churn, done)) break;
      KEELSON_TRY(put(turn % pods, 1 + turn / pods));
    }
    return etcd_.finish();
  }

  Result<> latency() {
    const Process mirror = KEELSON_TRY(Process::start(mirror_command()));
    const auto reader = KEELSON_TRY(sync::open_reader(url_));
    const auto watching = [&]() -> Result<bool> {
      return KEELSON_TRY(pods_in(*reader)).progress.state == "watching";
    };
    KEELSON_TRY(await(watching, 50ms));

    Result<> churned;
    std::jthread background([&](const std::stop_token& done) { churned = churn(done); });
    std::vector<double> answered;
    std::vector<double> readable;
    for (int sample = 0; sample < settings_.samples; ++sample) {
      const int number = settings_.objects - 1 - sample % (settings_.objects / 2);
      const Key key = Key::parse(
          KEELSON_TRY(fleet_.entry(number, 0)).key.substr(std::strlen("/registry/pods/")));
      const std::string mark = fmt::format("sample {}.", sample);
      Json edit;
      edit["status"]["message"] = mark;
      const sync::Query query{
          .filter = {
              .kinds = {"pods"}, .clusters = {id_}, .namespaces = {key.ns}, .names = {key.name}}};
      const auto shows = [&]() -> Result<bool> {
        const sync::Page page = KEELSON_TRY(reader->find(query));
        return !page.records.empty() && page.records[0].json.find(mark) != std::string::npos;
      };

      const Instant began = Clock::system().now();
      KEELSON_TRY(client_.send(
          Write::patch(fleet_.resource(), key, Patch::merge(edit), {.subresource = "status"}),
          stop_));
      answered.push_back(seconds_from(began) * 1000);
      KEELSON_TRY(await(shows, 1ms));
      readable.push_back(seconds_from(began) * 1000);
      Clock::system().sleep_for(10ms, stop_);
    }
    background = {};
    KEELSON_TRY(churned);

    std::cout << fmt::format(
        "\n| From sending each of {} changes, among {} others a second | Median | 99th percentile "
        "|\n|---|---|---|\n",
        settings_.samples, settings_.churn);
    for (const auto& [title, times] : {std::pair("The API server has answered", &answered),
                                       std::pair("A query of the mirror shows it", &readable)}) {
      std::cout << fmt::format("| {} | {:.1f} ms | {:.1f} ms |\n", title, percentile(*times, 50),
                               percentile(*times, 99));
    }
    return {};
  }

  SyncSettings settings_;
  sandbox::Cluster& cluster_;
  Client client_;
  Fleet fleet_;
  EtcdWriter etcd_;
  std::stop_token stop_;
  std::string keelson_;
  std::string url_;
  std::string id_;
};

Result<> run_sync_benchmark(const SyncSettings& settings, const std::stop_token& stop) {
  auto cluster = KEELSON_TRY(sandbox::Cluster::start({}, stop));
  const Client client = KEELSON_TRY(cluster.client());
  Fleet fleet = KEELSON_TRY(Fleet::prepare(client, FleetKind::standard, settings.objects, stop));
  EtcdWriter etcd = KEELSON_TRY(EtcdWriter::connect(cluster.directory() + "/etcd-client:0"));
  return SyncTrial(settings, cluster, client, std::move(fleet), std::move(etcd), stop).run();
}

std::optional<SyncSettings> parse_sync_settings(const std::vector<std::string>& words) {
  SyncSettings settings;
  const std::map<std::string, int*> numbers{{"--objects", &settings.objects},
                                            {"--rounds", &settings.rounds},
                                            {"--samples", &settings.samples},
                                            {"--churn", &settings.churn}};
  if (words.size() % 2 != 0) return std::nullopt;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const auto value = parse_int(words[i + 1]);
    if (words[i] == "--to") {
      settings.url = words[i + 1];
    } else if (numbers.contains(words[i]) && value && *value >= 0 && *value <= 1'000'000) {
      *numbers.at(words[i]) = static_cast<int>(*value);
    } else {
      return std::nullopt;
    }
  }
  if (settings.objects < 2 || settings.rounds == 0 || settings.samples == 0) return std::nullopt;
  return settings;
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  const auto settings = keelson::bench::parse_sync_settings({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << keelson::bench::sync_usage;
    return 2;
  }
  return keelson::bench::run_to_exit("sync-benchmark", keelson::bench::run_sync_benchmark,
                                     *settings);
}
