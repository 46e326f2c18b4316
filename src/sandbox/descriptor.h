#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include <unistd.h>

#include <keelson/core/descriptor.h>
#include <keelson/core/result.h>

namespace keelson::sandbox {

/// For the system call that has just failed.
[[nodiscard]] inline Failure system_failure(const std::string& what) {
  return fail(Code::unavailable, "can't " + what + ": " + std::generic_category().message(errno));
}

}  // namespace keelson::sandbox
