#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/key.h>
#include <keelson/core/time.h>
#include <keelson/scheduler/pod_spec.h>

/// The objects that every backend has, as plain values. Writes ignore `status`.
namespace keelson::scheduler {

enum class Kind {
  node,
  ns,
  config,
  service,
  pod,
  replication_controller,
  stateful_set,
  daemon_set,
  deployment,
  replica_set,
};

struct KindInfo {
  Kind kind;
  std::string_view name;  ///< As in a manifest, where a Config is a `ConfigMap`.
  std::string_view api_version;
  std::string_view plural;
  std::string_view short_name;
  bool namespaced = true;
  bool workload = false;  ///< Whether its type is `Workload`.
};

inline constexpr std::array<KindInfo, 10> kinds{{
    {Kind::node, "Node", "v1", "nodes", "no", false},
    {Kind::ns, "Namespace", "v1", "namespaces", "ns", false},
    {Kind::config, "ConfigMap", "v1", "configmaps", "cm"},
    {Kind::service, "Service", "v1", "services", "svc"},
    {Kind::pod, "Pod", "v1", "pods", "po"},
    {Kind::replication_controller, "ReplicationController", "v1", "replicationcontrollers", "rc",
     true, true},
    {Kind::stateful_set, "StatefulSet", "apps/v1", "statefulsets", "sts", true, true},
    {Kind::daemon_set, "DaemonSet", "apps/v1", "daemonsets", "ds", true, true},
    {Kind::deployment, "Deployment", "apps/v1", "deployments", "deploy", true, true},
    {Kind::replica_set, "ReplicaSet", "apps/v1", "replicasets", "rs", true, true},
}};

[[nodiscard]] constexpr const KindInfo& info(Kind kind) {
  return kinds[static_cast<std::size_t>(kind)];
}

/// By its name, plural or short name, in any case. `config` and `deployments.apps` count too.
[[nodiscard]] std::optional<Kind> find_kind(std::string_view name);

/// What made an object.
struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
};

struct Metadata {
  std::string name;
  std::string ns;
  StringMap labels;
  StringMap annotations;
  std::vector<Owner> owners;

  // The backend sets the rest.

  std::string uid;  ///< Differs between two objects that had one name in turn.
  /// Opaque. An update fails with `Code::conflict` unless this is empty or still holds.
  std::string resource_version;
  std::int64_t generation = 0;
  std::optional<Time> created;
  std::optional<Time> deleted;  ///< Set while it is being deleted.
  /// The whole manifest as it was read. An update writes only what differs from it.
  Json raw;

  [[nodiscard]] Key key() const { return {ns, name}; }
  /// `raw`, as YAML.
  [[nodiscard]] std::string yaml() const;
};

struct Condition {
  std::string type;
  std::string status;  ///< `True`, `False` or `Unknown`.
  std::string reason;
  std::string message;
  std::optional<Time> last_probe_time;
  std::optional<Time> last_transition_time;
};

struct NodeAddress {
  std::string type;  ///< Such as `InternalIP`.
  std::string address;
};

struct Node {
  struct Status {
    Resources capacity;
    Resources allocatable;
    std::string phase;
    std::vector<Condition> conditions;
    std::vector<NodeAddress> addresses;
    std::string version;  ///< Of the kubelet, Nomad client or Docker engine.
  };

  Metadata metadata;
  bool unschedulable = false;
  Status status;
};

struct Namespace {
  Metadata metadata;
  std::string phase;  ///< `Active` or `Terminating`.
};

struct Config {
  Metadata metadata;
  StringMap data;
  StringMap binary_data;  ///< The bytes themselves, not base64.
  StringMap reserved;     ///< Yours: kept in an annotation, and never shown to a pod.
};

struct ServicePort {
  std::string name;
  std::string protocol;
  std::int32_t port = 0;
  std::optional<IntOrString> target_port;  ///< `port` by default.
  std::int32_t node_port = 0;
};

struct Service {
  Metadata metadata;
  std::vector<ServicePort> ports;
  StringMap selector;
  std::string type;  ///< `ClusterIP`, `NodePort` or `LoadBalancer`.
  std::string cluster_ip;
  std::vector<std::string> external_ips;
  std::string session_affinity;
  std::string load_balancer_ip;
};

struct ContainerStatus {
  /// In a state, `reason` is one word, such as `Completed`.
  struct State {
    std::string reason;
    std::string message;
    std::optional<std::int32_t> exit_code;
    std::optional<Time> started;
    std::optional<Time> finished;
  };

