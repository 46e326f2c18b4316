#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/yaml.h>

#include "support/cluster.h"
#include "support/reserved_port.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;

class WebhookExample : public ClusterTest {};

TEST_F(WebhookExample, signs_and_checks_pods_with_the_rights_of_its_manifest_until_sigterm) {
  const ReservedPort port;
  const std::string address = port.address();
  // No Service leads anywhere here, so the API server calls the address itself.
  for (Json& object : must(parse_manifest(must(read_file("examples/webhook.yaml"))))) {
    if (object.contains("webhooks")) {
      Json& target = object["webhooks"][0]["clientConfig"];
      const std::string path(target["service"]["path"].string_or());
      target = Json::object({{"url", std::string("https://").append(address).append(path)}});
    }
    const Output created = test::kubectl({"create", "-f-"}, object.dump());
    ASSERT_TRUE(created.status.ok()) << object;
  }
  kubectl({"label", "namespace", ns(), "pod-policy=enforced"});

  const std::string account = "system:serviceaccount:pod-policy:pod-policy";
  const std::string kubeconfig = must(cluster().add_user(account));
  const Output moved = test::kubectl(
      {"config", "set-context", "--current", "--namespace=pod-policy", "--kubeconfig", kubeconfig});
  ASSERT_TRUE(moved.status.ok()) << moved.err;
  Process webhook = must(Process::start(program("webhook", {address, "127.0.0.1"}, account)));

  const auto pods = client().api({"", "v1", "Pod", "pods"}, ns());
  const auto create = [&](const std::string& image) {
    return pods.create(must(parse_yaml_document(
        "{metadata: {generateName: p}, spec: {containers: [{name: web, image: '" + image +
        "'}]}}")));
  };
  ASSERT_TRUE(eventually([&] {
    const auto refused = create("web:latest");
    return !refused && refused.error().message.ends_with("give web a fixed version");
  }));
  const Object pod = must(create("web:1"));
  EXPECT_EQ(pod.annotation("example.com/creator"), "admin");
  EXPECT_TRUE(webhook.stop(60s).ok());
}

}  // namespace
}  // namespace keelson::test
