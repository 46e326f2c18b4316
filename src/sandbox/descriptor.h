#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <unistd.h>

#include <keelson/core/result.h>

namespace keelson::sandbox {

/// Closes a file descriptor, unless it is negative.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// For the system call that has just failed.
[[nodiscard]] inline Failure system_failure(const std::string& what) {
  return fail(Code::unavailable, "can't " + what + ": " + std::generic_category().message(errno));
}

}  // namespace keelson::sandbox
