// Whole namespaces as earlier releases left them: docs/formats.md says how they were recorded.

#include <filesystem>
#include <set>

#include <gmock/gmock.h>

#include <keelson/client/api.h>
#include <keelson/core/file.h>
#include <keelson/core/merge_patch.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/etcd/install.h>
#include <keelson/rollout/controller.h>
#include <keelson/sandbox/programs.h>

#include "objects/pods.h"
#include "stored.h"
#include "support/cluster.h"

namespace keelson::test {
namespace {

using testing::HasSubstr;

// No controller manager, which would collect an object that arrives before its owner.
const bool configured = use_cluster({.nodes = {.count = 1}});

std::vector<Json> read_sample(const std::string& name) {
  const std::string text = must(read_file("tests/formats/samples/0.1.0/" + name + ".jsonl"));
  std::vector<Json> objects;
  for (const std::string_view line : split(trim(text), '\n')) {
    objects.push_back(must(Json::parse(line)));
  }
  return objects;
}

std::string name_of(const Json& object) {
  return std::string(object["metadata"]["name"].string_or());
}

Resource resource_of(const Json& object) {
  const auto parts = split(object["apiVersion"].string_or(), '/');
  const std::string kind(object["kind"].string_or());
  return {std::string(parts.size() > 1 ? parts.front() : ""), std::string(parts.back()), kind,
          to_lower(kind) + "s"};
}

bool is_custom(const Json& object) {
  const std::string group = resource_of(object).group;
  return group.find('.') != std::string::npos && !group.ends_with(".k8s.io");
}

const Json& first_of(const std::vector<Json>& objects, std::string_view kind) {
  return *std::ranges::find_if(objects, [&](const Json& each) { return each["kind"] == kind; });
}

class StoredObjects : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    must(rollout::install(client()));
    must(etcd::install(client()));
    kubectl({"create", "namespace", "shop"});
  }

  /// Straight into etcd, as an upgrade finds it. A create would give it a new UID and no status.
  static void store(Json object) {
    const Resource resource = resource_of(object);
    std::string key = "/registry/" + (is_custom(object) ? resource.group + "/" : "");
    key += resource.kind == "Service" ? "services/specs" : resource.plural;
    object["metadata"].erase("resourceVersion");
    const std::filesystem::path etcd = must(sandbox::find_cluster_program("etcd"));
    const Output put = must(
        run_process({.program = etcd.parent_path() / "etcdctl",
                     .arguments = {"--endpoints=unix://etcd-client:0", "--command-timeout=1m",
                                   "--dial-timeout=1m", "put", key + "/shop/" + name_of(object)},
                     .directory = cluster().directory()},
                    {.input = object.dump()}));
    ASSERT_TRUE(put.status.ok()) << put.err;
  }

  static Api<Object> api_of(const Json& object, const std::string& ns = "shop") {
    return client().with_json().api(resource_of(object), ns);
  }

  static Json live(const Json& object) {
    return must(api_of(object).get(name_of(object)).and_then(&Object::json));
  }

  static std::string keelson(std::vector<std::string> arguments) {
    arguments.emplace_back("--namespace=shop");
    const Output output = must(run_process(program("keelson", arguments, sandbox::users::admin),
                                           {.timeout = std::chrono::minutes(3)}));
    EXPECT_TRUE(output.status.ok()) << output.err;
    return output.out;
  }

  static Process run_controllers(const std::string& which) {
    return must(Process::start(
        program("keelson", {"run", "--controllers=" + which, "--no-leader-election", "-n", "shop",
                            "--etcd-job-image=example.com/keelson:1"})));
  }

  /// Changes what touches no pod, and waits until a controller has been over the object.
  static void nudge(const Json& object, std::string_view patch) {
    must(api_of(object).patch(name_of(object), Patch::merge(must(parse_yaml_document(patch)))));
    ASSERT_TRUE(eventually([&] {
      const Json now = live(object);
      return now["status"]["observedGeneration"] != object["status"]["observedGeneration"];
    })) << name_of(object);
  }

  const std::vector<Json> rollouts = read_sample("rollouts");
  const std::vector<Json> etcds = read_sample("etcd");
};

TEST_F(StoredObjects, every_kind_has_a_sample_that_is_valid_and_loses_no_field) {
  const std::string ns = fresh_namespace();
  std::set<std::string> kinds;
  for (const auto* sample : {&rollouts, &etcds}) {
    for (const Json& object : *sample) {
      if (!is_custom(object)) continue;
      SCOPED_TRACE(resource_of(object).kind + " " + name_of(object));
      kinds.insert(resource_of(object).kind);
      Json copy = object;
      copy["metadata"] = Json::object({{"name", name_of(object)}});
      const Api<Object> api = api_of(object, ns);
      const Json stored = must(must(api.update_status(must(api.create(copy)), [&](Json& made) {
                                 made["status"] = object["status"];
                               })).json());
      // A later schema may add defaults.
      const Json kept = Json::object({{"spec", object["spec"]}, {"status", object["status"]}});
      EXPECT_EQ(apply_merge_patch(stored, kept), stored);
    }
  }
  for (const std::string_view definitions : {rollout::definitions(), etcd::definitions()}) {
    for (const Json& definition : must(parse_manifest(definitions))) {
      EXPECT_THAT(kinds, testing::Contains(definition["spec"]["names"]["kind"].string_or()));
    }
  }
}

