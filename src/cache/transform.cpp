#include <stdexcept>

#include <keelson/api/object_parts.h>
#include <keelson/cache/transform.h>

#include "user_code.h"

namespace keelson {

Transform::Transform(std::function<Result<Object>(const Object&)> function) {
  if (function) function_ = std::make_shared<const decltype(function)>(std::move(function));
}

Transform Transform::drop_managed_fields() {
  // Never destroyed, like the caches that may still use it at exit.
  static const Transform* const shared = new Transform([](const Object& object) {
    return detail::ObjectAccess::assemble(std::string(detail::ObjectAccess::body(object)), nullptr);
  });
  return *shared;
}

Transform Transform::edit_json(std::function<void(Json&)> edit) {
  return Transform([edit = std::move(edit)](const Object& object) -> Result<Object> {
    Json json = KEELSON_TRY(object.json());
    edit(json);
    return Object::from_json(json);
  });
}

Object Transform::operator()(const Object& object) const {
  if (!function_) return object;
  Object result = object;
  detail::run_user_code("a cache's transform failed", object, [&] {
    const Object changed = (*function_)(object).value();
    if (changed.name() != object.name() || changed.ns() != object.ns() ||
        changed.uid() != object.uid() || changed.resource_version() != object.resource_version()) {
      throw std::invalid_argument("it must keep the name, namespace, UID and resource version");
    }
    // A write that lacks `managedFields` leaves them as they are, so only the body counts.
    const bool whole = detail::ObjectAccess::body(changed) == detail::ObjectAccess::body(object);
    result = whole ? changed : detail::ObjectAccess::as_partial(changed);
  });
  return result;
}

}  // namespace keelson
