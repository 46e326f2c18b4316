#pragma once

#include <string_view>

#include <keelson/api/builder.h>
#include <keelson/api/meta/v1_builders.h>
#include <keelson/api/object.h>

namespace keelson {
namespace detail {

void merge_metadata(Json& object, const Json& metadata);
void set_controller_reference(Json& object, const Object& owner);

}  // namespace detail

/// What the builders of all kinds share. `Self` is the generated builder, which takes a name and
/// perhaps a namespace: `DeploymentBuilder("web", "shop")`. Without a namespace, the object goes
/// to that of the `Api`.
template <class Self>
class ObjectBuilder : public Builder {
 public:
  /// Sets the fields that `fields` holds, and leaves the others, such as the name.
  Self& metadata(const meta::v1::ObjectMetaBuilder& fields) {
    detail::merge_metadata(json_, fields.json());
    return self();
  }

  Self& label(std::string_view key, std::string_view value) {
    json_["metadata"]["labels"][key] = value;
    return self();
  }

  Self& annotation(std::string_view key, std::string_view value) {
    json_["metadata"]["annotations"][key] = value;
    return self();
  }

  /// Makes an apply fail, rather than create the object anew or reach another of the same name.
  Self& uid(std::string_view value) {
    json_["metadata"]["uid"] = value;
    return self();
  }

  /// Makes `owner` the controller: its controller is woken by this object, and deleting it deletes
  /// this object. An owner that has a namespace must be in the same one.
  Self& controlled_by(const Object& owner) {
    detail::set_controller_reference(json_, owner);
    return self();
  }

 private:
  friend Self;

  ObjectBuilder(std::string_view api_version, std::string_view kind, std::string_view name,
                std::string_view ns)
      : Builder(api_version, kind, name, ns) {}

  Self& self() { return static_cast<Self&>(*this); }
};

}  // namespace keelson
