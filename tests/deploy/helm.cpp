#include "deploy/helm.h"

#include <cstdlib>
#include <stdexcept>

#include <keelson/core/yaml.h>

#include "support/must.h"

namespace keelson::test::deploy {
namespace {

std::string helm_program() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string root = cache != nullptr && *cache == '/'
                               ? cache
                               : std::string(home != nullptr ? home : "") + "/.cache";
  for (const std::string& name : Words{root + "/keelson/helm/bin/helm", "helm"}) {
    if (const auto path = find_program(name)) return *path;
  }
  throw std::runtime_error("these tests need Helm 4; run scripts/test deploy");
}

}  // namespace

Output helm(Words arguments, std::string input, const std::string& kubeconfig) {
  arguments.emplace_back("--namespace=keelson");
  // Its caches go beside the kubeconfig, and so end with the cluster.
  const Command command{.program = helm_program(),
                        .arguments = std::move(arguments),
                        .environment = {{"KUBECONFIG", kubeconfig}, {"HOME", kubeconfig + ".d"}},
                        .inherit_environment = false};
  return must(
      run_process(command, {.input = std::move(input), .timeout = std::chrono::minutes(6)}));
}

std::string succeeded(Output output) {
  if (!output.status.ok()) throw std::runtime_error(output.out + output.err);
  return std::move(output.out);
}

std::string id_of(const Json& object) {
  std::string id(object["kind"].string_or());
  for (const char* field : {"namespace", "name"}) {
    id.append("/").append(object["metadata"][field].string_or());
  }
  return id;
}

Json objects_in(const std::string& manifest) {
  Json objects = Json::object();
  for (const Json& object : must(parse_manifest(manifest))) {
    if (objects.contains(id_of(object))) throw std::runtime_error("two of " + id_of(object));
    objects[id_of(object)] = object;
  }
  return objects;
}

}  // namespace keelson::test::deploy
