#include <keelson/api/object_builder.h>
#include <keelson/core/text.h>

namespace keelson {

Builder::Builder() : Buildable(Json::object()) {}

Builder::Builder(std::string_view api_version, std::string_view kind, std::string_view name,
                 std::string_view ns)
    : Builder() {
  json_["apiVersion"] = api_version;
  json_["kind"] = kind;
  if (!name.empty()) json_["metadata"]["name"] = name;
  if (!ns.empty()) json_["metadata"]["namespace"] = ns;
}

void Builder::put(std::string_view field, Json value) { json_[field] = std::move(value); }

void Builder::put_item(std::string_view field, Json item) {
  json_[field].push_back(std::move(item));
}

void Builder::put_entry(std::string_view field, std::string_view key, Json value) {
  json_[field][key] = std::move(value);
}

Json BytesValue::encode(std::string_view bytes) { return base64_encode(bytes); }

void detail::merge_metadata(Json& object, const Json& metadata) {
  for (const auto& [field, value] : metadata.members()) object["metadata"][field] = value;
}

void detail::set_controller_reference(Json& object, const Object& owner) {
  Json::Items& owners = object["metadata"]["ownerReferences"].edit_items();
  std::erase_if(owners, [&](const Json& other) {
    return other["controller"].bool_or() || other["uid"].string_or() == owner.uid();
  });
  owners.push_back(meta::v1::OwnerReferenceBuilder()
                       .api_version(owner.api_version())
                       .kind(owner.kind())
                       .name(owner.name())
                       .uid(owner.uid())
                       .controller(true)
                       .block_owner_deletion(true));
}

}  // namespace keelson
