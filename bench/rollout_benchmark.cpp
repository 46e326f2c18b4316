// Rolls the same shards as one ShardGroup and as plain Deployments, and prints what each cost.

#include <algorithm>
#include <array>
#include <iostream>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include <keelson/core/signals.h>
#include <keelson/core/text.h>

#include "rollout_trial.h"

namespace keelson::bench {
namespace {

struct RolloutFlag {
  std::string_view name;
  int RolloutSettings::* value;
  int least;
  int most;
  std::string_view help;
};

constexpr std::array<RolloutFlag, 6> rollout_flags{{
    {"--shards", &RolloutSettings::shards, 1, 100, "how many shards"},
    {"--replicas", &RolloutSettings::replicas, 1, 500, "in each shard"},
    {"--max-unavailable", &RolloutSettings::max_unavailable, 1, 100, "percent"},
    {"--max-surge", &RolloutSettings::max_surge, 0, 100, "percent"},
    {"--start-delay", &RolloutSettings::start_delay_ms, 0, 60'000, "of a container, in ms"},
    {"--settle", &RolloutSettings::settled_seconds, 1, 600, "seconds to watch for idle writes"},
}};

std::optional<RolloutSettings> parse_rollout_settings(const std::vector<std::string_view>& words) {
  RolloutSettings settings;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const auto* flag = std::ranges::find(rollout_flags, words[i], &RolloutFlag::name);
    const auto value = i + 1 < words.size() ? parse_int(words[i + 1]) : std::nullopt;
    if (flag == rollout_flags.end() || !value || *value < flag->least || *value > flag->most) {
      return std::nullopt;
    }
    settings.*flag->value = static_cast<int>(*value);
  }
  return settings;
}

void print_rollout_usage() {
  std::cerr << "Usage: rollout-benchmark [FLAG N]...\n";
  for (const RolloutFlag& flag : rollout_flags) {
    std::cerr << fmt::format("  {:<18} {}: {} to {} ({})\n", flag.name, flag.help, flag.least,
                             flag.most, RolloutSettings().*flag.value);
  }
}

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

void print_row(std::string_view title, double ours, double theirs, std::string_view unit = {}) {
  std::cout << fmt::format("| {} | {:.2f}{} | {:.2f}{} | {} |\n", title, ours, unit, theirs, unit,
                           theirs > 0 ? fmt::format("{:.2f}", ours / theirs) : "");
}

void print_phase(std::string_view name, const PhaseCost& ours, const PhaseCost& theirs,
                 int replicas) {
  const auto row = [&](std::string_view title, const auto& figure, std::string_view unit = {}) {
    print_row(fmt::format("{}: {}", name, title), figure(ours), figure(theirs), unit);
  };
  const auto each = [&](std::size_t count) { return static_cast<double>(count) / replicas; };
  row("time", [](const PhaseCost& cost) { return in_seconds(cost.time); }, " s");
  row("CPU of the controller", [](auto& cost) { return in_seconds(cost.controller_cpu); }, " s");
  row(
      "CPU of the API server and etcd", [](auto& cost) { return in_seconds(cost.server_cpu); },
      " s");
  row("the controller's writes for each replica", [&](const PhaseCost& cost) {
    std::size_t sum = 0;
    for (const auto& [kind, count] : cost.writes) sum += count;
    return each(sum);
  });
  row("with the nodes' and the scheduler's", [&](auto& cost) { return each(cost.all_writes); });
}

void print_writes(const RolloutTrial& ours, const RolloutTrial& theirs) {
  std::map<std::string, std::array<std::size_t, 4>> rows;
  std::size_t column = 0;
  for (const PhaseCost* cost : {&ours.create, &ours.roll, &theirs.create, &theirs.roll}) {
    for (const auto& [kind, count] : cost->writes) rows[kind].at(column) = count;
    ++column;
  }
  std::cout
      << "\n| The controller's writes | Keelson: create | roll | Deployments: create | roll |\n"
         "|---|---|---|---|---|\n";
  for (const auto& [kind, counts] : rows) {
    std::cout << fmt::format("| {} | {} |\n", kind, fmt::join(counts, " | "));
  }
}

Result<> run_rollout_benchmark(const RolloutSettings& settings, const std::stop_token& stop) {
  std::cerr << "Keelson\n";
  const RolloutTrial ours = KEELSON_TRY(run_rollout_trial(Roller::keelson, settings, stop));
  std::cerr << "Deployments\n";
  const RolloutTrial theirs = KEELSON_TRY(run_rollout_trial(Roller::deployments, settings, stop));

  std::cout << fmt::format(
      "{} shards of {} on {} cores, with maxUnavailable {}%, maxSurge {}% and a start delay of {} "
      "ms. Writes are from the audit log, with refused ones and dry runs, and without leases.\n\n"
      "| | Keelson | Deployments | Ratio |\n|---|---|---|---|\n",
      settings.shards, settings.replicas, std::thread::hardware_concurrency(),
      settings.max_unavailable, settings.max_surge, settings.start_delay_ms);
  const int replicas = settings.shards * settings.replicas;
  print_phase("Create", ours.create, theirs.create, replicas);
  print_phase("Roll", ours.roll, theirs.roll, replicas);
  std::cout << fmt::format("| Pods recreated | {} | {} | |\n", ours.pods_recreated,
                           theirs.pods_recreated)
            << fmt::format("| Lowest capacity | {:.0f}% | {:.0f}% | |\n",
                           100 * ours.lowest_capacity, 100 * theirs.lowest_capacity)
            << fmt::format("| Breaches of Keelson's guarantees | {} | {} | |\n", ours.violations,
                           theirs.violations)
            << fmt::format("| Writes in {} s once settled | {} | {} | |\n",
                           settings.settled_seconds, ours.settled_writes, theirs.settled_writes);
  print_writes(ours, theirs);
  if (ours.violations > 0) return fail(Code::unknown, "Keelson broke its guarantees");
  return {};
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  const auto settings = keelson::bench::parse_rollout_settings({argv + 1, argv + argc});
  if (!settings) {
    keelson::bench::print_rollout_usage();
    return 2;
  }
  const keelson::StopOnSignal signals;
  const auto outcome = keelson::bench::run_rollout_benchmark(*settings, signals.token());
  if (outcome) return 0;
  std::cerr << "rollout-benchmark: " << outcome.error().text() << '\n';
  return 1;
}
