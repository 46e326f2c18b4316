#pragma once

#include <iostream>
#include <string_view>

#include <keelson/core/result.h>
#include <keelson/core/signals.h>

namespace keelson::bench {

/// Gives the program's exit status. Ctrl-C stops the benchmark, so that it takes its cluster down.
template <class Benchmark, class Settings>
int run_to_exit(std::string_view program, Benchmark benchmark, const Settings& settings) {
  const StopOnSignal signals;
  const Result<> outcome = benchmark(settings, signals.token());
  if (outcome) return 0;
  std::cerr << program << ": " << outcome.error().text() << '\n';
  return 1;
}

}  // namespace keelson::bench
