#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include <keelson/client/client.h>

namespace keelson::sandbox {

/// The storage classes of the sandbox, and their provisioner. kube-controller-manager does the
/// binding. It works on its own threads until this object goes.
class Volumes {
 public:
  /// Each volume is a folder in `directory`, which a real node sees as /run/volumes. If that is
  /// empty, volumes are only API objects.
  [[nodiscard]] static Result<std::unique_ptr<Volumes>> start(const Client& client,
                                                              std::string directory,
                                                              const std::stop_token& stop);
  ~Volumes();

 private:
  class State;
  Volumes() = default;

  std::unique_ptr<State> state_;
};

}  // namespace keelson::sandbox
