#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>

int main() {
  using keelson::core::v1::Namespace;
  keelson::Cache<Namespace> namespaces(keelson::Client::from_environment().value());
  const auto phases =
      namespaces.project([](const Namespace& each) { return std::string(each.status().phase()); });
  if (!namespaces.wait_synced()) return 1;

  const keelson::Key key{.name = "default"};
  return namespaces.get(key) && *phases.get(key) == "Active" ? 0 : 1;
}
