#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <keelson/core/file.h>

namespace keelson::test {

/// A number of /proc/PID/status, such as `Threads`. Sizes are in KiB. None once the process is
/// gone.
inline std::optional<std::int64_t> proc_status(int pid, const std::string& field) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status").value_or("");
  const std::string label = "\n" + field + ":";
  const std::size_t at = status.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::stoll(status.substr(at + label.size()));
}

}  // namespace keelson::test
