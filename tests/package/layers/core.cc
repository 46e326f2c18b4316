#include <keelson/core/merge_patch.h>
#include <keelson/core/quantity.h>
#include <keelson/core/selector.h>
#include <keelson/core/yaml.h>

keelson::Result<bool> patch_and_select() {
  const keelson::Json read = KEELSON_TRY(keelson::parse_yaml_document("{app: web, memory: 1Gi}"));
  const keelson::Json patched =
      keelson::apply_merge_patch(read, keelson::Json::object({{"app", "db"}}));
  const auto selector = KEELSON_TRY(keelson::Selector::parse("app in (db, cache)"));
  const auto memory = KEELSON_TRY(keelson::Quantity::from_json(patched["memory"]));
  return selector.matches(patched) && !selector.matches(read) && (memory + memory).text() == "2Gi";
}

int main() { return patch_and_select().value() ? 0 : 1; }
