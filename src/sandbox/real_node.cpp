#include <future>
#include <optional>

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <keelson/sandbox/real_node.h>

#include "descriptor.h"
#include "node_host.h"

namespace keelson::sandbox {

Result<> RealNode::enter() const {
  KEELSON_TRY(require_root());
  const std::string path = "/proc/" + std::to_string(pid_) + "/ns/net";
  const Descriptor network(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!network || ::setns(network.get(), CLONE_NEWNET) != 0) {
    return system_failure("enter the real node's network");
  }
  const std::string resolver = directory_ + "/real-node/resolv.conf";
  if (::unshare(CLONE_NEWNS) != 0 ||
      ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
      ::mount(resolver.c_str(), "/etc/resolv.conf", nullptr, MS_BIND, nullptr) != 0) {
    return system_failure("put the cluster's DNS in a private /etc/resolv.conf");
  }
  return {};
}

Result<> RealNode::run(const std::function<Result<>()>& work) const {
  return std::async(std::launch::async, [&] { return enter().and_then(work); }).get();
}

Result<Process> RealNode::start(const Command& command, const std::string& log) const {
  std::optional<Result<Process>> process;
  KEELSON_TRY(run([&] {
    process = Process::start(command, log);
    return Result<>();
  }));
  return *std::move(process);
}

}  // namespace keelson::sandbox
