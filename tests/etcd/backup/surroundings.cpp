#include "etcd/backup/surroundings.h"

#include <keelson/core/text.h>
#include <keelson/net/certificates.h>

#include "backup/archive/s3_signing.h"
#include "backup/kinds.h"
#include "etcd/backup/sample.h"
#include "support/cluster.h"
#include "support/eventually.h"

namespace keelson::test::backup_surroundings {
namespace {

namespace backup = etcd::backup;

constexpr const char* job_image = "example.com/keelson:test";
constexpr const char* bucket_prefix = "a prefix+$(HOME)";

struct ObjectStore {
  backup::S3Options options;
  std::optional<Process> server;
};

ObjectStore& object_store() {
  static ObjectStore store;
  return store;
}

void run_to_success(const Command& command) {
  const Output output = must(run_process(command, {.timeout = std::chrono::minutes(5)}));
  if (!output.status.ok()) throw std::runtime_error(command.program + ": " + output.err);
}

void load_job_image(const sandbox::RealNode& node) {
  const std::string archive = cluster().directory() + "/keelson-image.tar";
  run_to_success(
      {"scripts/image", {"--program", built_program("keelson"), "--output", archive, job_image}});
  run_to_success(
      {"ctr",
       {"--address=/proc/" + std::to_string(node.pid()) + "/root/run/containerd/containerd.sock",
        "--namespace=k8s.io", "images", "import", archive}});
}

std::string weed_program() {
  if (const auto found = find_program("weed")) return *found;
  // Its folder is beside those of etcd, which are .../keelson/etcd-VERSION/bin.
  const std::filesystem::path etcd = etcd_fixture::etcd_program("etcd", etcd_fixture::old_version);
  return must(find_program((etcd / "../../../seaweedfs/bin/weed").lexically_normal().string()));
}

void start_seaweedfs(const sandbox::RealNode& node) {
  const std::string address(sandbox::RealNode::address);
  const std::string folder = cluster().directory() + "/seaweedfs";
  std::filesystem::create_directory(folder);
  const net::Identity authority = must(net::create_authority("store"));
  const net::Identity identity = must(net::issue_certificate(
      authority, {.common_name = "store", .hosts = {address}, .server = true}));
  must(write_file(folder + "/cert.pem", identity.certificate));
  must(write_file(folder + "/key.pem", identity.private_key));
  must(write_file(folder + "/s3.json", R"({"identities": [{"name": "test", "actions": ["Admin"],
      "credentials": [{"accessKey": "access", "secretKey": "very/secret"}]}]})"));

  // It puts sockets of fixed names in /tmp, so it gets its own folder there.
  const char* confined = R"(exec 3<"$1" && mount --bind . /tmp && cd /tmp && shift &&
      exec /proc/self/fd/3 "$@")";
  ObjectStore& store = object_store();
  store.server = must(node.start(
      {.program = "unshare",
       .arguments = {"--mount", "sh", "-c", confined, "sh", weed_program(), "server", "-dir=.",
                     "-ip=" + address, "-master.telemetry=false", "-master.peers=none",
                     "-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0",
                     "-s3", "-s3.port.iceberg=0", "-s3.config=s3.json", "-s3.cert.file=cert.pem",
                     "-s3.key.file=key.pem"},
       .environment = {{"PATH", "/usr/bin:/bin"}},
       .inherit_environment = false,
       .directory = folder},
      folder + "/log"));
  store.options = {.endpoint = "https://" + address + ":8333",
                   .bucket = "backups",
                   .credentials = {"access", "very/secret"},
                   .authority = authority.certificate};
}

bool create_bucket(const backup::S3Options& options) {
  const backup::S3Request create{"PUT", must(net::Url::parse(options.endpoint)).authority(),
                                 '/' + options.bucket};
  const auto http = must(net::HttpClient::create({.tls = {.authority = options.authority}}));
  const auto response =
      http.send({.method = create.method,
                 .url = options.endpoint + create.target(),
                 .headers = sign(create, options.credentials, options.region, Time::clock::now())});
  return response && (response->status == 200 || response->status == 409);
}