TEST_F(StoredObjects, a_rollout_that_stopped_half_way_is_finished_and_no_other_pod_is_touched) {
  std::set<std::string> outdated;
  for (const Json& object : rollouts) {
    store(object);
    if (object["kind"] == "Pod" &&
        object["spec"]["containers"][0]["image"] == "example.com/index:1") {
      outdated.insert(name_of(object));
    }
  }
  ASSERT_EQ(outdated.size(), 2);
  const sandbox::AuditLog audit = cluster().audit_log().from_now();
  const auto pods_written = [&] {
    std::set<std::string> names;
    for (const auto& write : must(audit.writes({.user = std::string(sandbox::users::keelson)}))) {
      if (write.resource.starts_with("pods")) names.insert(write.name);
    }
    return names;
  };

  const Process controllers = run_controllers("rollout");
  const Json& group = first_of(rollouts, "ShardGroup");
  nudge(group, "spec: {resourceMatchTimeout: 900}");
  for (const Json& object : rollouts) {
    if (name_of(object) == "ranker") nudge(object, "spec: {resourceMatchTimeout: 900}");
  }
  EXPECT_THAT(pods_written(), testing::IsEmpty());
  EXPECT_TRUE(
      eventually([&] { return live(group)["status"]["shards"] == group["status"]["shards"]; }));
  EXPECT_THAT(keelson({"rollout", "history", "shardgroup/index"}),
              testing::ContainsRegex("\n1 .*index:1.*\n2 \\(current\\).*index:2"));

  nudge(live(group), "spec: {latestPercent: 100}");
  keelson({"rollout", "status", "shardgroup/index", "--timeout=2m"});
  EXPECT_TRUE(eventually([&] { return pods_written() == outdated; }))
      << testing::PrintToString(pods_written());
  for (const Json& object : rollouts) {
    const Json now = live(object);
    EXPECT_EQ(now["metadata"]["uid"], object["metadata"]["uid"]);
    EXPECT_FALSE(now["metadata"].contains("deletionTimestamp")) << name_of(object);
    if (outdated.contains(name_of(object))) {
      EXPECT_EQ(now["spec"]["containers"][0]["image"], "example.com/index:2");
    }
  }
}

TEST_F(StoredObjects, an_etcd_member_is_known_and_needs_no_restart) {
  namespace objects = etcd::objects;
  const Json& store = first_of(etcds, "EtcdCluster");
  const Json& pod = first_of(etcds, "Pod");
  const objects::Blueprint blueprint = must(objects::read_blueprint(store));
  const etcd::Stored stored = must(etcd::read_stored(store["status"]));
  EXPECT_EQ(etcd::write_stored(stored), store["status"]["record"]);
  EXPECT_EQ(objects::revision(blueprint,
                              {.peer_url = blueprint.peer_url(0), .trust = objects::trust_of(pod)}),
            objects::revision_of(pod));

  const auto claim = std::ranges::find(etcds, blueprint.claim(0), name_of);
  ASSERT_NE(claim, etcds.end());
  EXPECT_EQ((*claim)["metadata"]["annotations"][etcd::mark_annotation],
            etcd::write_mark(must(etcd::read_mark(*claim))));
}

TEST_F(StoredObjects, a_finished_backup_or_restore_is_not_done_again) {
  // Not the pod, whose address the operator would call.
  for (const Json& object : etcds) {
    if (is_custom(object)) store(object);
  }
  EXPECT_THAT(keelson({"etcd", "status", "store"}), HasSubstr("store-etcd-0"));

  const Process controllers = run_controllers("etcd");

  for (const char* kind : {"EtcdBackup", "EtcdRestore"}) {
    // Once a newer one has been answered, the controller has seen the sample.
    const Json& finished = first_of(etcds, kind);
    Json newer = finished;
    newer["metadata"] = Json::object({{"name", "newer"}});
    newer["spec"]["cluster"] = "missing";
    must(api_of(newer).create(newer));
    ASSERT_TRUE(eventually([&] { return live(newer)["status"]["phase"] == "Pending"; })) << kind;
    EXPECT_TRUE(consistently([&] { return live(finished)["status"] == finished["status"]; }))
        << kind;
  }
  const auto jobs = kubectl({"get", "jobs", "--namespace=shop", "--output=name"});
  EXPECT_TRUE(jobs.status.ok()) << jobs.err;
  EXPECT_EQ(jobs.out, "");
}

TEST_F(StoredObjects, the_files_of_a_backup_open_and_are_those_that_its_object_names) {
  const Json& snapshot = first_of(etcds, "EtcdBackup")["status"]["snapshot"];
  const std::string files =
      "tests/formats/samples/0.1.0/backup/" + std::string(snapshot["id"].string_or());
  const std::string unpacked = cluster().directory() + "/unpacked.db";
  keelson({"etcd", "unpack", files + ".json", unpacked});
  EXPECT_TRUE(must(read_file(unpacked)) == must(read_file(files + ".db")));
  EXPECT_EQ(must(read_file(files + ".json").and_then(Json::parse))["sha256"], snapshot["sha256"]);
}

}  // namespace
}  // namespace keelson::test
