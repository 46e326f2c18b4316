#pragma once

#include <optional>
#include <string>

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

}  // namespace keelson
