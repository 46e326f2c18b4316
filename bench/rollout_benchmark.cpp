// Rolls the same shards as one ShardGroup and as plain Deployments, and prints what each cost.

#include <algorithm>
#include <array>
#include <functional>
#include <iostream>
#include <optional>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "rollout_trial.h"
#include "run_to_exit.h"
#include "usage.h"

namespace keelson::bench {
namespace {

struct RolloutFlag {
  std::string_view name;
  int RolloutSettings::* value;
  int least;
  int most;
  std::string_view help;
};

constexpr std::array<RolloutFlag, 10> rollout_flags{{
    {"--shards", &RolloutSettings::shards, 1, 100, "how many shards"},
    {"--replicas", &RolloutSettings::replicas, 1, 500, "in each shard"},
    {"--max-unavailable", &RolloutSettings::max_unavailable, 1, 100, "percent"},
    {"--max-surge", &RolloutSettings::max_surge, 0, 100, "percent"},
    {"--start-delay", &RolloutSettings::start_delay_ms, 0, 60'000, "of a container, in ms"},
    {"--settle", &RolloutSettings::settled_seconds, 1, 600, "seconds to watch for idle writes"},
    {"--replace", &RolloutSettings::replace, 0, 1, "1 to replace the pods, not update them"},
    {"--peer", &RolloutSettings::peer, 0, 1, "0 to leave out Deployments"},
    {"--share", &RolloutSettings::share, 1, 100, "percent to roll, with --peer 0"},
    {"--scheduler", &RolloutSettings::scheduler, 0, 1, "0 to name nodes in the templates"},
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
  // A Deployment has no canary.
  if (settings.share < 100 && settings.peer != 0) return std::nullopt;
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

// Keelson's first, and then the peer's if there is one.
using Trials = std::vector<RolloutTrial>;

void print_row(const Trials& trials, std::string_view title,
               const std::function<double(const RolloutTrial&)>& figure, int digits,
               std::string_view unit = {}) {
  std::cout << "| " << title << " |";
  for (const RolloutTrial& trial : trials) {
    std::cout << fmt::format(" {:.{}f}{} |", figure(trial), digits, unit);
  }
  if (trials.size() > 1) {
    const double theirs = figure(trials[1]);
    std::cout << (theirs > 0 ? fmt::format(" {:.2f} |", figure(trials[0]) / theirs) : " |");
  }
  std::cout << '\n';
}

void print_phase(const Trials& trials, std::string_view name, PhaseCost RolloutTrial::* phase,
                 int replicas) {
  const auto row = [&](std::string_view title, const auto& figure, std::string_view unit = {}) {
    print_row(
        trials, fmt::format("{}: {}", name, title),
        [&](const RolloutTrial& trial) { return figure(trial.*phase); }, 2, unit);
  };
  const auto each = [&](std::size_t count) { return static_cast<double>(count) / replicas; };
  row("time", [](auto& cost) { return in_seconds(cost.time); }, " s");
  row("CPU of the controller", [](auto& cost) { return in_seconds(cost.controller_cpu); }, " s");
  row(
      "CPU of the API server and etcd", [](auto& cost) { return in_seconds(cost.server_cpu); },
      " s");
  row("the controller's writes for each replica",
      [&](auto& cost) { return each(cost.own_writes()); });
  row("with everyone else's", [&](auto& cost) { return each(cost.all_writes); });
  row("the controller's memory afterwards", [](auto& cost) { return cost.resident / 1e6; }, " MB");
}

void print_totals(const Trials& trials, const RolloutSettings& settings) {
  const auto count = [&](std::string_view title, std::size_t RolloutTrial::* field) {
    print_row(trials, title, [&](auto& trial) { return static_cast<double>(trial.*field); }, 0);
  };
  print_row(
      trials, "The controller's memory at its peak",
      [](auto& trial) { return trial.roll.peak / 1e6; }, 2, " MB");
  print_row(
      trials, "Lowest capacity", [](auto& trial) { return 100 * trial.lowest_capacity; }, 0, "%");
  count("Pods recreated", &RolloutTrial::pods_recreated);
  count("Breaches of Keelson's guarantees", &RolloutTrial::violations);
  count(fmt::format("Writes in {} s once settled", settings.settled_seconds),
        &RolloutTrial::settled_writes);
}

void print_writes(const Trials& trials, std::string_view title,
                  std::map<std::string, std::size_t> PhaseCost::* writes) {
  std::map<std::string, std::vector<std::size_t>> rows;
  std::size_t column = 0;
  for (const RolloutTrial& trial : trials) {
    for (const PhaseCost* cost : {&trial.create, &trial.roll}) {
      for (const auto& [kind, count] : cost->*writes) {
        rows.try_emplace(kind, 2 * trials.size()).first->second.at(column) = count;
      }
      ++column;
    }
  }
  std::cout << "\n| " << title << " | Keelson: create | roll |"
            << (trials.size() > 1 ? " Deployments: create | roll |\n|---|---" : "\n")
            << "|---|---|---|\n";
  for (const auto& [kind, counts] : rows) {
    std::cout << fmt::format("| {} | {} |\n", kind, fmt::join(counts, " | "));
  }
}

void print_reactions(const Buckets& reactions) {
  std::cout << fmt::format(
      "\nFrom a pod's event to the resulting request, {:.0f} times during the roll: half within {} "
      "ms, 99% within {} ms, and {:.2f}% within 50 ms.\n",
      reactions.count(), 1000 * reactions.bound_of(0.5), 1000 * reactions.bound_of(0.99),
      100 * reactions.share_within(0.05));
}

// Only what doesn't depend on how busy the machine is.
Result<> check_limits(const RolloutTrial& ours, const RolloutSettings& settings) {
  if (ours.violations > 0) return fail(Code::unknown, "Keelson broke its guarantees");
  if (ours.roll.reactions.count() == 0) return fail(Code::unknown, "Keelson timed no reaction");
  // In a smaller roll, the writes for the group as a whole weigh too much.
  const int rolled = settings.shards * settings.rolled_in_shard();
  if (rolled >= 100 && std::cmp_greater(ours.roll.own_writes(), 10 * rolled)) {
    return fail(Code::unknown, "Keelson made more than 10 writes for each replica");
  }
  if (!sanitized && settings.shards * settings.replicas <= 10'000 && ours.roll.peak > 100e6) {
    return fail(Code::unknown, "Keelson took more than 100 MB");
  }
  return {};
}

Result<> run_rollout_benchmark(const RolloutSettings& settings, const std::stop_token& stop) {
  std::cerr << "Keelson\n";
  Trials trials;
  trials.push_back(KEELSON_TRY(run_rollout_trial(Roller::keelson, settings, stop)));
  if (settings.peer != 0) {
    std::cerr << "Deployments\n";
    trials.push_back(KEELSON_TRY(run_rollout_trial(Roller::deployments, settings, stop)));
  }

  std::cout << fmt::format(
                   "{} shards of {} on {} cores, {}% of them {}. maxUnavailable {}%, maxSurge {}%, "
                   "start delay {} ms.\n\n",
                   settings.shards, settings.replicas, std::thread::hardware_concurrency(),
                   settings.share, settings.replace != 0 ? "replaced" : "given a new image",
                   settings.max_unavailable, settings.max_surge, settings.start_delay_ms)
            << (trials.size() > 1 ? "| | Keelson | Deployments | Ratio |\n|---|---|---|---|\n"
                                  : "| | Keelson |\n|---|---|\n");
  print_phase(trials, "Create", &RolloutTrial::create, settings.shards * settings.replicas);
  print_phase(trials, "Roll", &RolloutTrial::roll, settings.shards * settings.rolled_in_shard());
  print_totals(trials, settings);
  print_writes(trials, "The controller's writes", &PhaseCost::writes);
  print_writes(trials, "Everyone else's", &PhaseCost::others_writes);
  if (trials[0].roll.reactions.count() > 0) print_reactions(trials[0].roll.reactions);
  return check_limits(trials[0], settings);
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  const auto settings = keelson::bench::parse_rollout_settings({argv + 1, argv + argc});
  if (!settings) {
    keelson::bench::print_rollout_usage();
    return 2;
  }
  return keelson::bench::run_to_exit("rollout-benchmark", keelson::bench::run_rollout_benchmark,
                                     *settings);
}
