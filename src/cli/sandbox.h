#pragma once

#include <stop_token>
#include <string>

#include <keelson/sandbox/background.h>

namespace keelson::cli {

/// What `keelson sandbox up` does, without its messages. `directory` is absolute.
[[nodiscard]] Result<sandbox::BackgroundStatus> start_sandbox(const std::string& directory,
                                                              const sandbox::NodeOptions& nodes,
                                                              std::stop_token stop,
                                                              bool real_node = false);

/// `export KUBECONFIG=PATH` and a newline, quoted for a shell.
[[nodiscard]] std::string export_kubeconfig_line(const std::string& path);

/// A line that adds the kubectl of `scripts/build` to PATH, or nothing if PATH has one.
[[nodiscard]] std::string export_kubectl_line();

}  // namespace keelson::cli
