#include "jobs.h"

#include <algorithm>

#include <keelson/net/crypto.h>
#include <keelson/net/http.h>

#include "archive/bytes.h"
#include "member_volume.h"
#include "plan/version.h"
#include "task.h"

namespace keelson::etcd::backup {
namespace {

/// The user and group of the image that scripts/image builds.
constexpr int image_user = 65532;
constexpr std::string_view tool_container = "restore";

/// The kubelet would expand `$(NAME)` in an argument.
std::string literal_argument(std::string_view text) {
  std::string argument;
  for (const char c : text) argument.append(c == '$' ? 2 : 1, c);
  return argument;
}

Json failure_policy(bool has_tool) {
  const auto fail_on = [](const char* test, Json statuses) {
    return Json::object(
        {{"action", "FailJob"},
         {"onExitCodes", Json::object({{"operator", test}, {"values", std::move(statuses)}})}});
  };
  Json rules;
  Json& evicted = rules.push_back(Json::object({{"action", "Ignore"}}));
  evicted["onPodConditions"][0] = Json::object({{"type", "DisruptionTarget"}, {"status", "True"}});
  rules.push_back(fail_on("In", Json::array({hopeless_status})));
  if (has_tool) {
    // Unless it was killed, the tool would say the same again.
    rules.push_back(fail_on("NotIn", Json::array({137, 143})))["onExitCodes"]["containerName"] =
        tool_container;
  }
  return Json::object({{"rules", std::move(rules)}});
}

/// A pod whose containers run one after another. Each sees the volumes that were added before it.
class JobPod {
 public:
  JobPod(const JobFrame& frame, Json settings) : frame_(frame), settings_(std::move(settings)) {
    spec_ = Json::object({{"restartPolicy", "Never"},
                          {"automountServiceAccountToken", false},
                          {"enableServiceLinks", false}});
    spec_["securityContext"] = Json::object({{"runAsUser", image_user},
                                             {"runAsGroup", image_user},
                                             {"fsGroup", image_user},
                                             {"fsGroupChangePolicy", "OnRootMismatch"},
                                             {"runAsNonRoot", true}});
    for (const char* field : {"securityContext", "nodeSelector", "affinity", "tolerations",
                              "imagePullSecrets", "priorityClassName"}) {
      if (settings_.contains(field)) spec_[field] = settings_.get(field);
    }
    mount("scratch", Json::object({{"emptyDir", Json::object()}}));
  }

  Json& spec() { return spec_; }

  /// It may go wherever the members may.
  void tolerate_as(const Spec& cluster) {
    for (const Json& each : cluster.pod_template["tolerations"].items())
      spec_["tolerations"].push_back(each);
  }

  void mount(const std::string& name, Json volume, const std::string& path = {}) {
    volume["name"] = name;
    spec_["volumes"].push_back(std::move(volume));
    mounts_.push_back(
        Json::object({{"name", name},
                      {"mountPath", path.empty() ? std::string(task_root) + '/' + name : path}}));
  }

  void mount_claim(const std::string& name, const Json& claim, bool read_only,
                   const std::string& path = {}) {
    const Json source = Json::object({{"claimName", claim}, {"readOnly", read_only}});
    mount(name, Json::object({{"persistentVolumeClaim", source}}), path);
  }

  void mount_secret(const std::string& name, const Json& secret) {
    if (secret.string_or().empty()) return;
    mount(name,
          Json::object({{"secret", Json::object({{"secretName", secret}, {"optional", true}})}}));
  }

  void mount_storage(const Place& place, bool read_only) {
    const Json& volume = place.storage["volume"];
    if (!volume.is_null()) mount_claim("store", volume["claimName"], read_only);
    mount_secret("s3", place.storage["s3"]["credentialsSecret"]);
    mount_secret("s3-ca", place.storage["s3"]["caSecret"]);
    mount_secret("keys", place.encryption["keySecret"]);
  }

  /// Later containers see only the first `count` volumes.
  void keep_mounts(std::size_t count) { mounts_.edit_items().resize(count); }

  Json& run_step(const char* step, Json task) {
    task["format"] = task_format;
    task["step"] = step;
    if (task.contains("place")) task["place"].erase("job");
    Json& container = add_container(step, frame_.image);
    container["args"] = Json::array({"etcd", "task", literal_argument(task.dump())});
    if (settings_.contains("env")) container["env"] = settings_.get("env");
    return container;
  }

