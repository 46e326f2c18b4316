// Lists the pods of a namespace, or of all if none is given: `list-pods [NAMESPACE [SELECTOR]]`.

#include <iostream>

#include <keelson/api/core/v1.h>
#include <keelson/client/client.h>
#include <keelson/core/text.h>

using keelson::core::v1::Pod;

keelson::Result<> list_pods(const std::string& ns, const std::string& selector) {
  const auto client = KEELSON_TRY(keelson::Client::from_environment());
  const auto pods = KEELSON_TRY(client.api<Pod>(ns).list({.label_selector = selector}));
  for (const Pod& pod : pods.items) {
    std::cout << pod.key() << ' ' << keelson::printable(pod.status().phase());
    for (const auto container : pod.spec().containers()) {
      std::cout << ' ' << keelson::printable(container.image());
    }
    std::cout << '\n';
  }
  return {};
}

int main(int argc, char** argv) {
  const auto outcome = list_pods(argc > 1 ? argv[1] : "", argc > 2 ? argv[2] : "");
  if (!outcome) std::cerr << "list-pods: " << outcome.error().text() << '\n';
  return outcome ? 0 : 1;
}
