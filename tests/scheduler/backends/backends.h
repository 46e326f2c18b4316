#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/sandbox/real_node.h>

namespace keelson::test {

/// The engine's only image: every BusyBox applet on PATH, no entry point, and `sleep` to run.
inline constexpr const char* busybox_image = "keelson.test/busybox:1";

/// A real Docker engine, and a real Nomad agent that runs its tasks there. Both live in namespaces
/// of their own, whose network leads nowhere, so no image can be pulled. They end with this object,
/// and with our process however that ends. It needs root.
///
/// Thread-safe. Whatever goes wrong throws.
class Backends {
 public:
  /// Starts the engine. Nomad starts when something first needs it.
  Backends();
  ~Backends();

  /// `unix://...`
  [[nodiscard]] std::string docker_host() const;
  /// `http://127.0.0.1:PORT`.
  [[nodiscard]] std::string nomad_address();
  /// A management token: access control is on.
  [[nodiscard]] std::string nomad_token();
  /// `DOCKER_*` and `NOMAD_*`, for a program that should reach these two and no others.
  [[nodiscard]] std::map<std::string, std::string> environment();

  // The native tools. They return what was printed, and throw unless they succeed.
  std::string docker(std::vector<std::string> arguments, std::string input = {}) const;
  std::string compose(std::vector<std::string> arguments, std::string input = {}) const;
  std::string nomad(std::vector<std::string> arguments, std::string input = {});

  /// For `run` and `start`, which reach containers and published ports.
  [[nodiscard]] sandbox::RealNode network() const;
  /// The page at `ADDRESS:PORT` within that network.
  [[nodiscard]] std::string fetch(const std::string& address) const;
  /// A folder for the caller's files, which goes with this object.
  [[nodiscard]] const std::string& folder() const;

  /// Containers keep running in between.
  void stop_docker();
  void start_docker();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One for each test program, started on first use.
[[nodiscard]] Backends& backends();

/// The path of `nomad` or `docker-compose`: the one that the scripts installed, else one on PATH.
[[nodiscard]] std::string backend_program(const std::string& name);

}  // namespace keelson::test
