#include <algorithm>
#include <iostream>
#include <map>

#include <sys/resource.h>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "edge_trial.h"
#include "run_to_exit.h"

namespace keelson::bench {
namespace {

constexpr std::string_view edge_usage = R"(Usage: edge-benchmark [FLAG VALUE]...
  --nodes 5000       simulated agents, with 10 pods each; 0 leaves that part out
  --sharing 1000     of those, how many use the config map that changes
  --forwarding 500   of those, how many send status
  --rounds 5         changes of the config map, of which the median counts
  --window 30        seconds in which a real kubelet's idle link is measured, which
                     needs root; 0 leaves that part out
)";

std::optional<EdgeSettings> parse_edge_settings(const std::vector<std::string>& words) {
  EdgeSettings settings;
  const std::map<std::string, int*> numbers{{"--nodes", &settings.nodes},
                                            {"--sharing", &settings.sharing},
                                            {"--forwarding", &settings.forwarding},
                                            {"--rounds", &settings.rounds},
                                            {"--window", &settings.window}};
  for (std::size_t at = 0; at < words.size(); at += 2) {
    const auto value = at + 1 < words.size() ? parse_int(words[at + 1]) : std::nullopt;
    if (!numbers.contains(words[at]) || !value || *value < 0 || *value > 9000) return std::nullopt;
    *numbers.at(words[at]) = static_cast<int>(*value);
  }
  if (std::min({settings.sharing, settings.forwarding, settings.rounds}) == 0) return std::nullopt;
  settings.sharing = std::min(settings.sharing, settings.nodes);
  settings.forwarding = std::min(settings.forwarding, settings.nodes);
  return settings;
}

Result<> run_edge_benchmark(const EdgeSettings& settings, const std::stop_token& stop) {
  log::set_level(log::Level::error);  // Thousands of agents would each report the hub's restart.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  if (settings.nodes > 0) KEELSON_TRY(measure_edge_fleet(settings, stop));
  if (settings.nodes > 0 && settings.window > 0) std::cout << '\n';
  if (settings.window > 0) KEELSON_TRY(measure_edge_bytes(settings, stop));
  return {};
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  const auto settings = keelson::bench::parse_edge_settings({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << keelson::bench::edge_usage;
    return 2;
  }
  return keelson::bench::run_to_exit("edge-benchmark", keelson::bench::run_edge_benchmark,
                                     *settings);
}
