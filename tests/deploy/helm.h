#pragma once

#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/process.h>

namespace keelson::test::deploy {

using Words = std::vector<std::string>;

/// Helm, for the namespace `keelson`, with none of the user's settings. `input` is what `-f -`
/// reads. Without a kubeconfig it has no cluster.
[[nodiscard]] Output helm(Words arguments, std::string input = {},
                          const std::string& kubeconfig = "/dev/null");

/// What it printed. Throws unless it succeeded.
std::string succeeded(Output output);

/// `KIND/NAMESPACE/NAME`
[[nodiscard]] std::string id_of(const Json& object);

/// The objects of a manifest, by `id_of`.
[[nodiscard]] Json objects_in(const std::string& manifest);

}  // namespace keelson::test::deploy
