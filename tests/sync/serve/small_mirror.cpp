#include "small_mirror.h"

#include <cstdlib>
#include <filesystem>

#include <keelson/core/file.h>
#include <keelson/core/yaml.h>
#include <keelson/sandbox/programs.h>

#include "support/cluster.h"
#include "sync/store/postgres_server.h"

namespace keelson::test {
namespace {

std::vector<sync::Kind> mirrored_kinds() {
  return {{{"", "v1", "Pod", "pods"}, "pod", {"po"}, {"all"}},
          {{"", "v1", "Event", "events"}, "event", {"ev"}},
          {{"", "v1", "ConfigMap", "configmaps"}, "configmap", {"cm"}},
          {{"", "v1", "Node", "nodes", false}, "node", {"no"}},
          {{"", "v1", "Namespace", "namespaces", false}, "namespace", {"ns"}},
          {{"apps", "v1", "Deployment", "deployments"}, "deployment", {"deploy"}, {"all"}},
          {{"apps", "v1", "ReplicaSet", "replicasets"}, "replicaset", {"rs"}, {"all"}}};
}

Json owned_by(Json object, const std::string& kind, const std::string& name) {
  object["metadata"]["ownerReferences"].push_back(Json::object(
      {{"kind", kind}, {"name", name}, {"uid", "prod-" + name}, {"controller", true}}));
  return object;
}

}  // namespace

SmallMirror::SmallMirror(bool postgres)
    : folder((std::filesystem::temp_directory_path() / "keelson-serve-XXXXXX").string()) {
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("no temporary folder");
  url = postgres ? PostgresServer::shared().url() : "sqlite:" + folder + "/mirror.db";
  store = must(sync::open_store(url, {.clock = &clock}));
  for (const char* cluster : {"prod", "staging"}) {
    claims[cluster] = must(store->claim(cluster, "test"));
    for (const sync::Kind& kind : mirrored_kinds()) {
      must(store->open_kind(claims[cluster], kind));
      end_list(cluster, kind.resource.name());
    }
  }
  tell_story();
  reader = must(sync::open_reader(url));
}

SmallMirror::~SmallMirror() {
  server.reset();
  reader.reset();
  store.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

void SmallMirror::tell_story() {
  using std::chrono::minutes;
  const auto web = [](const char* name, const std::string& tag) {
    return owned_by(pod("shop", name, "registry.example.com/shop/web:" + tag), "ReplicaSet",
                    "web-1");
  };
  put("prod", "namespaces", yaml("metadata: {name: shop}"));
  put("prod", "namespaces", yaml("metadata: {name: bank}"));
  put("prod", "nodes", yaml("metadata: {name: node-1}"));
  put("prod", "deployments.apps", yaml("metadata: {namespace: shop, name: web}"));
  put("prod", "replicasets.apps",
      owned_by(yaml("metadata: {namespace: shop, name: web-1}"), "Deployment", "web"));
  put("prod", "pods", web("web-a", "1.2"));
  put("prod", "pods", web("web-b", "1.2"));
  Json vault = pod("bank", "vault", "vault:1");
  vault["spec"]["initContainers"] = yaml("[{name: unseal, image: busybox}]");
  put("prod", "pods", vault);
  put("staging", "pods", pod("shop", "web-a", "registry.example.com/shop/web:1.25"));
  put("staging", "pods", pod("shop", "cache", "redis:7"));

  clock.advance(minutes(10));
  put("prod", "pods", web("web-a", "1.3"));
  put("prod", "events", yaml(R"(
metadata: {namespace: shop, name: web-a.1}
involvedObject: {kind: Pod, namespace: shop, name: web-a, uid: prod-web-a}
type: Warning
reason: BackOff
message: Back-off restarting failed container
lastTimestamp: )" + minute(10)));
  clock.advance(minutes(10));
  put("prod", "pods", web("web-b", "1.2"), true);
  clock.advance(minutes(10));
  report("prod");
  clock.advance(minutes(5));
  must(store->apply(claims["prod"], {.kind = "pods", .gap = "the watch expired"}));
  end_list("prod", "pods");
  clock.advance(minutes(25));
  report("prod");
  report("staging");
}

void SmallMirror::end_list(const std::string& cluster, const std::string& kind) {
  must(store->apply(
      claims[cluster],
      {.kind = kind, .position = std::to_string(++version_), .listed = true, .ends_list = true}));
}

Json SmallMirror::yaml(const std::string& text) { return must(parse_yaml_document(text)); }

Json SmallMirror::pod(const std::string& ns, const std::string& name, const std::string& image) {
  Json object =
      yaml("{spec: {nodeName: node-1, containers: [{name: main}]}, status: {phase: Running}}");
  object["metadata"] = Json::object({{"namespace", ns}, {"name", name}});
  object["metadata"]["labels"]["app"] = name.substr(0, name.find('-'));
  object["spec"]["containers"][0]["image"] = image;
  return object;
}

void SmallMirror::put(const std::string& cluster, const std::string& kind, Json object,
                      bool removed) {
  for (const sync::Kind& one : mirrored_kinds()) {
    if (one.resource.name() != kind) continue;
    object["apiVersion"] = one.resource.api_version();
    object["kind"] = one.resource.kind;
  }
  Json& metadata = object["metadata"];
  const Key key{std::string(metadata.get("namespace").string_or()),
                std::string(metadata.get("name").string_or())};
  const std::string uid(metadata.get("uid").string_or(cluster + "-" + key.name));
  const std::string version = std::to_string(++version_);
  metadata["uid"] = uid;
  metadata["resourceVersion"] = version;
  if (!metadata.contains("creationTimestamp")) metadata["creationTimestamp"] = minute(0);
  must(store->apply(claims[cluster], {.kind = kind,
                                      .changes = {{key, uid, version, object.dump(), removed}},
                                      .position = version}));
}

void SmallMirror::report(const std::string& cluster) {
  sync::Report news{.state = "watching"};
  for (const sync::Kind& kind : mirrored_kinds()) {
    news.kinds.push_back(
        {.kind = kind.resource.name(), .state = "watching", .current = clock.wall()});
  }
  must(store->report(claims[cluster], news));
}

std::string SmallMirror::minute(int count) const {
  return format_time(began + std::chrono::minutes(count));
}

void SmallMirror::start(serve::ServerOptions options) {
  options.clock = &clock;
  server = must(serve::start_server(*reader, std::move(options)));
}

void SmallMirror::start_guarded() {
  const net::Identity authority = must(net::create_authority("test"));
  must(write_file(folder + "/ca.pem", authority.certificate));
  http = must(net::HttpClient::create({.tls = {.authority = authority.certificate}}));
  start({.tls = must(net::issue_certificate(
             authority, {.common_name = "mirror", .hosts = {"127.0.0.1"}, .server = true})),
         .credentials = must(serve::parse_credentials(R"(
credentials:
  - {name: all, token: all-0123456789abcdef}
  - {name: shop, token: shop-0123456789abcdef, clusters: [prod], namespaces: [shop]}
  - {name: elsewhere, token: elsewhere-0123456789abcdef, clusters: [moon]}
)"))});
}

net::Request SmallMirror::request_for(const std::string& path) const {
  net::Request request{.url = server->url() + path,
                       .deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1)};
  if (!token.empty()) request.headers.push_back({"Authorization", "Bearer " + token});
  return request;
}

net::Response SmallMirror::get(const std::string& path, net::Headers headers) const {
  net::Request request = request_for(path);
  for (net::Header& header : headers) request.headers.push_back(std::move(header));
  return must(http.send(std::move(request)));
}

Json SmallMirror::get_json(const std::string& path) const {
  const net::Response response = get(path);
  EXPECT_EQ(response.status, 200) << path << ": " << response.body;
  return must(Json::parse(response.body));
}

Command SmallMirror::kubectl_command(Words words, const std::string& prefix) const {
  static const std::string path = must(sandbox::find_cluster_program("kubectl"));
  words.push_back("--server=" + server->url() + prefix);
  if (!token.empty()) {
    words.push_back("--token=" + token);
    words.push_back("--certificate-authority=" + folder + "/ca.pem");
  }
  return {path,
          std::move(words),
          {{"KUBECONFIG", "/dev/null"}, {"KUBECACHEDIR", folder + "/cache"}, {"KUBERC", "off"}}};
}

Output SmallMirror::kubectl(Words words, const std::string& prefix) const {
  return must(run_process(kubectl_command(std::move(words), prefix)));
}

Output SmallMirror::query(Words words) const {
  words.insert(words.begin(), {"query", "--from", url});
  return must(run_process({built_program("keelson"), std::move(words)}));
}

std::string SmallMirror::found_in(const Json& list) {
  Words found;
  for (const Json& item : list["items"].items()) {
    const Json& metadata = item["metadata"];
    found.push_back(
        std::string(metadata["annotations"]["shadow.clusterpedia.io/cluster-name"].string_or())
            .append("/")
            .append(metadata["name"].string_or()));
  }
  return serve::joined(found, " ");
}

}  // namespace keelson::test