  std::string name;
  std::string image;
  bool ready = false;
  std::int32_t restart_count = 0;
  std::optional<State> waiting;  ///< One of these three is set.
  std::optional<State> running;
  std::optional<State> terminated;
};

struct Pod {
  struct Status {
    std::string phase;  ///< `Pending`, `Running`, `Succeeded`, `Failed` or `Unknown`.
    std::string reason;
    std::string message;
    std::string host_ip;
    std::string pod_ip;
    std::optional<Time> start_time;
    std::vector<Condition> conditions;  ///< `Ready` is among them.
    std::vector<ContainerStatus> init_containers;
    std::vector<ContainerStatus> containers;
  };

  Metadata metadata;
  PodSpec spec;
  Status status;
};

struct Strategy {
  std::string type;  ///< `RollingUpdate`, or a Deployment's `Recreate`, or the others' `OnDelete`.
  std::optional<IntOrString> max_unavailable;
  std::optional<IntOrString> max_surge;
};

struct SelectorExpression {
  std::string key;
  std::string op;  ///< `In`, `NotIn`, `Exists` or `DoesNotExist`.
  std::vector<std::string> values;
};

/// Storage of its own for each replica of a StatefulSet. Containers mount it by its name.
struct ClaimTemplate {
  std::string name;
  std::vector<std::string> access_modes;
  std::string storage_class;
  std::optional<std::int64_t> storage_bytes;
};

/// A Deployment, ReplicaSet, ReplicationController, StatefulSet or DaemonSet. Setting a field that
/// its kind lacks is an error.
struct Workload {
  /// A DaemonSet counts nodes.
  struct Status {
    std::int32_t replicas = 0;  ///< That exist: a DaemonSet's `currentNumberScheduled`.
    std::int32_t ready = 0;
    std::int32_t available = 0;
    std::int32_t updated = 0;        ///< Not for a ReplicaSet or ReplicationController.
    std::int32_t unavailable = 0;    ///< Deployment and DaemonSet.
    std::int32_t fully_labeled = 0;  ///< ReplicaSet and ReplicationController.
    std::int32_t current = 0;        ///< StatefulSet: those of `current_revision`.
    std::int32_t desired = 0;        ///< DaemonSet.
    std::int32_t misscheduled = 0;   ///< DaemonSet.
    std::string current_revision;    ///< StatefulSet.
    std::string update_revision;     ///< StatefulSet.
    std::int64_t observed_generation = 0;
    std::vector<Condition> conditions;
  };

  Kind kind = Kind::deployment;
  Metadata metadata;
  std::optional<std::int32_t> replicas;  ///< 1 by default. Not for a DaemonSet.
  StringMap selector;
  std::vector<SelectorExpression> selector_expressions;  ///< Not for a ReplicationController.
  PodTemplate pod_template;
  std::optional<std::chrono::seconds> min_ready;
  Strategy strategy;                                      ///< Deployment, StatefulSet, DaemonSet.
  bool paused = false;                                    ///< Deployment.
  std::optional<std::chrono::seconds> progress_deadline;  ///< Deployment.
  std::string service_name;                               ///< StatefulSet.
  std::vector<ClaimTemplate> claim_templates;             ///< StatefulSet.
  Status status;

  [[nodiscard]] std::string_view api_version() const { return info(kind).api_version; }
};

/// Something that happened to a pod.
struct Event {
  std::string type;  ///< `Normal` or `Warning`.
  std::string reason;
  std::string message;
  std::string source;  ///< The component.
  std::string source_host;
  std::optional<Time> first_time;
  std::optional<Time> last_time;
  std::optional<Time> event_time;
  std::int32_t count = 0;
  std::string action;
  std::string reporting_component;
  std::string reporting_instance;
};

/// What is asked for, with 0 for nothing.
struct Usage {
  std::int64_t cpu_request_millis = 0;
  std::int64_t cpu_limit_millis = 0;
  std::int64_t memory_request_bytes = 0;
  std::int64_t memory_limit_bytes = 0;

  friend bool operator==(const Usage&, const Usage&) = default;
};

struct PodUsage {
  Key pod;
  Usage usage;
};

struct NodeDetail {
  Node node;                   ///< With its capacity and what is allocatable.
  std::vector<PodUsage> pods;  ///< Those that haven't finished, by key.
  Usage total;
};

}  // namespace keelson::scheduler
