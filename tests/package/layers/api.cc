#include <keelson/api/core/v1_builders.h>

int main() {
  using namespace keelson::core::v1;
  const auto web = ContainerBuilder().name("web").image("web:1");
  const keelson::Json built =
      PodBuilder("web-0").label("app", "web").spec(PodSpecBuilder().containers({web}));

  const Pod pod = keelson::object_cast<Pod>(keelson::Object::from_json(built).value()).value();
  for (const auto container : pod.spec().containers()) {
    if (container.image() == "web:1" && pod.metadata().name() == "web-0") return 0;
  }
  return 1;
}
