#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/int_or_string.h>
#include <keelson/core/json.h>

/// What a pod is made of. Words such as `Always` and `TCP`, and all meanings, are those of
/// Kubernetes. An empty string or optional stands for the default.
namespace keelson::scheduler {

using StringMap = std::map<std::string, std::string, std::less<>>;

struct Resources {
  std::optional<std::int64_t> cpu_millis;  ///< 1000 is one core.
  std::optional<std::int64_t> memory_bytes;
  StringMap other;  ///< Quantities by name, such as `{"ephemeral-storage", "1Gi"}`.
};

struct KeyReference {
  std::string name;  ///< Of a Config or Secret in the pod's namespace.
  std::string key;   ///< Empty in `EnvFrom`.
  bool optional = false;
};

/// At most one of the last four is set.
struct EnvVar {
  std::string name;
  std::string value;  ///< `$(A)` stands for an earlier variable.
  std::optional<KeyReference> config;
  std::optional<KeyReference> secret;
  std::string field;  ///< Of the pod, such as `metadata.name`.
};

/// A variable for each key of a Config or Secret.
struct EnvFrom {
  std::string prefix;
  std::optional<KeyReference> config;
  std::optional<KeyReference> secret;
};

struct ContainerPort {
  std::string name;
  std::int32_t container_port = 0;
  std::int32_t host_port = 0;
  std::string protocol;  ///< `TCP` or `UDP`.
  std::string host_ip;
};

struct VolumeMount {
  std::string name;
  std::string mount_path;
  bool read_only = false;
  std::string sub_path;
  std::string sub_path_expr;
};

struct HttpHeader {
  std::string name;
  std::string value;
};

struct HttpProbe {
  std::string path;
  IntOrString port;
  std::string scheme;  ///< `HTTP` or `HTTPS`.
  std::string host;
  std::vector<HttpHeader> headers;
};

/// Exactly one of the first three is set.
struct Probe {
  std::vector<std::string> command;
  std::optional<HttpProbe> http;
  std::optional<IntOrString> tcp_port;
  std::optional<std::chrono::seconds> initial_delay;
  std::optional<std::chrono::seconds> period;     ///< 10 s by default.
  std::optional<std::chrono::seconds> timeout;    ///< 1 s by default.
  std::optional<std::int32_t> success_threshold;  ///< 1 by default.
  std::optional<std::int32_t> failure_threshold;  ///< 3 by default.
};

struct Container {
  std::string name;
  std::string image;
  std::string image_pull_policy;     ///< `Always`, `IfNotPresent` or `Never`.
  std::vector<std::string> command;  ///< Replaces the image's entry point and its arguments.
  std::vector<std::string> args;     ///< In both, `$(A)` is expanded and `${A}` is just text.
  std::string working_dir;
  std::vector<EnvFrom> env_from;
  std::vector<EnvVar> env;
  std::vector<ContainerPort> ports;
  Resources requests;
  Resources limits;
  std::vector<VolumeMount> volume_mounts;
  std::optional<Probe> readiness_probe;
  std::optional<Probe> liveness_probe;
  std::optional<Probe> startup_probe;
  std::optional<std::int64_t> run_as_user;
  std::optional<std::int64_t> run_as_group;
  bool privileged = false;
  bool read_only_root = false;
  bool tty = false;
  bool open_stdin = false;
};

struct KeyToPath {
  std::string key;
  std::string path;
  std::optional<std::int32_t> mode;
};

struct ConfigVolume {
  std::string name;
  std::vector<KeyToPath> items;              ///< Empty: a file for each key.
  std::optional<std::int32_t> default_mode;  ///< 0644 by default.
  bool optional = false;
};

struct EmptyDirVolume {
  std::string medium;  ///< `Memory`, or empty for a disk.
  std::optional<std::int64_t> size_limit_bytes;
};

struct HostPathVolume {
  std::string path;
  std::string type;  ///< Such as `DirectoryOrCreate`.
};

/// Storage that outlives the pod.
struct ClaimVolume {
  std::string name;
  bool read_only = false;
};

/// Exactly one source is set.
struct Volume {
  std::string name;
  std::optional<ConfigVolume> config;
  std::optional<EmptyDirVolume> empty_dir;
  std::optional<HostPathVolume> host_path;
  std::optional<ClaimVolume> claim;
  Json other;  ///< A source that only Kubernetes has, as in a manifest: `{"nfs": {...}}`.
};

struct PodSpec {
  std::vector<Container> init_containers;
  std::vector<Container> containers;
  std::vector<Volume> volumes;
  std::string restart_policy;                             ///< `Always`, `OnFailure` or `Never`.
  std::optional<std::chrono::seconds> termination_grace;  ///< 30 s by default.
  std::optional<std::chrono::seconds> active_deadline;
  StringMap node_selector;
  std::string node_name;
  bool host_network = false;
  std::string hostname;
  std::string priority_class_name;
  std::optional<std::int32_t> priority;
};

struct PodTemplate {
  std::string name;
  std::string ns;
  StringMap labels;
  StringMap annotations;
  PodSpec spec;
};

}  // namespace keelson::scheduler
