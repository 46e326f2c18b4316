#include "objects/pods.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "objects/flags.h"
#include "plan/version.h"

namespace keelson::etcd::objects {
namespace {

constexpr std::string_view data_volume = "etcd-data";

std::string pod_annotation(std::string_view name) {
  return "etcd.keelson.dev/" + std::string(name);
}

std::string_view annotation_of(const Json& pod, std::string_view name) {
  return pod["metadata"]["annotations"][pod_annotation(name)].string_or();
}

std::string peer_url_of(const Blueprint& blueprint, const PodPlan& plan) {
  return plan.peer_url.empty() ? blueprint.peer_url(plan.ordinal) : plan.peer_url;
}

/// The flags that etcd gets through its environment. A member that is to join a cluster of which
/// it knows only itself has nobody to ask, and gives up: that is the seal.
Flags start_flags(const Blueprint& blueprint, const PodPlan& plan) {
  const std::string alone = blueprint.member(plan.ordinal) + "=" + peer_url_of(blueprint, plan);
  return {{"initial-cluster", plan.start == Start::join ? plan.initial_cluster : alone},
          {"initial-cluster-state", plan.start == Start::found ? "new" : "existing"}};
}

Json environment(const Blueprint& blueprint) {
  Json variables = Json::array();
  for (const std::string flag :
       {"initial-cluster", "initial-cluster-state", "initial-cluster-token"}) {
    if (is_set_by_user(blueprint, flag)) continue;
    Json& variable = variables.push_back(Json::object({{"name", variable_of(flag)}}));
    variable["valueFrom"]["fieldRef"]["fieldPath"] =
        fmt::format("metadata.annotations['{}']", pod_annotation(flag));
  }
  for (const Json& variable : blueprint.pod_template["env"].items()) variables.push_back(variable);
  return variables;
}

Json confinement() { return Json::object({{"allowPrivilegeEscalation", false}}); }

constexpr std::string_view running_probe = "/metrics";

/// A full member must stay behind the Service, for the reads and the deletes that free space.
/// Before these releases `/health` can't pass over NOSPACE, or over only one member's alarm.
std::string_view probe_path(const Blueprint& blueprint) {
  const Version version = Version::parse(blueprint.version).value_or(Version());
  const bool excludes =
      version >= Version{3, 5, 2} || (version >= Version{3, 4, 19} && version < Version{3, 5});
  return excludes ? "/health?exclude=NOSPACE" : running_probe;
}

Json etcd_container(const Blueprint& blueprint, const PodPlan& plan) {
  const auto port = [](std::string_view name, int number) {
    return Json::object({{"name", name}, {"containerPort", number}});
  };
  Json container = Json::object(
      {{"name", container_name},
       {"image", blueprint.image()},
       {"imagePullPolicy", "IfNotPresent"},
       {"command", Json::array({"etcd"})},
       {"env", environment(blueprint)},
       {"ports", Json::array({port("peer", peer_port), port("client", blueprint.client_port),
                              port("metrics", health_port(blueprint))})},
       {"securityContext", confinement()},
       // Why it exited is then in the pod's status.
       {"terminationMessagePolicy", "FallbackToLogsOnError"}});
  for (const auto& [name, value] :
       member_flags(blueprint, plan.ordinal, peer_url_of(blueprint, plan))) {
    container["args"].push_back(fmt::format("--{}={}", name, value));
  }
  // There is no liveness probe: it would restart healthy members that have lost their quorum.
  container["readinessProbe"] = Json::object(
      {{"httpGet", Json::object({{"path", probe_path(blueprint)}, {"port", "metrics"}})},
       {"periodSeconds", 2},
       {"timeoutSeconds", 5},
       {"failureThreshold", 3}});
  if (const Json& resources = blueprint.pod_template["resources"]; !resources.empty()) {
    container["resources"] = resources;
  }
  return container;
}

Json dns_check(const Blueprint& blueprint, int ordinal) {
  constexpr std::string_view script =
      R"(left=15; until nslookup "$1"; do left=`expr $left - 1` || exit 1; sleep 1; done)";
  return Json::object(
      {{"name", "check-dns"},
       {"image", blueprint.init_image},
       {"command", Json::array({"/bin/sh", "-c", script, "sh", blueprint.member_host(ordinal)})},
       {"securityContext", confinement()}});
}

void add_volume(Json& spec, std::string_view name, std::string_view path, Json source) {
  source["name"] = name;
  spec["volumes"].push_back(std::move(source));
  spec["containers"][0]["volumeMounts"].push_back(
      Json::object({{"name", name}, {"mountPath", path}}));
}

/// A preference, so that a cluster also runs on fewer nodes than it has members.
Json spread_over_nodes(const Blueprint& blueprint) {
  Json term = Json::object({{"topologyKey", "kubernetes.io/hostname"}});
  term["labelSelector"]["matchLabels"][cluster_label] = blueprint.name;
  Json rule;
  rule["preferredDuringSchedulingIgnoredDuringExecution"].push_back(
      Json::object({{"weight", 100}, {"podAffinityTerm", std::move(term)}}));
  return rule;
}

/// All that only a restart changes.
Json lasting_part(const Blueprint& blueprint, const PodPlan& plan) {
  const Json& wishes = blueprint.pod_template;
  Json spec = Json::object({{"hostname", blueprint.member(plan.ordinal)},
                            {"subdomain", blueprint.headless_service()},
                            {"automountServiceAccountToken", false},
                            // A Service named etcd would give variables that etcd takes for flags.
                            {"enableServiceLinks", false},
                            {"containers", Json::array({etcd_container(blueprint, plan)})}});
  if (!blueprint.init_image.empty()) {
    spec["initContainers"].push_back(dns_check(blueprint, plan.ordinal));
  }
  Json data;
  data["persistentVolumeClaim"]["claimName"] = blueprint.claim(plan.ordinal);
  add_volume(spec, data_volume, data_path, std::move(data));
  for (const Leaf* leaf : {&blueprint.tls.server, &blueprint.tls.peer, &blueprint.tls.client}) {
    if (!*leaf) continue;
    Json source;
    source["secret"]["secretName"] = leaf->secret;
    add_volume(spec, "etcd-" + leaf->role + "-tls", mount_path(*leaf), std::move(source));
  }
  for (const std::string_view field : {"affinity", "tolerations", "topologySpreadConstraints"}) {
    if (!wishes[field].empty()) spec[field] = wishes[field];
  }
  if (!wishes["affinity"].contains("podAntiAffinity")) {
    spec["affinity"]["podAntiAffinity"] = spread_over_nodes(blueprint);
  }

  Json made = Json::object({{"apiVersion", "v1"}, {"kind", "Pod"}, {"spec", std::move(spec)}});
  Json& metadata = made["metadata"];
  metadata["labels"] = wishes["labels"].members();
  metadata["labels"][cluster_label] = blueprint.name;
  metadata["annotations"] = wishes["annotations"].members();
  metadata["annotations"][pod_annotation("trust")] = plan.trust;
  return made;
}

const Json& etcd_entry(const Json& containers) {
  static const Json none;
  const auto found = std::ranges::find_if(
      containers.items(), [](const Json& each) { return each["name"] == container_name; });
  return found == containers.items().end() ? none : *found;
}

std::string url_of_port(const Json& pod, std::string_view scheme, std::string_view name) {
  std::string host(pod["status"]["podIP"].string_or());
  if (host.empty()) return {};
  if (host.find(':') != host.npos) host = "[" + host + "]";
  for (const Json& port : etcd_entry(pod["spec"]["containers"])["ports"].items()) {
    if (port["name"] != name) continue;
    return fmt::format("{}://{}:{}", scheme, host, port["containerPort"].int_or());
  }
  return {};
}

bool ended_without_data(const Json& pod, std::string_view run) {
  if (revision_of(pod).empty() || start_of(pod) != Start::resume) return false;
  const Json& ended = etcd_entry(pod["status"]["containerStatuses"])[run]["terminated"];
  // etcd asks its peers who they are only when it has no log of its own.
  return ended["message"].string_or().find("cannot fetch cluster info from peer urls") !=
         std::string_view::npos;
}

}  // namespace

Json pod(const Blueprint& blueprint, const PodPlan& plan) {
  Json made = lasting_part(blueprint, plan);
  made["spec"]["containers"][0]["args"].push_back(
      fmt::format("--data-dir={}", plan.data_dir.empty() ? data_path : plan.data_dir));
  Json& metadata = made["metadata"];
  metadata["name"] = blueprint.member(plan.ordinal);
  metadata["namespace"] = blueprint.ns;
  metadata["ownerReferences"].push_back(blueprint.owner());
  metadata["labels"][voting_label] = plan.voting ? "true" : "false";
  Json& annotations = metadata["annotations"];
  annotations[pod_annotation("revision")] = revision(blueprint, plan);
  annotations[pod_annotation("initial-cluster-token")] =
      plan.token.empty() ? blueprint.uid : plan.token;
  for (const auto& [flag, value] : start_flags(blueprint, plan)) {
    annotations[pod_annotation(flag)] = value;
  }
  return made;
}

std::string revision(const Blueprint& blueprint, const PodPlan& plan) {
  return short_hash(lasting_part(blueprint, plan).dump());
}

Json seal_patch(const Blueprint& blueprint, int ordinal) {
  Json patch;
  for (const auto& [flag, value] : start_flags(blueprint, {.ordinal = ordinal})) {
    patch["metadata"]["annotations"][pod_annotation(flag)] = value;
  }
  return patch;
}

Json voting_patch(bool voting) {
  Json patch;
  patch["metadata"]["labels"][voting_label] = voting ? "true" : "false";
  return patch;
}

std::string revision_of(const Json& pod) { return std::string(annotation_of(pod, "revision")); }

std::string trust_of(const Json& pod) { return std::string(annotation_of(pod, "trust")); }

Start start_of(const Json& pod) {
  if (annotation_of(pod, "initial-cluster-state") == "new") return Start::found;
  const bool knows_others = annotation_of(pod, "initial-cluster").find(',') != std::string::npos;
  return knows_others ? Start::join : Start::resume;
}

std::string endpoint_of(const Json& pod) {
  const Json& container = etcd_entry(pod["spec"]["containers"]);
  const bool secure = std::ranges::any_of(container["volumeMounts"].items(), [](const Json& mount) {
    return mount["name"] == "etcd-server-tls";
  });
  return url_of_port(pod, secure ? "https" : "http", "client");
}

std::string metrics_url_of(const Json& pod) { return url_of_port(pod, "http", "metrics"); }

bool is_ready_without_quorum(const Json& pod) {
  return etcd_entry(pod["spec"]["containers"])["readinessProbe"]["httpGet"]["path"] ==
         running_probe;
}

std::int64_t quota_of(const Json& pod) {
  if (revision_of(pod).empty()) return 0;
  const Json& container = etcd_entry(pod["spec"]["containers"]);
  std::string_view text;
  for (const Json& variable : container["env"].items()) {
    if (variable["name"] == "ETCD_QUOTA_BACKEND_BYTES") text = variable["value"].string_or();
  }
  constexpr std::string_view flag = "--quota-backend-bytes=";
  for (const Json& argument : container["args"].items()) {
    if (argument.string_or().starts_with(flag)) text = argument.string_or().substr(flag.size());
  }
  const std::int64_t bytes = parse_int(text).value_or(0);
  return bytes > 0 ? bytes : bytes < 0 ? INT64_MAX : std::int64_t{2} << 30;
}

bool found_no_data(const Json& pod) {
  const Json& state = etcd_entry(pod["status"]["containerStatuses"])["state"];
  return !state.contains("running") &&
         ended_without_data(pod, state.contains("terminated") ? "state" : "lastState");
}

bool looks_for_data_again(const Json& pod, Time now) {
  // A run that has lasted longer found its data, whatever the one before it said.
  constexpr std::chrono::minutes longest_look(1);
  const Json& state = etcd_entry(pod["status"]["containerStatuses"])["state"];
  const auto started = parse_time(state["running"]["startedAt"].string_or());
  return started && now - *started < longest_look && ended_without_data(pod, "lastState");
}

}  // namespace keelson::etcd::objects
