#include <keelson/api/core/v1.h>
#include <keelson/client/api.h>

int main() {
  using keelson::core::v1::ConfigMap;
  const auto maps = keelson::Client::from_environment().value().api<ConfigMap>("default");
  keelson::Json wanted;
  wanted["metadata"]["name"] = "uses-client";
  const ConfigMap made = maps.apply(wanted).value();
  maps.update(made, [](keelson::Json& map) { map["metadata"]["labels"]["edited"] = "yes"; })
      .value();

  const auto edited = maps.list({.label_selector = "edited"}).value();
  if (!maps.remove("uses-client")) return 1;
  const bool gone = keelson::failed_with(maps.get("uses-client"), keelson::Code::not_found);
  return edited.items.size() == 1 && gone ? 0 : 1;
}
