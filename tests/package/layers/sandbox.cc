#include <keelson/sandbox/cluster.h>

int main() {
  const auto cluster = keelson::sandbox::Cluster::start().value();
  if (!cluster.check()) return 1;
  const keelson::Client client = cluster.client(keelson::sandbox::users::admin).value();
  return client.request({.path = "/readyz"}).value().body == "ok" ? 0 : 1;
}
