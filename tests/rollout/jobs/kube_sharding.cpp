#include "kube_sharding.h"

#include <keelson/core/hash.h>
#include <keelson/runtime/conditions.h>
#include <keelson/runtime/owners.h>

#include "rollout/fixture.h"

namespace keelson::rollout::kube_sharding {
namespace {

using test::must;

Json parsed(std::string_view text) { return must(Json::parse(text)); }

void add(Json& object, const Json& fields) {
  for (const auto& [key, value] : fields.members()) object[key] = value;
}

Json metadata_under(const Object& owner, const std::string& name) {
  Json metadata = Json::object({{"name", name}});
  metadata["annotations"]["updateSpecTime"] = "1700000000";
  if (!owner) return metadata;
  metadata["labels"] = must(owner.json()).get("metadata")["labels"];
  metadata["ownerReferences"].push_back(controller_reference(owner));
  return metadata;
}

Json pod_for(const Object& worker, bool ready) {
  const Json spec = must(worker.json()).get("spec");
  Json pod = Json::object({{"spec", spec["template"]["spec"]}});
  Json& metadata = pod["metadata"] = metadata_under(
      worker, std::string(worker.name()) + "-" + std::string(worker.uid().substr(0, 4)));
  add(metadata["labels"], spec["template"]["metadata"]["labels"]);
  metadata["annotations"] = Json::object({{"app.c2.io/pod-version", short_hash(spec.dump())},
                                          {"app.c2.io/pod-resource-version", spec["resVersion"]},
                                          {"app.c2.io/c2-declared-env-keys", R"(["MODE"])"},
                                          {"app.c2.io/biz-detail-ready", "true"}});
  if (!ready) metadata["annotations"][sandbox::annotations::never_ready] = "true";
  metadata["finalizers"].push_back("protection-delete.pod.c2/service");
  pod["spec"]["hostNetwork"] = true;
  for (Json& container : pod["spec"]["containers"].edit_items()) {
    container["resources"]["requests"] = container["resources"]["limits"];
  }
  return pod;
}

}  // namespace

void install_definitions() {
  const Resource definitions{"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                             "customresourcedefinitions", false};
  const Json open = parsed(R"({"type": "object", "x-kubernetes-preserve-unknown-fields": true})");
  Json version = parsed(R"({"name": "v1", "served": true, "storage": true,
      "subresources": {"status": {}}, "schema": {"openAPIV3Schema": {"type": "object"}}})");
  version["schema"]["openAPIV3Schema"]["properties"] =
      Json::object({{"spec", open}, {"status", open}});
  Json patch;
  patch["spec"]["versions"].push_back(version);
  const std::array kinds{&shard_groups(), &rolling_sets(), &worker_nodes(), &carbon_jobs()};
  for (const Resource* kind : kinds) {
    must(test::client()
             .api(definitions)
             .patch(kind->name(), Patch::merge(patch), {.field_manager = "kube-sharding"}));
  }
  for (const Resource* kind : kinds) {
    const Json probe = parsed(R"({"metadata": {"name": "probe"}, "spec": {"anything": 1}})");
    EXPECT_TRUE(test::eventually([&] {
      const auto made = test::client().api(*kind, "default").create(probe, {.dry_run = true});
      return made && must(made->json()).get("spec").contains("anything");
    }));
  }
}

Json user_template(std::string_view image) {
  Json written = parsed(R"({"spec": {"hostPID": false, "containers": [{"name": "main",
      "env": [{"name": "MODE", "value": ""}], "resources": {"limits": {"cpu": "0.01"}}}]}})");
  written["spec"]["containers"].edit_items().front()["image"] = image;
  return written;
}

Json Plan::fields() const {
  Json fields = parsed(R"({"brokenRecoverQuotaConfig": null, "recoverStrategy": "",
      "template": {"metadata": {"creationTimestamp": null}, "spec": {"containers": [{"name": "main",
      "env": [{"name": "MODE"}], "resources": {"limits": {"cpu": "10m"}}}]}}})");
  fields["template"]["spec"]["containers"].edit_items().front()["image"] = image;
  fields["signature"] = signature;
  fields["customInfo"] = "/models/" + signature;
  fields["version"] = fields["shardGroupVersion"] = version();
  fields["resVersion"] = "1-9e107d9d372bb6826bd81d3542a419d6";
  return fields;
}

std::string Plan::version() const { return "3-" + short_hash(image + signature); }

