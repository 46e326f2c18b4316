#include "process_metrics.h"

#include <dirent.h>
#include <sys/resource.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

std::optional<double> count_descriptors() {
  DIR* folder = opendir("/proc/self/fd");
  if (folder == nullptr) return std::nullopt;
  double count = -1;  // The folder's own.
  while (const dirent* entry = readdir(folder)) count += entry->d_name[0] == '.' ? 0 : 1;
  closedir(folder);
  return count;
}

std::optional<std::int64_t> boot_time() {
  const std::string text = read_file("/proc/stat").value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("btime ")) return parse_int(trim(line.substr(6)));
  }
  return std::nullopt;
}

void measure_memory_and_time(const Metrics& metrics) {
  // The second field is the program's name, in brackets, and may hold anything.
  const std::string text = read_file("/proc/self/stat").value_or("");
  const auto fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() < 23) return;
  const auto field = [&](std::size_t number) {  // As proc(5) counts.
    return static_cast<double>(parse_int(fields[number - 2]).value_or(0));
  };
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  const Counter cpu = metrics.counter("process_cpu_seconds_total", "User and system CPU time.");
  cpu.add((field(14) + field(15)) / ticks - cpu.value());
  metrics.gauge("process_threads", "Threads of this process.").set(field(20));
  metrics.gauge("process_virtual_memory_bytes", "Address space in use.").set(field(23));
  metrics.gauge("process_resident_memory_bytes", "Memory in use.")
      .set(field(24) * static_cast<double>(sysconf(_SC_PAGESIZE)));
  static const auto booted = boot_time();
  if (!booted) return;
  metrics.gauge("process_start_time_seconds", "When this process started, in Unix time.")
      .set(static_cast<double>(*booted) + field(22) / ticks);
}

void measure_process(const Metrics& metrics) {
  measure_memory_and_time(metrics);
  if (const auto count = count_descriptors()) {
    metrics.gauge("process_open_fds", "Open file descriptors.").set(*count);
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    metrics.gauge("process_max_fds", "The limit on file descriptors.")
        .set(static_cast<double>(limit.rlim_cur));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
    metrics.gauge("process_virtual_memory_max_bytes", "The limit on address space.")
        .set(static_cast<double>(limit.rlim_cur));
  }
}

}  // namespace

std::shared_ptr<void> report_process(const Metrics& metrics) {
  return metrics.before_scrape([metrics] { measure_process(metrics); });
}

}  // namespace keelson::detail