  Json& run_tool(const Spec& cluster, const std::string& snapshot, const std::string& folder,
                 std::vector<std::string> flags) {
    const Version version = Version::parse(cluster.version).value_or(Version());
    flags.push_back("--data-dir=" + folder);
    if (can_bump_revision(cluster.version)) {
      flags.insert(flags.end(), {"--bump-revision=1000000000", "--mark-compacted"});
    }
    Json& container = add_container(tool_container, cluster.image());
    container["command"] = Json::array(
        {version < Version{3, 5} ? "etcdctl" : "etcdutl", "snapshot", "restore", snapshot});
    for (const std::string& flag : flags) container["command"].push_back(flag);
    has_tool_ = true;
    return container;
  }

  Json job() {
    spec_["containers"].push_back(containers_.back());
    containers_.pop_back();
    if (!containers_.empty()) spec_["initContainers"] = containers_;
    spec_["securityContext"]["seccompProfile"] = Json::object({{"type", "RuntimeDefault"}});

    const JobIdentity& identity = frame_.identity;
    Json job = Json::object({{"apiVersion", "batch/v1"}, {"kind", "Job"}});
    Json& metadata = job["metadata"];
    metadata = Json::object({{"name", identity.key().name}, {"namespace", identity.subject.ns}});
    metadata["labels"][task_label] = identity.task;
    metadata["annotations"][subject_annotation] = identity.subject.name;
    if (!frame_.owner.is_null()) metadata["ownerReferences"].push_back(frame_.owner);
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(frame_.timeout).count();
    job["spec"] = Json::object({{"backoffLimit", 4},
                                {"activeDeadlineSeconds", std::max<std::int64_t>(seconds, 1)},
                                {"podReplacementPolicy", "Failed"},
                                {"podFailurePolicy", failure_policy(has_tool_)}});
    Json& pod = job["spec"]["template"];
    for (const char* field : {"labels", "annotations"}) {
      if (settings_.contains(field)) pod["metadata"][field] = settings_.get(field);
    }
    pod["metadata"]["labels"][task_label] = identity.task;
    pod["spec"] = spec_;
    return job;
  }

 private:
  Json& add_container(std::string_view name, const std::string& image) {
    Json container = Json::object({{"name", name},
                                   {"image", image},
                                   {"volumeMounts", mounts_},
                                   {"terminationMessagePolicy", "FallbackToLogsOnError"}});
    container["securityContext"] =
        Json::object({{"allowPrivilegeEscalation", false},
                      {"readOnlyRootFilesystem", true},
                      {"capabilities", Json::object({{"drop", Json::array({"ALL"})}})}});
    if (settings_.contains("resources")) container["resources"] = settings_.get("resources");
    return containers_.emplace_back(std::move(container));
  }

