#include <filesystem>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/runtime/owners.h>

#include "etcd/fixture/scenario.h"
#include "etcd/fixture/writer.h"
#include "objects/surroundings.h"
#include "support/cluster.h"

// docs/from-kstone.md, on what kstone leaves behind. A ConfigMap stands in for its TApp.
namespace keelson::test::etcd_fixture {
namespace {

namespace objects = etcd::objects;

class Kstone {
 public:
  Kstone(const Stage& stage, const Json& manifest) : stage_(stage) {
    stage.apply(manifest);
    names_ = stage.blueprint("a");
    const auto maps = stage.client().api({"", "v1", "ConfigMap", "configmaps"}, stage.ns());
    tapp_ = controller_reference(must(maps.create(yaml("metadata: {name: a-etcd}"))));
    if (names_.tls.server) make_certificates();
    for (Json service : {objects::client_service(names_), objects::headless_service(names_)}) {
      service["metadata"].erase("annotations");
      service["spec"]["ports"][0].erase("targetPort");
      create("services", service);
    }
    const int size = static_cast<int>(manifest["spec"]["size"].int_or());
    for (int ordinal = 0; ordinal < size; ++ordinal) add_member(ordinal);
    Json status = yaml("status: {phase: Running}");
    status["status"]["members"][0] = yaml("{id: 1.8e19, name: a-etcd-0, role: Leader}");
    must(stage.client()
             .api(objects::clusters(), stage.ns())
             .patch_status("a", Patch::merge(status)));
  }

 private:
  void create(const std::string& plural, const Json& object) const {
    const Resource resource{"", "v1", std::string(object["kind"].string_or()), plural};
    must(stage_.client().api(resource, stage_.ns()).create(object, {.field_manager = "kstone"}));
  }

  /// RSA keys in PKCS#1, for ten years.
  void make_certificates() const {
    const std::string folder = cluster().directory() + "/kstone-" + stage_.ns();
    std::filesystem::create_directory(folder);
    const std::string script = R"(
      for name in ca leaf; do openssl genrsa -traditional -out $name-key.pem 2048; done
      openssl req -x509 -days 3650 -subj /CN=a -key ca-key.pem -out ca.pem
      openssl req -x509 -days 3650 -subj /CN=root -key leaf-key.pem -out leaf.pem \
        -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=CA:FALSE \
        -addext extendedKeyUsage=clientAuth,serverAuth \
        -addext "subjectAltName=DNS:$1,DNS:$2,DNS:*.$2")";
    const Output made = must(run_process(
        {.program = "sh",
         .arguments = {"-ec", script, "sh", names_.service_host(), names_.headless_host()},
         .directory = folder}));
    if (!made.status.ok()) throw std::runtime_error(made.err);
    for (const std::string role : {"ca", "server", "peer", "client"}) {
      const std::string file = folder + (role == "ca" ? "/ca" : "/leaf");
      Json secret = yaml("kind: Secret");
      secret["metadata"]["name"] = role == "ca" ? "a-etcd-cacert" : "a-etcd-" + role + "-cert";
      secret["metadata"]["ownerReferences"].push_back(names_.owner());
      secret["data"]["ca.pem"] = base64_encode(must(read_file(folder + "/ca.pem")));
      secret["data"][role + ".pem"] = base64_encode(must(read_file(file + ".pem")));
      secret["data"][role + "-key.pem"] = base64_encode(must(read_file(file + "-key.pem")));
      create("secrets", secret);
    }
  }

  [[nodiscard]] Json pod_of(int ordinal) const {
    Json pod = yaml(R"(
kind: Pod
metadata:
  labels:
    etcdcluster.etcd.tkestack.io/cluster-name: a
    etcdcluster.etcd.tkestack.io/voting-member: "true"
spec:
  subdomain: a-etcd-headless
  volumes: [{name: etcd-data}]
  containers:
  - name: etcd
    command: [etcd]
    ports: [{name: peer, containerPort: 2380}, {name: client, containerPort: 2379}]
    volumeMounts: [{name: etcd-data, mountPath: /var/lib/etcd}])");
    pod["metadata"]["name"] = pod["spec"]["hostname"] = names_.member(ordinal);
    pod["metadata"]["ownerReferences"].push_back(tapp_);
    pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"] = names_.claim(ordinal);
    Json& container = pod["spec"]["containers"][0];
    container["image"] = names_.image();
    const std::string any = names_.tls.server ? "https://0.0.0.0:" : "http://0.0.0.0:";
    std::string members = "--initial-cluster=";
    for (int i = 0; i <= ordinal; ++i) {
      members += (i == 0 ? "" : ",") + names_.member(i) + "=" + names_.peer_url(i);
    }
    container["args"] = Json::array(
        {"--name=" + names_.member(ordinal), "--data-dir=/var/lib/etcd", members,
         "--listen-client-urls=" + any + "2379", "--listen-peer-urls=" + any + "2380",
         "--advertise-client-urls=" + names_.service_url(),
         "--initial-advertise-peer-urls=" + names_.peer_url(ordinal),
         ordinal == 0 ? "--initial-cluster-state=new" : "--initial-cluster-state=existing"});
    for (const objects::Leaf& leaf : {names_.tls.server, names_.tls.peer}) {
      if (!leaf) continue;
      const std::string volume = "etcd-" + leaf.role + "-tls";
      const std::string path = "/etc/etcd/pki/" + leaf.role + "/";
      const std::string flag = leaf.role == "peer" ? "--peer-" : "--";
      pod["spec"]["volumes"].push_back(Json::object({{"name", volume}}))["secret"]["secretName"] =
          leaf.secret;
      container["volumeMounts"].push_back(Json::object({{"name", volume}, {"mountPath", path}}));
      const auto give = [&](const std::string& name, const std::string& file) {
        container["args"].push_back((flag + name).append("=").append(path).append(file));
      };
      give("trusted-ca-file", "ca.pem");
      give("cert-file", leaf.certificate_key());
      give("key-file", leaf.private_key_key());
    }
    return pod;
  }

