// Where each field of a pod stands in a manifest.
#include "codec.h"

namespace keelson::scheduler {

void carry(Codec& at, KeyReference& reference) {
  at("name", reference.name);
  at("key", reference.key);
  at("optional", reference.optional);
}

void carry(Codec& at, EnvVar& variable) {
  at("name", variable.name);
  at("value", variable.value);
  at("valueFrom.configMapKeyRef", variable.config);
  at("valueFrom.secretKeyRef", variable.secret);
  at("valueFrom.fieldRef.fieldPath", variable.field);
}

void carry(Codec& at, EnvFrom& source) {
  at("prefix", source.prefix);
  at("configMapRef", source.config);
  at("secretRef", source.secret);
}

void carry(Codec& at, ContainerPort& port) {
  at("name", port.name);
  at("containerPort", port.container_port);
  at("hostPort", port.host_port);
  at("protocol", port.protocol);
  at("hostIP", port.host_ip);
}

void carry(Codec& at, VolumeMount& mount) {
  at("name", mount.name);
  at("mountPath", mount.mount_path);
  at("readOnly", mount.read_only);
  at("subPath", mount.sub_path);
  at("subPathExpr", mount.sub_path_expr);
}

void carry(Codec& at, HttpHeader& header) {
  at("name", header.name);
  at("value", header.value);
}

void carry(Codec& at, HttpProbe& http) {
  at("path", http.path);
  at("port", http.port);
  at("scheme", http.scheme);
  at("host", http.host);
  at("httpHeaders", http.headers);
}

void carry(Codec& at, Probe& probe) {
  at("exec.command", probe.command);
  at("httpGet", probe.http);
  at("tcpSocket.port", probe.tcp_port);
  at("initialDelaySeconds", probe.initial_delay);
  at("periodSeconds", probe.period);
  at("timeoutSeconds", probe.timeout);
  at("successThreshold", probe.success_threshold);
  at("failureThreshold", probe.failure_threshold);
}

void carry(Codec& at, Container& container) {
  at("name", container.name);
  at("image", container.image);
  at("imagePullPolicy", container.image_pull_policy);
  at("command", container.command);
  at("args", container.args);
  at("workingDir", container.working_dir);
  at("envFrom", container.env_from);
  at("env", container.env);
  at("ports", container.ports);
  at("resources.requests", container.requests);
  at("resources.limits", container.limits);
  at("volumeMounts", container.volume_mounts);
  at("readinessProbe", container.readiness_probe);
  at("livenessProbe", container.liveness_probe);
  at("startupProbe", container.startup_probe);
  at("securityContext.runAsUser", container.run_as_user);
  at("securityContext.runAsGroup", container.run_as_group);
  at("securityContext.privileged", container.privileged);
  at("securityContext.readOnlyRootFilesystem", container.read_only_root);
  at("tty", container.tty);
  at("stdin", container.open_stdin);
}

void carry(Codec& at, KeyToPath& item) {
  at("key", item.key);
  at("path", item.path);
  at("mode", item.mode);
}

void carry(Codec& at, ConfigVolume& volume) {
  at("name", volume.name);
  at("items", volume.items);
  at("defaultMode", volume.default_mode);
  at("optional", volume.optional);
}

void carry(Codec& at, EmptyDirVolume& volume) {
  at("medium", volume.medium);
  at.bytes("sizeLimit", volume.size_limit_bytes);
}

void carry(Codec& at, HostPathVolume& volume) {
  at("path", volume.path);
  at("type", volume.type);
}

void carry(Codec& at, ClaimVolume& volume) {
  at("claimName", volume.name);
  at("readOnly", volume.read_only);
}

void carry(Codec& at, Volume& volume) {
  if (at.writing() && volume.other.is_object()) at.json() = volume.other;
  at("name", volume.name);
  at("configMap", volume.config);
  at("emptyDir", volume.empty_dir);
  at("hostPath", volume.host_path);
  at("persistentVolumeClaim", volume.claim);
  if (at.writing() || volume.config || volume.empty_dir || volume.host_path || volume.claim) return;
  // Copied and not taken, so that it counts as beyond what other backends can do.
  for (const auto& [key, source] : at.json().members()) {
    if (!source.is_null()) volume.other[key] = source;
  }
}

void carry(Codec& at, PodSpec& spec) {
  if (at.writing()) at.json() = Json::object();
  at("initContainers", spec.init_containers);
  at("containers", spec.containers);
  at("volumes", spec.volumes);
  at("restartPolicy", spec.restart_policy);
  at("terminationGracePeriodSeconds", spec.termination_grace);
  at("activeDeadlineSeconds", spec.active_deadline);
  at("nodeSelector", spec.node_selector);
  at("nodeName", spec.node_name);
  at("hostNetwork", spec.host_network);
  at("hostname", spec.hostname);
  at("priorityClassName", spec.priority_class_name);
  at("priority", spec.priority);
}

void carry(Codec& at, PodTemplate& pod) {
  at("metadata.name", pod.name);
  at("metadata.namespace", pod.ns);
  at("metadata.labels", pod.labels);
  at("metadata.annotations", pod.annotations);
  at("spec", pod.spec);
}

}  // namespace keelson::scheduler