  const JobFrame& frame_;
  Json settings_;
  Json spec_;
  Json mounts_;
  std::vector<Json> containers_;
  bool has_tool_ = false;
};

std::string scratch_snapshot() { return std::string(task_root) + std::string(task_snapshot); }

}  // namespace

Key JobIdentity::key() const {
  // Short enough for the names of its pods to keep all of it.
  std::string name = subject.name.substr(0, 40);
  std::ranges::replace(name, '.', '-');
  return {subject.ns, name + '-' + task + '-' + net::sha256_hex(uid).substr(0, 8)};
}

bool can_bump_revision(std::string_view version) {
  const Version release = Version::parse(version).value_or(Version());
  return release >= Version{3, 5, 10} || (release >= Version{3, 4, 27} && release < Version{3, 5});
}

Json backup_job(const JobFrame& frame, const Place& place, const Spec& cluster,
                const BackupOrder& order) {
  JobPod pod(frame, place.job);
  pod.tolerate_as(cluster);
  pod.mount_storage(place, false);
  pod.mount_secret("login", order.login_secret);
  Json task = Json::object(
      {{"place", place.json()}, {"clusterUID", cluster.uid}, {"schedule", order.schedule}});
  for (const std::string& endpoint : order.endpoints) task["endpoints"].push_back(endpoint);
  if (!order.retention.is_null()) task["retention"] = order.retention;
  if (cluster.tls.server) {
    const objects::Leaf& caller = cluster.tls.caller();
    Json volume;
    volume["secret"]["secretName"] = caller.secret;
    volume["secret"]["items"] =
        Json::array({Json::object({{"key", caller.certificate_key()}, {"path", "certificate.pem"}}),
                     Json::object({{"key", caller.private_key_key()}, {"path", "key.pem"}})});
    pod.mount("tls", std::move(volume));
    task["authority"] = order.authority;
    task["serverName"] = order.server_name;
  }
  pod.run_step("save", std::move(task));
  return pod.job();
}

Json erase_job(const JobFrame& frame, const Place& place) {
  JobPod pod(frame, place.job);
  pod.mount_storage(place, false);
  pod.run_step("erase", Json::object({{"place", place.json()}}));
  Json job = pod.job();
  // Its subject is on the way out and can't own it. If it fails, this is also when it is retried.
  job["spec"]["ttlSecondsAfterFinished"] = 600;
  return job;
}

Json check_job(const JobFrame& frame, const Place& place, const Spec& cluster) {
  JobPod pod(frame, place.job);
  pod.tolerate_as(cluster);
  pod.mount_storage(place, true);
  pod.run_step("fetch", Json::object({{"place", place.json()}, {"etcdVersion", cluster.version}}));
  pod.keep_mounts(1);
  pod.run_tool(cluster, scratch_snapshot(), std::string(task_root) + "/scratch/rehearsal", {});
  return pod.job();
}

Result<Json> seed_job(const JobFrame& frame, const Spec& cluster, const Seed& seed) {
  const bool survivor = seed.from.source.is_null();
  const Place place = survivor ? Place() : KEELSON_TRY(Place::from_json(seed.from.source));
  const std::string volume(objects::data_path);

  // It runs where the member does, since a new volume is bound to the node of its first pod.
  Json settings = place.job;
  for (const char* field : {"nodeSelector", "affinity"}) settings.erase(field);
  // A namespace's quota may demand resources, and the stopped members have left room for theirs.
  if (const Json& resources = cluster.pod_template["resources"];
      !settings.contains("resources") && !resources.empty()) {
    settings["resources"] = resources;
  }
  JobPod pod(frame, settings);
  pod.tolerate_as(cluster);
  if (const Json& nodes = cluster.pod_template["affinity"]["nodeAffinity"]; !nodes.is_null()) {
    pod.spec()["affinity"]["nodeAffinity"] = nodes;
  }
  // etcd runs as its image's user, and so does its tool. Only root is sure to be let at their
  // files. The group gives both the backup's. An fsGroup would change the owner of the old data.
  Json& security = pod.spec()["securityContext"];
  const Json backup_group = security.get("fsGroup").int_or(security.get("runAsGroup").int_or());
  security = Json::object({{"supplementalGroups", Json::array({backup_group})}});
  const auto as_member = [&](Json& container) {
    Json& context = container["securityContext"];
    context["capabilities"]["add"] = Json::array({"DAC_OVERRIDE", "FOWNER"});
    if (container.get("name") == tool_container) return;
    context["runAsUser"] = 0;
    context["runAsGroup"] = backup_group;
  };

  pod.mount_claim("data", cluster.claim(seed.ordinal), false, volume);
  const Json folders =
      Json::object({{"volume", volume}, {"old", seed.old_data_dir}, {"new", seed.new_data_dir}});
  Json prepare = folders;
  if (!survivor) {
    pod.mount_storage(place, true);
    prepare["place"] = place.json();
    prepare["etcdVersion"] = cluster.version;
  }
  as_member(pod.run_step("prepare", std::move(prepare)));
  pod.keep_mounts(2);

  // An older etcdctl, such as 3.4.16's, resolves the peer URL just to compare it with itself, and a
  // member that is stopped has no name in DNS.
  const net::Url peer = KEELSON_TRY(net::Url::parse(seed.peer_url));
  pod.spec()["hostAliases"].push_back(
      Json::object({{"ip", "127.0.0.1"}, {"hostnames", Json::array({peer.host})}}));

  const std::string name = cluster.member(seed.ordinal);
  std::vector<std::string> flags{
      "--name=" + name, "--initial-cluster=" + name + '=' + seed.peer_url,
      "--initial-advertise-peer-urls=" + seed.peer_url, "--initial-cluster-token=" + seed.token};
  if (survivor) flags.emplace_back("--skip-hash-check");
  as_member(pod.run_tool(cluster, survivor ? database_in(seed.old_data_dir) : scratch_snapshot(),
                         volume + std::string(staging_folder), std::move(flags)));
  as_member(pod.run_step("commit", folders));
  return pod.job();
}

}  // namespace keelson::etcd::backup
