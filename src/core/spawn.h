#pragma once

#include <string>

#include <unistd.h>

#include <keelson/core/descriptor.h>
#include <keelson/core/process.h>

namespace keelson::detail {

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

[[nodiscard]] Result<Pipe> open_pipe();

/// Takes what a system call returned; `what` names the call in the error.
[[nodiscard]] Result<Descriptor> own_descriptor(int fd, const std::string& what);

struct SpawnOptions {
  enum class Kinship {
    shares_terminal,  ///< Owned, and in our process group: only that may read the terminal.
    owned,
    detached,
  };
  Kinship kinship = Kinship::owned;
  int in = STDIN_FILENO;
  int out = STDOUT_FILENO;
  int err = STDERR_FILENO;
};

/// Forks and executes, and returns the process id once the program is known to have started.
/// Unless it is detached, the kernel kills the child when the calling *thread* ends.
[[nodiscard]] Result<int> spawn(const Command& command, const SpawnOptions& options);

}  // namespace keelson::detail
