#include "small_disk.h"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

namespace keelson::test {
namespace {

// Gives this process mounts of its own, and returns 0 or an errno. Anyone but root first needs a
// user namespace, in which they keep their IDs.
int take_own_mounts() noexcept {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (::unshare(user == 0 ? CLONE_NEWNS : CLONE_NEWUSER | CLONE_NEWNS) != 0) return errno;
  if (user != 0) {
    std::ofstream("/proc/self/setgroups") << "deny";
    std::ofstream("/proc/self/uid_map") << fmt::format("{0} {0} 1", user);
    std::ofstream("/proc/self/gid_map") << fmt::format("{0} {0} 1", group);
  }
  return ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0 ? 0 : errno;
}

// Before main, since it only works for all threads while there is one.
const int own_mounts_error = take_own_mounts();

}  // namespace

std::unique_ptr<SmallDisk> SmallDisk::make(std::size_t bytes) {
  const auto failure = [](int error) {
    return std::system_error(error, std::generic_category(),
                             "this test needs root or user namespaces, to mount a small disk");
  };
  if (own_mounts_error != 0) throw failure(own_mounts_error);
  std::string folder = "/tmp/keelson-disk-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw failure(errno);
  std::unique_ptr<SmallDisk> disk(new SmallDisk(folder));
  const std::string options = fmt::format("size={},mode=755", bytes);
  if (::mount("tmpfs", folder.c_str(), "tmpfs", 0, options.c_str()) != 0) throw failure(errno);
  return disk;
}

SmallDisk::~SmallDisk() {
  ::umount2(path_.c_str(), MNT_DETACH);
  ::rmdir(path_.c_str());
}

void SmallDisk::fill() {
  std::ofstream filler(path_ + "/filler", std::ios::app);
  const std::string block(4096, 'x');
  while (filler << block << std::flush) {
  }
}

void SmallDisk::free() { std::filesystem::remove(path_ + "/filler"); }

}  // namespace keelson::test
