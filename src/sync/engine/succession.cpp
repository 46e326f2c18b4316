#include "engine/succession.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include <unistd.h>

#include <keelson/core/text.h>

namespace keelson::sync::engine {
namespace {

std::string host_prefix() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return std::string(name.data()) + ":";
}

}  // namespace

std::string this_writer() { return host_prefix() + std::to_string(::getpid()); }

bool has_exited(const std::string& writer) {
  const std::string host = host_prefix();
  if (!writer.starts_with(host)) return false;
  const auto pid = parse_int(std::string_view(writer).substr(host.size()));
  if (!pid || *pid <= 0 || !std::in_range<pid_t>(*pid)) return false;
  return *pid == ::getpid() || (::kill(static_cast<pid_t>(*pid), 0) != 0 && errno == ESRCH);
}

Succession::Verdict Succession::observe(const Holder& holder, Instant now) {
  const std::pair report{holder.epoch, holder.reported};
  if (report != report_) {
    moved_ = report_.has_value();
    report_ = report;
    seen_ = now;
  }
  if (holder.state == "stopped" || now - seen_ >= lease_) return Verdict::claim;
  return moved_ ? Verdict::alive : Verdict::unsure;
}

}  // namespace keelson::sync::engine
