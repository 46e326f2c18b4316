// Measures what caching each fleet costs Keelson, beside client-go, client-node and curl.

#include <algorithm>
#include <filesystem>
#include <functional>
#include <iostream>
#include <thread>

#include <fmt/format.h>
#include <unistd.h>

#include <keelson/core/process.h>
#include <keelson/core/text.h>

#include "cache_trial.h"
#include "run_to_exit.h"
#include "usage.h"

namespace keelson::bench {
namespace {

constexpr const char* cache_usage = R"(Usage: cache-benchmark [FLAG...]
  --fleet NAME       only standard, distinct or custom
  --objects N        the size of each fleet (20000)
  --rounds N         how often a sync or a window of events is measured, for the median (3)
  --settle SECONDS   how long after a sync memory is read (5)
  --window SECONDS   how long a window of events lasts (2)
  --copies N         how many times over the replay lists the standard fleet (10)
  --updates N        how many updates the replay makes to each fleet (1000000)
  --client-node DIR  where informer.mjs and its packages are; without it, that peer is left out
  --record DIR       keep the recordings there, for cache-replay
  --hold             only load a fleet, and keep its cluster up for profiling until Ctrl-C
)";

constexpr double greeter_limit = 15e6;

struct FleetName {
  FleetKind kind;
  std::string_view flag;
  std::string_view title;
};

constexpr std::array<FleetName, 3> fleet_names = {
    {{FleetKind::standard, "standard", "The standard fleet"},
     {FleetKind::distinct, "distinct", "No two pods share a template"},
     {FleetKind::custom, "custom", "Custom resources"}}};

struct CacheSettings {
  TrialSettings trial;
  int copies = 10;
  int updates = 1'000'000;
  std::string fleet;
  std::string record;
};

void print_trial(const TrialResult& result) {
  std::cout << "| Net of an empty cluster |";
  std::string rule = "|---|---|";
  for (const Figures& figures : result.contenders) {
    std::cout << ' ' << figures.name << (figures.ours.empty() ? " |" : " | Ratio |");
    rule += figures.ours.empty() ? "---|" : "---|---|";
  }
  std::cout << " Floor: curl |\n" << rule << '\n';

  enum class Show { figures, ratios, ratios_and_floor };
  const auto row = [&](std::string_view title, Show show,
                       const std::function<double(const Figures&)>& of, double scale, int digits,
                       std::string_view unit) {
    const auto cell = [&](const Figures& figures) {
      return fmt::format(" {:.{}f} {} |", of(figures) * scale, digits, unit);
    };
    std::cout << "| " << title << " |";
    for (const Figures& figures : result.contenders) {
      std::cout << cell(figures);
      if (figures.ours.empty()) continue;
      const Figures& ours = *std::ranges::find(result.contenders, figures.ours, &Figures::name);
      std::cout << (show == Show::figures ? " |"
                                          : fmt::format(" 1/{:.1f} |", of(figures) / of(ours)));
    }
    std::cout << (show == Show::ratios_and_floor ? cell(result.floor) : " |") << '\n';
  };
  row("Resident memory once synced", Show::ratios, &Figures::resident, 1e-6, 1, "MB");
  row("At the peak of a relist", Show::ratios, &Figures::relist_peak, 1e-6, 1, "MB");
  row("CPU to sync", Show::ratios_and_floor, &Figures::sync_cpu, 1, 2, "s");
  for (std::size_t rate = 0; rate < event_rates.size(); ++rate) {
    row(
        fmt::format("CPU for each event, {} a second", event_rates[rate]), Show::ratios_and_floor,
        [&](const Figures& figures) { return figures.event_cpu[rate]; }, 1e6, 0, "µs");
  }
  row("Bytes read to sync", Show::figures, &Figures::received, 1e-6, 0, "MB");
  row("Subtracted: memory", Show::figures, &Figures::empty_resident, 1e-6, 1, "MB");
  row("Subtracted: CPU", Show::figures, &Figures::empty_cpu, 1, 2, "s");
  std::cout << '\n' << std::flush;
}

// In a process of its own, whose memory is nothing but the cache.
Result<> replay(const std::string& recording, const std::string& flag, int count,
                const std::stop_token& stop) {
  const std::filesystem::path self = KEELSON_TRY(this_program());
  const Output output = KEELSON_TRY(
      run_process({self.parent_path() / "cache-replay", {recording, flag, std::to_string(count)}},
                  {.timeout = std::chrono::hours(1)}, stop));
  std::cout << output.out << std::flush;
  if (!output.status.ok()) return fail(Code::unknown, "the replay failed: " + output.err);
  return {};
}

Result<> run_fleet(const FleetName& fleet, const CacheSettings& settings,
                   const std::stop_token& stop) {
  std::cerr << fleet.title << '\n';
  const TrialResult result = KEELSON_TRY(run_cache_trial(fleet.kind, settings.trial, stop));
  std::cout << fmt::format("### {}\n\n{} objects of {:.0f} bytes on the wire.\n\n", fleet.title,
                           settings.trial.objects, result.object_bytes);
  print_trial(result);
  if (fleet.kind == FleetKind::standard) {
    std::cout << fmt::format("`greeter` idles at {:.1f} MB.\n\n", result.greeter_resident / 1e6);
    if (!sanitized && result.greeter_resident > greeter_limit) {
      return fail(Code::limit_exceeded, "greeter idles above 15 MB");
    }
    KEELSON_TRY(replay(settings.trial.recording, "--copies", settings.copies, stop));
  }
  return replay(settings.trial.recording, "--updates", settings.updates, stop);
}

Result<> run_cache_benchmark(CacheSettings settings, const std::stop_token& stop) {
  namespace fs = std::filesystem;
  const fs::path folder = settings.record.empty() ? fs::temp_directory_path() /
                                                        fmt::format("keelson-replay-{}", getpid())
                                                  : fs::path(settings.record);
  std::error_code error;
  // A temporary folder that is there already may be somebody else's.
  if (!fs::create_directories(folder, error) && (error || settings.record.empty())) {
    return fail(Code::invalid, "can't make the folder " + folder.string());
  }
  std::cout << fmt::format("{} cores; medians of {} rounds.\n\n",
                           std::thread::hardware_concurrency(), settings.trial.rounds);
  Result<> outcome;
  for (const FleetName& fleet : fleet_names) {
    if (stop.stop_requested() || (!settings.fleet.empty() && settings.fleet != fleet.flag))
      continue;
    settings.trial.recording = folder / fleet.flag;
    // One fleet's failure doesn't cost the others their figures.
    const Result<> ran = run_fleet(fleet, settings, stop);
    if (!ran && outcome) outcome = fail(ran.error().during(fleet.title));
  }
  if (settings.record.empty()) fs::remove_all(folder, error);
  return outcome;
}

std::optional<CacheSettings> parse_cache_settings(const std::vector<std::string>& arguments) {
  CacheSettings settings;
  TrialSettings& trial = settings.trial;
  const std::map<std::string, int*> numbers = {
      {"--objects", &trial.objects},  {"--rounds", &trial.rounds},
      {"--settle", &trial.settle},    {"--window", &trial.window},
      {"--copies", &settings.copies}, {"--updates", &settings.updates}};
  const std::map<std::string, std::string*> texts = {{"--fleet", &settings.fleet},
                                                     {"--record", &settings.record},
                                                     {"--client-node", &trial.client_node}};
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    const std::string& flag = *at;
    if (flag == "--hold") {
      trial.hold = true;
      continue;
    }
    if (++at == arguments.end()) return std::nullopt;
    if (texts.contains(flag)) {
      *texts.at(flag) = *at;
      continue;
    }
    const auto value = parse_int(*at);
    if (!numbers.contains(flag) || !value || *value < 0 || *value > 1'000'000) return std::nullopt;
    *numbers.at(flag) = static_cast<int>(*value);
  }
  const bool known = settings.fleet.empty() ||
                     std::ranges::count(fleet_names, settings.fleet, &FleetName::flag) > 0;
  if (!known || trial.objects == 0 || trial.rounds == 0 || settings.copies == 0)
    return std::nullopt;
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
  return keelson::bench::run_to_exit("cache-benchmark", keelson::bench::run_cache_benchmark,
                                     *settings);
}