[[maybe_unused]] const bool surroundings_added = etcd_fixture::before_scenarios(start_seaweedfs) &&
                                                 etcd_fixture::before_scenarios(load_job_image);

void apply_secret(const Stage& stage, const char* name, Json entries) {
  Json secret =
      Json::object({{"apiVersion", "v1"}, {"kind", "Secret"}, {"stringData", std::move(entries)}});
  secret["metadata"]["name"] = name;
  stage.apply(secret);
}

}  // namespace

void start_operator(Stage& stage, Words flags) {
  flags.push_back(std::string("--etcd-job-image=") + job_image);
  stage.start_operator(flags);
}

backup::S3Options bucket_options(const std::string& folder) {
  backup::S3Options options = object_store().options;
  options.folder = "probes";
  static const bool ready = eventually(
      [&] {
        return create_bucket(options) &&
               must(backup::s3_store(options))->write("x", backup_sample::source_of("x"));
      },
      std::chrono::minutes(3));
  if (!ready) {
    throw std::runtime_error("SeaweedFS takes no writes:\n" +
                             must(read_file(cluster().directory() + "/seaweedfs/log")));
  }
  options.folder = folder;
  return options;
}

std::unique_ptr<backup::Store> bucket_folder(const Stage& stage, const std::string& cluster) {
  return must(backup::s3_store(bucket_options(bucket_prefix + ('/' + stage.ns()) + '/' + cluster)));
}

Json bucket_storage(const Stage& stage) {
  const backup::S3Options options = bucket_options({});
  apply_secret(stage, "s3",
               Json::object({{"AWS_ACCESS_KEY_ID", options.credentials.access_key},
                             {"AWS_SECRET_ACCESS_KEY", options.credentials.secret_key + "\r\n"},
                             {"ca.crt", options.authority}}));
  apply_secret(stage, "key",
               Json::object({{"key", must(read_file(backup_sample::folder + "/key.txt"))}}));
  Json spec;
  spec["storage"]["s3"] = Json::object({{"endpoint", options.endpoint},
                                        {"bucket", options.bucket},
                                        {"prefix", bucket_prefix},
                                        {"credentialsSecret", "s3"},
                                        {"caSecret", "s3"}});
  spec["encryption"]["keySecret"] = "key";
  return spec;
}

void create_claim(const Stage& stage) {
  stage.apply(etcd_fixture::yaml(R"(
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}})"));
}

void request(const Stage& stage, const std::string& kind, const std::string& name, Json spec) {
  Json object = Json::object(
      {{"apiVersion", "keelson.dev/v1alpha1"}, {"kind", kind}, {"spec", std::move(spec)}});
  object["metadata"]["name"] = name;
  stage.apply(object);
}

Json await_end(const Stage& stage, const std::string& plural, const std::string& name) {
  Json status;
  stage.await(plural + '/' + name + " to end", [&] {
    status = stage.get(plural, name).get("status");
    if (!backup::is_finished(status)) throw std::runtime_error(status.dump());
    return true;
  });
  return status;
}

std::int64_t put(const Stage& stage, const std::string& cluster, const std::string& key) {
  return stage.retry("a write",
                     [&] { return stage.etcd(cluster).put(stage.endpoint(cluster, 0), key, "v"); });
}

std::string keys_in(const Stage& stage, const std::string& cluster, int ordinal) {
  const etcd::rpc::Range range = stage.retry(
      "a read", [&] { return stage.etcd(cluster).list(stage.endpoint(cluster, ordinal), "k"); });
  std::string keys;
  for (const auto& item : range.items) keys += item.key + ' ';
  return std::string(trim(keys));
}

}  // namespace keelson::test::backup_surroundings
