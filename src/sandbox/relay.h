#pragma once

#include <memory>
#include <thread>

#include <keelson/sandbox/real_node.h>

#include "descriptor.h"

namespace keelson::sandbox {

/// Passes connections to a port of our loopback on to the same port of a real node's.
class Relay {
 public:
  [[nodiscard]] static Result<std::unique_ptr<Relay>> start(const RealNode& node, int port);
  ~Relay();

 private:
  Relay() = default;
  void serve(int port) const;

  Descriptor listener_;
  Descriptor stopped_;
  std::thread thread_;
};

}  // namespace keelson::sandbox
