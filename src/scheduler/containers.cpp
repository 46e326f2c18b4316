#include <algorithm>
#include <set>

#include <keelson/core/text.h>
#include <keelson/scheduler/containers.h>

namespace keelson::scheduler {
namespace {

/// An optional Config that is missing counts as empty.
Result<Config> config_or_empty(const FindConfig& find, const std::string& name, bool optional) {
  auto found = find(name);
  if (!failed_with(found, Code::not_found)) return found;
  if (optional) return Config{};
  return fail(Code::invalid, "there is no ConfigMap " + quote(name) +
                                 "; create it first, or mark the reference as optional");
}

Failure missing_key(const std::string& config, const std::string& key) {
  return fail(Code::invalid, "the ConfigMap " + quote(config) + " has no key " + quote(key));
}

Usage usage_of_container(const Container& container) {
  const Resources& limits = container.limits;
  return {container.requests.cpu_millis.value_or(limits.cpu_millis.value_or(0)),
          limits.cpu_millis.value_or(0),
          container.requests.memory_bytes.value_or(limits.memory_bytes.value_or(0)),
          limits.memory_bytes.value_or(0)};
}

}  // namespace

std::string expand(std::string_view text, const StringMap& variables) {
  std::string out;
  while (!text.empty()) {
    const std::size_t close = text.starts_with("$(") ? text.find(')') : std::string_view::npos;
    std::size_t taken = 1;
    if (close != std::string_view::npos) {
      const auto known = variables.find(text.substr(2, close - 2));
      taken = close + 1;
      out += known != variables.end() ? std::string_view(known->second) : text.substr(0, taken);
    } else {
      out += text.front();
      if (text.starts_with("$$")) taken = 2;
    }
    text.remove_prefix(taken);
  }
  return out;
}

Result<StringMap> environment_of(const Container& container, const FindConfig& config,
                                 const FindField& field) {
  // The kernel's limit for one variable. Without it, each could double the one before.
  constexpr std::size_t max_value_bytes = std::size_t{128} << 10;
  StringMap variables;
  for (const EnvFrom& source : container.env_from) {
    if (!source.config) continue;
    const Config found =
        KEELSON_TRY(config_or_empty(config, source.config->name, source.config->optional));
    for (const auto& [key, value] : found.data) variables[source.prefix + key] = value;
  }
  for (const EnvVar& variable : container.env) {
    std::string value;
    if (const auto& from = variable.config) {
      const Config found = KEELSON_TRY(config_or_empty(config, from->name, from->optional));
      const auto entry = found.data.find(from->key);
      if (entry == found.data.end() && from->optional) continue;
      if (entry == found.data.end()) return missing_key(from->name, from->key);
      value = entry->second;
    } else if (!variable.field.empty()) {
      value = KEELSON_TRY(field(variable.field));
    } else {
      value = expand(variable.value, variables);
    }
    if (value.size() > max_value_bytes) {
      return fail(Code::limit_exceeded,
                  "the variable " + quote(variable.name) + " is longer than 128 KiB; use a file");
    }
    variables[variable.name] = std::move(value);
  }
  return variables;
}

Result<std::vector<ConfigFile>> files_of(const ConfigVolume& volume, const FindConfig& config) {
  Config found = KEELSON_TRY(config_or_empty(config, volume.name, volume.optional));
  found.data.merge(found.binary_data);
  std::vector<KeyToPath> items = volume.items;
  if (items.empty()) {
    for (const auto& entry : found.data) items.push_back({entry.first, entry.first});
  }
  std::vector<ConfigFile> files;
  for (const KeyToPath& item : items) {
    const auto entry = found.data.find(item.key);
    if (entry == found.data.end() && volume.optional) continue;
    if (entry == found.data.end()) return missing_key(volume.name, item.key);
    if (item.path.empty() || item.path.front() == '/' ||
        ("/" + item.path + "/").find("/../") != std::string::npos) {
      return fail(Code::invalid, "the path " + quote(item.path) + " leads out of its volume");
    }
    files.push_back({item.path, item.key, entry->second,
                     item.mode.value_or(volume.default_mode.value_or(0644))});
  }
  return files;
}

std::vector<std::string> configs_used(const PodSpec& spec) {
  std::set<std::string> names;
  for (const auto* containers : {&spec.init_containers, &spec.containers}) {
    for (const Container& container : *containers) {
      for (const EnvFrom& source : container.env_from) {
        if (source.config) names.insert(source.config->name);
      }
      for (const EnvVar& variable : container.env) {
        if (variable.config) names.insert(variable.config->name);
      }
    }
  }
  for (const Volume& volume : spec.volumes) {
    if (volume.config) names.insert(volume.config->name);
  }
  return {names.begin(), names.end()};
}

std::optional<std::int32_t> port_number(const PodSpec& spec, const IntOrString& port) {
  if (port.is_int()) return port.int_value();
  for (const Container& container : spec.containers) {
    for (const ContainerPort& declared : container.ports) {
      if (declared.name == port.text()) return declared.container_port;
    }
  }
  return std::nullopt;
}

bool selects(const StringMap& selector, const StringMap& labels) {
  return !selector.empty() && std::ranges::includes(labels, selector);
}

Usage usage_of(const PodSpec& spec) {
  Usage total;
  for (const auto amount : {&Usage::cpu_request_millis, &Usage::cpu_limit_millis,
                            &Usage::memory_request_bytes, &Usage::memory_limit_bytes}) {
    for (const Container& container : spec.containers) {
      if (__builtin_add_overflow(total.*amount, usage_of_container(container).*amount,
                                 &(total.*amount))) {
        total.*amount = INT64_MAX;
      }
    }
    for (const Container& container : spec.init_containers) {
      total.*amount = std::max(total.*amount, usage_of_container(container).*amount);
    }
  }
  return total;
}

}  // namespace keelson::scheduler
