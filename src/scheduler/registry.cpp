#include "registry.h"

#include <map>
#include <mutex>

#include <keelson/core/text.h>

#include "builtin.h"

namespace keelson::scheduler {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::string, AdapterFactory, std::less<>> factories{
      {"docker_compose", open_compose},
      {"k3s", open_k3s},
      {"k8s", open_kubernetes},
      {"nomad", open_nomad},
  };
};

Registry& registry() {
  static Registry shared;
  return shared;
}

}  // namespace

Result<> register_adapter(std::string name, AdapterFactory factory) {
  if (name.empty() || !factory) return fail(Code::invalid, "an adapter needs a name and a factory");
  const std::lock_guard lock(registry().mutex);
  if (registry().factories.contains(name)) {
    return fail(Code::already_exists, "there is already an adapter called " + quote(name));
  }
  registry().factories[std::move(name)] = std::move(factory);
  return {};
}

std::vector<std::string> adapter_names() {
  const std::lock_guard lock(registry().mutex);
  std::vector<std::string> names;
  names.reserve(registry().factories.size());
  for (const auto& entry : registry().factories) names.push_back(entry.first);
  return names;
}

Result<AdapterFactory> find_adapter(std::string_view name) {
  const std::lock_guard lock(registry().mutex);
  std::string known;
  for (const auto& [candidate, factory] : registry().factories) {
    if (candidate == name) return factory;
    known.append(known.empty() ? "" : ", ").append(candidate);
  }
  return fail(Code::not_found, "there is no backend " + quote(name) + "; choose one of " + known);
}

}  // namespace keelson::scheduler