  void add_member(int ordinal) const {
    const etcd::rpc::Client etcd = stage_.etcd("a");
    const auto first = [&] { return stage_.endpoint("a", 0); };
    std::uint64_t id = 0;
    if (ordinal > 0) {
      stage_.await("a member to be added", [&] {
        id = must(etcd.with_timeout(std::chrono::minutes(1))
                      .add_learner(first(), names_.peer_url(ordinal)))
                 .id;
        return true;
      });
    }
    Json claim = objects::claim(names_, ordinal);
    claim["metadata"].erase("labels");
    claim["metadata"]["ownerReferences"].push_back(tapp_);
    create("persistentvolumeclaims", claim);
    create("pods", pod_of(ordinal));
    stage_.await("a member to vote", [&] {
      const std::string url = stage_.endpoint("a", ordinal);
      if (must(etcd.status(url)).learner) must(etcd.promote(first(), id));
      return etcd.check_quorum(url).has_value();
    });
  }

  const Stage& stage_;
  objects::Blueprint names_;
  Json tapp_;
};

/// The UIDs of the claims, and the IDs of the members.
std::set<std::string> identities(const Stage& stage) {
  std::set<std::string> all;
  for (const Json& claim : stage.list("persistentvolumeclaims")) {
    all.emplace(claim["metadata"]["uid"].string_or());
  }
  stage.await("the members to be listed", [&] {
    const auto members = must(stage.etcd("a").members(stage.endpoint("a", 0)));
    for (const auto& member : members) all.insert(std::to_string(member.id));
    return true;
  });
  return all;
}

void await_our_pods(const Stage& stage, int size) {
  stage.await("every pod to be ours", [&] {
    return std::ranges::count_if(stage.pods("a"), [](const Json& pod) {
             return pod["metadata"]["annotations"].contains("etcd.keelson.dev/revision");
           }) == size;
  });
  stage.await_running("a", size);
}

ETCD_SCENARIO(Adoption, a_running_cluster_of_kstones_keeps_its_members_volumes_and_authority) {
  const Kstone kstone(stage, Stage::manifest("a", 3));
  Writer writer(stage, "a");
  writer.await_progress();
  const auto before = identities(stage);
  const Json authority = stage.get("secrets", "a-etcd-cacert");
  const etcd::rpc::Access old_client = stage.etcd("a").access();

  stage.kubectl({"delete", "configmap", "a-etcd", "--cascade=orphan"});
  stage.start_operator();
  await_our_pods(stage, 3);
  writer.finish();
  EXPECT_EQ(identities(stage), before);
  EXPECT_EQ(stage.get("secrets", "a-etcd-cacert").get("data"), authority["data"]);
  must(must(etcd::rpc::Client::create(old_client))
           .with_timeout(std::chrono::minutes(1))
           .status(stage.endpoint("a", 0)));
  EXPECT_EQ(stage.get("services", "a-etcd").get("spec")["ports"].size(), 1U);
}

ETCD_SCENARIO(Adoption, volumes_alone_become_the_cluster_that_they_were) {
  constexpr std::string_view plain = "spec: {secure: null}";
  const Kstone kstone(stage, Stage::manifest("a", 2, plain));
  Writer writer(stage, "a");
  writer.await_progress();
  const auto before = identities(stage);

  stage.kubectl({"delete", "configmap", "a-etcd", "--cascade=orphan"});
  stage.kubectl({"delete", "etcdcluster/a", "pod/a-etcd-0", "pod/a-etcd-1"});
  stage.create("a", 2, plain);
  await_our_pods(stage, 2);
  writer.finish();
  EXPECT_EQ(identities(stage), before);
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
