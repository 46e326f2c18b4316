#include "project.h"

// What `docker compose up` made.
namespace keelson::scheduler {
namespace {

using test::must;
using testing::HasSubstr;

constexpr const char* compose_file = R"yaml(
services:
  db:
    image: IMAGE
    pull_policy: never
    command: [sh, -c, 'echo "$$(echo up)"; exec sleep 999999']
    environment: {MODE: fast, PRICE: '$$$$5'}
    labels: {tier: back, rule: 'Host(`db`)'}
    stop_grace_period: 0s
    expose: [5432]
    cap_add: [NET_ADMIN]
    user: '0:0'
    cpus: 0.5
    mem_limit: 64m
    tmpfs: [/fast]
    volumes: [/anonymous, 'data:/data']
    networks: {back: {aliases: [database]}, admin: {}}
networks: {back: {}, admin: {}}
volumes: {data: {}}
)yaml";

class ComposeNative : public test::ComposeProject {
 protected:
  void expect_intact(const std::string& container) const {
    const Json now = inspect(container);
    EXPECT_THAT(now["HostConfig"]["CapAdd"].dump(), HasSubstr("NET_ADMIN"));
    EXPECT_EQ(now["HostConfig"]["Memory"], 64 << 20);
    EXPECT_TRUE(now["HostConfig"]["Tmpfs"].contains("/fast"));
    EXPECT_EQ(now["Config"]["Labels"]["rule"], "Host(`db`)");
    EXPECT_EQ(now["Config"]["Cmd"][2], "echo \"$(echo up)\"; exec sleep 999999");
    const Json& networks = now["NetworkSettings"]["Networks"];
    EXPECT_TRUE(networks.contains(project + "_admin"));
    EXPECT_THAT(networks[project + "_back"]["Aliases"].dump(), HasSubstr("database"));
    EXPECT_EQ(shell(container, "echo $PRICE; cat /data/named"), "$$5\nkept\n");
  }
};

TEST_F(ComposeNative, keelson_reads_it_and_changes_nothing) {
  compose({"up", "--detach"}, compose_file);
  const std::string id = containers("ID");
  const Workload db = must(docker().deployments().get("db"));
  const Container& container = db.pod_template.spec.containers.at(0);
  EXPECT_EQ(db.status.ready, 1);
  EXPECT_EQ(db.metadata.labels.at("tier"), "back");
  EXPECT_EQ(container.env.at(0).value, "fast");
  EXPECT_EQ(container.limits.cpu_millis, 500);
  EXPECT_EQ(db.pod_template.spec.volumes.at(0).claim->name, "data");
  EXPECT_EQ(must(docker().services().get("db")).ports.at(0).port, 5432);
  EXPECT_TRUE(test::eventually([&] { return log_of("db-1") == "up\n"; }));

  const NodeDetail node =
      must(docker().describe_node(must(docker().pods().get("db-1")).spec.node_name));
  const auto usage = std::ranges::find(node.pods, Key{project, "db-1"}, &PodUsage::pod);
  ASSERT_NE(usage, node.pods.end());
  EXPECT_EQ(usage->usage.memory_limit_bytes, 64 << 20);

  const Json listed = must(docker().manifests(Kind::deployment).list()).items.at(0);
  for (const Json& manifest :
       {db.metadata.raw, listed, must(docker().pods().get("db-1")).metadata.raw}) {
    EXPECT_EQ(must(docker().apply({manifest})).at(0).outcome, Outcome::unchanged);
  }
  apply(workload("Deployment", "replicas: 1", "containers: [{name: app, image: IMAGE}]"));
  must(docker().deployments().remove("web"));
  compose({"up", "--detach"}, compose_file);
  EXPECT_EQ(containers("ID"), id);
}

TEST_F(ComposeNative, an_update_keeps_what_the_model_lacks) {
  compose({"up", "--detach"}, compose_file);
  shell("db-1", "echo kept | tee /data/named /anonymous/file");
  const Json first = inspect("db-1");

  Workload db = must(docker().deployments().list()).items.at(0);
  db.replicas = 2;
  must(docker().deployments().update(db));
  EXPECT_EQ(inspect("db-1")["Id"], first["Id"]);
  EXPECT_EQ(inspect("db-2")["Config"]["Labels"]["com.docker.compose.config-hash"],
            first["Config"]["Labels"]["com.docker.compose.config-hash"]);
  expect_intact("db-2");

  db = must(docker().deployments().get("db"));
  db.replicas = 1;
  db.pod_template.spec.containers[0].env.at(0).value = "safe";
  db = must(docker().deployments().update(db));
  EXPECT_EQ(shell("db-1", "echo $MODE; cat /anonymous/file"), "safe\nkept\n");
  expect_intact("db-1");

  for (const int replicas : {0, 1}) {
    db.replicas = replicas;
    db = must(docker().deployments().update(db));
  }
  expect_intact("db-1");

  must(docker().services().create(
      {.metadata = {.name = "store"}, .ports = {{.port = 5432}}, .selector = {{"tier", "back"}}}));
  expect_intact("db-1");
  EXPECT_THAT(inspect("db-1")["NetworkSettings"]["Networks"].dump(), HasSubstr("\"store\""));

  compose({"up", "--detach"}, compose_file);
  EXPECT_EQ(must(docker().deployments().get("db")).pod_template.spec.containers[0].env.at(0).value,
            "fast");
}

}  // namespace
}  // namespace keelson::scheduler
