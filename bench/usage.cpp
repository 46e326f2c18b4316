#include "usage.h"

#include <ctime>
#include <fstream>

#include <keelson/core/file.h>

namespace keelson::bench {
namespace {

std::string proc_file(int pid, const char* name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

Result<double> number_after(const std::string& text, const std::string& label) {
  const std::size_t at = text.find(label);
  if (at == std::string::npos) return fail(Code::unknown, "/proc reports no " + label);
  return std::stod(text.substr(at + label.size()));
}

}  // namespace

Result<Usage> usage_of(int pid) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    return fail(Code::unknown, "can't read the CPU time of process " + std::to_string(pid));
  }
  const std::string status = KEELSON_TRY(read_file(proc_file(pid, "status")));
  const std::string io = KEELSON_TRY(read_file(proc_file(pid, "io")));
  return Usage{.cpu = static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9,
               .resident = KEELSON_TRY(number_after(status, "VmRSS:")) * 1024,
               .peak = KEELSON_TRY(number_after(status, "VmHWM:")) * 1024,
               .received = KEELSON_TRY(number_after(io, "rchar:"))};
}

Result<> reset_peak(int pid) {
  std::ofstream file(proc_file(pid, "clear_refs"));
  if (!(file << "5" << std::flush)) return fail(Code::unknown, "can't reset a process's VmHWM");
  return {};
}

}  // namespace keelson::bench
