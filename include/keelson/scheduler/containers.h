#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>
#include <keelson/scheduler/model.h>

/// What the kubelet does for a container, for adapters whose backend has no kubelet.
namespace keelson::scheduler {

/// Gives a Config of the pod's namespace, or `Code::not_found`.
using FindConfig = std::function<Result<Config>(const std::string& name)>;
/// Gives the value of a pod's field such as `metadata.name`, or refuses.
using FindField = std::function<Result<std::string>(const std::string& path)>;

/// Replaces each `$(A)` whose variable is known, and `$$` by `$`. All else stays, `${A}` too.
[[nodiscard]] std::string expand(std::string_view text, const StringMap& variables);

/// The container's variables: `env_from`, then `env` in order and expanded. A missing Config or key
/// is an error unless it is optional. Secrets are for the caller to refuse first.
[[nodiscard]] Result<StringMap> environment_of(const Container& container, const FindConfig& config,
                                               const FindField& field);

struct ConfigFile {
  std::string path;  ///< Within the volume, without `..`.
  std::string key;
  std::string content;
  std::int32_t mode = 0644;
};

[[nodiscard]] Result<std::vector<ConfigFile>> files_of(const ConfigVolume& volume,
                                                       const FindConfig& config);

/// The names of the Configs that a pod refers to, sorted.
[[nodiscard]] std::vector<std::string> configs_used(const PodSpec& spec);

/// The number of a port that a probe or a Service gives by number or by name.
[[nodiscard]] std::optional<std::int32_t> port_number(const PodSpec& spec, const IntOrString& port);

/// Whether `labels` has all of `selector`. As for a Service, an empty one selects nothing.
[[nodiscard]] bool selects(const StringMap& selector, const StringMap& labels);

/// As the Kubernetes scheduler counts: the containers' sum, or the largest init container's if that
/// is more. A limit without a request counts as both.
[[nodiscard]] Usage usage_of(const PodSpec& spec);

}  // namespace keelson::scheduler
