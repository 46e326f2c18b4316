#pragma once

#include <optional>
#include <string>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;

  /// Whether it is of that group and kind, in any version.
  [[nodiscard]] bool is_a(const Resource& resource) const;
};

/// The owner that is marked as the object's controller.
[[nodiscard]] std::optional<Owner> controller_of(const Object& object);

/// By UID, so a later owner of the same name doesn't count.
[[nodiscard]] bool is_controlled_by(const Object& object, const Object& owner);

/// An entry for `metadata.ownerReferences` that makes `owner` the controller, and holds up its
/// foreground deletion.
[[nodiscard]] Json controller_reference(const Object& owner);

/// Adds that entry to `object`, and keeps its other owners. Fails if it has another controller, or
/// names another namespace than the owner's, where the garbage collector would delete it.
[[nodiscard]] Result<> set_controller(Json& object, const Object& owner);

/// Every owner, the controller among them. The object is collected once all of them have gone.
[[nodiscard]] std::vector<Owner> owners_of(const Object& object);

/// By UID, as its controller or not.
[[nodiscard]] bool is_owned_by(const Object& object, const Object& owner);

/// Adds `owner` to the owners of `object` without making it the controller, unless it is among
/// them. Fails across namespaces, as `set_controller` does.
[[nodiscard]] Result<> add_owner(Json& object, const Object& owner);

/// Whether it was among the owners.
bool remove_owner(Json& object, const Object& owner);

}  // namespace keelson
