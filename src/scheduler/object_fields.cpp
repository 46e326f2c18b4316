// Where each field of an object stands in a manifest.
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/scheduler/manifest.h>

#include "codec.h"
#include "leftovers.h"

namespace keelson::scheduler {
namespace {

constexpr std::string_view reserved_annotation = "keelson.dev/reserved";

void carry_kind(Codec& at, Kind kind) {
  std::string name(info(kind).name);
  std::string version(info(kind).api_version);
  at("kind", name);
  at("apiVersion", version);
  if (name != info(kind).name) at.reject("of the kind " + std::string(info(kind).name));
}

}  // namespace

void carry(Codec& at, Owner& owner) {
  at("apiVersion", owner.api_version);
  at("kind", owner.kind);
  at("name", owner.name);
  at("uid", owner.uid);
  at("controller", owner.controller);
}

void carry(Codec& at, Metadata& metadata) {
  at("name", metadata.name);
  at("namespace", metadata.ns);
  at("labels", metadata.labels);
  at("annotations", metadata.annotations);
  at("ownerReferences", metadata.owners);
  at("uid", metadata.uid);
  at("resourceVersion", metadata.resource_version);
  at("generation", metadata.generation);
  at("creationTimestamp", metadata.created);
  at("deletionTimestamp", metadata.deleted);
}

void carry(Codec& at, Condition& condition) {
  at("type", condition.type);
  at("status", condition.status);
  at("reason", condition.reason);
  at("message", condition.message);
  at("lastProbeTime", condition.last_probe_time);
  at("lastTransitionTime", condition.last_transition_time);
}

void carry(Codec& at, NodeAddress& address) {
  at("type", address.type);
  at("address", address.address);
}

void carry(Codec& at, Node& node) {
  carry_kind(at, Kind::node);
  at("metadata", node.metadata);
  at("spec.unschedulable", node.unschedulable);
  at("status.capacity", node.status.capacity);
  at("status.allocatable", node.status.allocatable);
  at("status.phase", node.status.phase);
  at("status.conditions", node.status.conditions);
  at("status.addresses", node.status.addresses);
  at("status.nodeInfo.kubeletVersion", node.status.version);
}

void carry(Codec& at, Namespace& space) {
  carry_kind(at, Kind::ns);
  at("metadata", space.metadata);
  at("status.phase", space.phase);
}

void carry(Codec& at, Config& config) {
  carry_kind(at, Kind::config);
  at("metadata", config.metadata);
  at("data", config.data);
  if (at.writing()) {
    for (const auto& [key, bytes] : config.binary_data) {
      at.json()["binaryData"][key] = base64_encode(bytes);
    }
    Json reserved;
    for (const auto& [key, text] : config.reserved) reserved[key] = text;
    if (reserved.empty()) return;
    at.json()["metadata"]["annotations"][reserved_annotation] = reserved.dump();
    return;
  }
  at("binaryData", config.binary_data);
  for (auto& [key, text] : config.binary_data) {
    auto bytes = base64_decode(text);
    if (!bytes) return at.reject("one whose binaryData is base64, which " + quote(key) + " is not");
    text = *std::move(bytes);
  }
  const auto kept = config.metadata.annotations.find(reserved_annotation);
  if (kept == config.metadata.annotations.end()) return;
  const Json reserved = Json::parse(kept->second).value_or(Json());
  for (const auto& [key, text] : reserved.members()) config.reserved[key] = text.string_or();
  if (!reserved.members().empty()) config.metadata.annotations.erase(kept);
}

void carry(Codec& at, ServicePort& port) {
  at("name", port.name);
  at("protocol", port.protocol);
  at("port", port.port);
  at("targetPort", port.target_port);
  at("nodePort", port.node_port);
}

void carry(Codec& at, Service& service) {
  carry_kind(at, Kind::service);
  at("metadata", service.metadata);
  at("spec.ports", service.ports);
  at("spec.selector", service.selector);
  at("spec.type", service.type);
  at("spec.clusterIP", service.cluster_ip);
  at("spec.externalIPs", service.external_ips);
  at("spec.sessionAffinity", service.session_affinity);
  at("spec.loadBalancerIP", service.load_balancer_ip);
}

void carry(Codec& at, ContainerStatus::State& state) {
  at("reason", state.reason);
  at("message", state.message);
  at("exitCode", state.exit_code);
  at("startedAt", state.started);
  at("finishedAt", state.finished);
}

void carry(Codec& at, ContainerStatus& status) {
  at("name", status.name);
  at("image", status.image);
  at("ready", status.ready);
  at("restartCount", status.restart_count);
  at("state.waiting", status.waiting);
  at("state.running", status.running);
  at("state.terminated", status.terminated);
}

void carry(Codec& at, Pod& pod) {
  carry_kind(at, Kind::pod);
  at("metadata", pod.metadata);
  at("spec", pod.spec);
  at("status.phase", pod.status.phase);
  at("status.reason", pod.status.reason);
  at("status.message", pod.status.message);
  at("status.hostIP", pod.status.host_ip);
  at("status.podIP", pod.status.pod_ip);
  at("status.startTime", pod.status.start_time);
  at("status.conditions", pod.status.conditions);
  at("status.initContainerStatuses", pod.status.init_containers);
  at("status.containerStatuses", pod.status.containers);
}

void carry(Codec& at, SelectorExpression& expression) {
  at("key", expression.key);
  at("operator", expression.op);
  at("values", expression.values);
}

void carry(Codec& at, ClaimTemplate& claim) {
  at("metadata.name", claim.name);
  at("spec.accessModes", claim.access_modes);
  at("spec.storageClassName", claim.storage_class);
  at.bytes("spec.resources.requests.storage", claim.storage_bytes);
}

namespace {

void carry_workload_status(Codec& at, Kind kind, Workload::Status& status) {
  at("status.observedGeneration", status.observed_generation);
  at("status.conditions", status.conditions);
  if (kind == Kind::daemon_set) {
    at("status.currentNumberScheduled", status.replicas);
    at("status.desiredNumberScheduled", status.desired);
    at("status.updatedNumberScheduled", status.updated);
    at("status.numberMisscheduled", status.misscheduled);
    at("status.numberReady", status.ready);
    at("status.numberAvailable", status.available);
    at("status.numberUnavailable", status.unavailable);
    return;
  }
  at("status.replicas", status.replicas);
  at("status.readyReplicas", status.ready);
  at("status.availableReplicas", status.available);
  if (kind == Kind::deployment) {
    at("status.updatedReplicas", status.updated);
    at("status.unavailableReplicas", status.unavailable);
  } else if (kind == Kind::stateful_set) {
    at("status.updatedReplicas", status.updated);
    at("status.currentReplicas", status.current);
    at("status.currentRevision", status.current_revision);
    at("status.updateRevision", status.update_revision);
  } else {
    at("status.fullyLabeledReplicas", status.fully_labeled);
  }
}

}  // namespace

void carry(Codec& at, Workload& workload) {
  if (!at.writing()) {
    const auto named = find_kind(at.json().get("kind").string_or("Deployment"));
    if (!named || !info(*named).workload) return at.reject("of a workload's kind");
    workload.kind = *named;
  }
  const Kind kind = workload.kind;
  carry_kind(at, kind);
  at("metadata", workload.metadata);
  at("spec.template", workload.pod_template);
  at("spec.minReadySeconds", workload.min_ready);
  if (kind != Kind::daemon_set) at("spec.replicas", workload.replicas);
  if (kind == Kind::replication_controller) {
    at("spec.selector", workload.selector);
  } else {
    at("spec.selector.matchLabels", workload.selector);
    at("spec.selector.matchExpressions", workload.selector_expressions);
  }
  if (kind == Kind::deployment) {
    at("spec.strategy.type", workload.strategy.type);
    at("spec.strategy.rollingUpdate.maxUnavailable", workload.strategy.max_unavailable);
    at("spec.strategy.rollingUpdate.maxSurge", workload.strategy.max_surge);
    at("spec.paused", workload.paused);
    at("spec.progressDeadlineSeconds", workload.progress_deadline);
  } else if (kind == Kind::stateful_set || kind == Kind::daemon_set) {
    at("spec.updateStrategy.type", workload.strategy.type);
    at("spec.updateStrategy.rollingUpdate.maxUnavailable", workload.strategy.max_unavailable);
  }
  if (kind == Kind::daemon_set) {
    at("spec.updateStrategy.rollingUpdate.maxSurge", workload.strategy.max_surge);
  } else if (kind == Kind::stateful_set) {
    at("spec.serviceName", workload.service_name);
    at("spec.volumeClaimTemplates", workload.claim_templates);
  }
  carry_workload_status(at, kind, workload.status);
}

void carry(Codec& at, Event& event) {
  at("type", event.type);
  at("reason", event.reason);
  at("message", event.message);
  at("source.component", event.source);
  at("source.host", event.source_host);
  at("firstTimestamp", event.first_time);
  at("lastTimestamp", event.last_time);
  at("eventTime", event.event_time);
  at("count", event.count);
  at("action", event.action);
  at("reportingComponent", event.reporting_component);
  at("reportingInstance", event.reporting_instance);
}

std::string Metadata::yaml() const { return to_yaml(raw); }

template <class T>
Json to_manifest(const T& object) {
  Json manifest = Json::object();
  Codec codec(Codec::Direction::write, manifest);
  carry(codec, const_cast<T&>(object));  // In this direction it is only read.
  return manifest;
}

namespace {

template <class T>
Result<T> take_from(Json& manifest) {
  T object;
  Codec codec(Codec::Direction::read, manifest);
  carry(codec, object);
  KEELSON_TRY(codec.result());
  return object;
}

template <class T>
Result<Json> without_model(Json manifest) {
  KEELSON_TRY(take_from<T>(manifest));
  return manifest;
}

}  // namespace

template <class T>
Result<T> from_manifest(Json manifest) {
  if constexpr (requires(T object) { object.metadata; }) {
    Json consumed = manifest;
    auto object = take_from<T>(consumed);
    if (object) object->metadata.raw = std::move(manifest);
    return object;
  } else {
    return take_from<T>(manifest);
  }
}

Result<Json> leftovers(Kind kind, Json manifest) {
  if (kind == Kind::node) return without_model<Node>(std::move(manifest));
  if (kind == Kind::ns) return without_model<Namespace>(std::move(manifest));
  if (kind == Kind::config) return without_model<Config>(std::move(manifest));
  if (kind == Kind::service) return without_model<Service>(std::move(manifest));
  if (kind == Kind::pod) return without_model<Pod>(std::move(manifest));
  return without_model<Workload>(std::move(manifest));
}

template Json to_manifest(const Node&);
template Result<Node> from_manifest(Json);
template Json to_manifest(const Namespace&);
template Result<Namespace> from_manifest(Json);
template Json to_manifest(const Config&);
template Result<Config> from_manifest(Json);
template Json to_manifest(const Service&);
template Result<Service> from_manifest(Json);
template Json to_manifest(const Pod&);
template Result<Pod> from_manifest(Json);
template Json to_manifest(const Workload&);
template Result<Workload> from_manifest(Json);
template Json to_manifest(const PodTemplate&);
template Result<PodTemplate> from_manifest(Json);
template Json to_manifest(const Event&);
template Result<Event> from_manifest(Json);

}  // namespace keelson::scheduler