Object Objects::create(const Resource& kind, Json object, const Json& status) const {
  const auto api = test::client().api(kind, ns_);
  Object made = must(api.create(std::move(object)));
  if (status.is_null()) return made;
  return must(api.patch_status(made.name(), Patch::merge(Json::object({{"status", status}}))));
}

Object Objects::group(Json manifest, const Plan& plan) const {
  const std::string name(manifest["metadata"]["name"].string_or());
  manifest["metadata"]["finalizers"].push_back("smoothDeletion");
  manifest["metadata"]["labels"]["shardgroup"] = name;
  manifest["spec"]["selector"]["matchLabels"]["shardgroup"] = name;
  manifest["spec"]["strategy"] = "rollingSet";
  Json status = Json::object(
      {{"observedGeneration", 1}, {"shardGroupVersion", plan.version()}, {"phase", "Running"}});
  for (const auto& [key, shard] : manifest["spec"]["shardTemplates"].members()) {
    status["shardNames"].push_back(std::string(name).append(".").append(key));
  }
  status["onceCompletedShardNames"] = status["shardNames"];
  return create(shard_groups(), std::move(manifest), status);
}

Object Objects::set(const Object& owner, const std::string& name, int replicas, const Plan& plan,
                    const Json& extra) const {
  Json set = Json::object({{"metadata", metadata_under(owner, name)}, {"spec", plan.fields()}});
  set["metadata"]["finalizers"].push_back("smoothDeletion");
  set["metadata"]["labels"]["rs-version-hash"] = name;
  Json& spec = set["spec"];
  spec["selector"]["matchLabels"] = set["metadata"]["labels"];
  add(spec, parsed(R"({"latestVersionRatio": 100, "instanceID": "5-6", "checkSum": "7",
      "strategy": {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 1}}, "capacity": {}})"));
  spec["replicas"] = replicas;
  if (owner) spec["versionHoldMatrix"][plan.version()] = replicas;
  add(spec, extra);
  return create(rolling_sets(), std::move(set),
                Json::object({{"replicas", replicas}, {"version", plan.version()}}));
}

Object Objects::job(const std::string& name, const Json& spec) const {
  Json job = Json::object({{"metadata", metadata_under({}, name)}, {"spec", spec}});
  job["metadata"]["finalizers"].push_back("smoothDeletion");
  job["metadata"]["labels"]["app.hippo.io/carbonjob-name"] = short_hash(name);
  return create(carbon_jobs(), std::move(job), {});
}

Json Objects::worker(const Object& owner, const Worker& worker) const {
  Json object = Json::object(
      {{"metadata", metadata_under(owner, worker.name)}, {"spec", worker.plan.fields()}});
  // A job's workers have an owner only if the user wrote one.
  if (owner.kind() == "CarbonJob") object["metadata"].erase("ownerReferences");
  Json& labels = object["metadata"]["labels"];
  const std::string replica = worker.name.substr(0, worker.name.size() - 2);
  labels["replica-version-hash"] = replica;
  labels["worker-version-hash"] = worker.name;
  object["spec"]["selector"]["matchLabels"] = labels;
  labels["app.c2.io/worker-role"] = worker.backup ? "backup" : "current";
  if (!worker.part.empty()) {
    labels["app.c2.io/gang-part-name"] = worker.part;
    labels["gang-version-hash"] = replica.substr(0, replica.rfind('.'));
  }
  add(object["spec"], parsed(R"({"toDelete": false, "releasing": false, "reclaim": false,
      "backupOfPod": {}, "resourceMatchTimeout": 300, "processMatchTimeout": 600})"));
  add(object["spec"], worker.spec);

  Json status = parsed(R"({"allocStatus": "ASSIGNED", "phase": "Running", "toRelease": false,
      "healthStatus": "HT_ALIVE", "serviceStatus": "SVT_AVAILABLE", "internalReclaim": false})");
  status["version"] = worker.plan.version();
  status["resVersion"] = object["spec"]["resVersion"];
  status["complete"] = worker.ready && worker.has_pod;
  add(status, worker.status);
  const Object made = create(worker_nodes(), std::move(object), status);
  if (!worker.has_pod) return {};

  const auto pods = test::client().api<core::v1::Pod>(ns_);
  const core::v1::Pod pod = must(pods.create(pod_for(made, worker.ready)));
  EXPECT_TRUE(test::eventually([&] {
    const Json seen = must(must(pods.get(pod.name())).json()).get("status");
    return seen["phase"] == "Running" && condition_is_true(seen, "Ready") == worker.ready;
  }));
  return Json::object({{"name", pod.name()}, {"uid", pod.uid()}});
}

}  // namespace keelson::rollout::kube_sharding
