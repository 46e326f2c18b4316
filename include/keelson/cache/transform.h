#pragma once

#include <functional>
#include <memory>

#include <keelson/api/object.h>

namespace keelson {

/// Changes each object before a cache stores it, so that reads, indexes and handlers see only the
/// result. Cheap to copy. Copies are equal, and no others: to share a Manager's cache, keep one.
///
/// The function holds up the watch, and runs for one object of a cache at a time. If it fails,
/// throws, or changes the name, namespace, UID or resource version, that is logged and the object
/// is stored unchanged. `Api::update` of a transformed object edits the server's whole copy.
class Transform {
 public:
  /// Changes nothing.
  Transform() = default;
  explicit Transform(std::function<Result<Object>(const Object&)> function);

  /// Decodes nothing, and costs one copy of the rest of the object.
  [[nodiscard]] static Transform drop_managed_fields();
  /// Goes through `Object::json()`, which costs far more than caching an object does.
  [[nodiscard]] static Transform edit_json(std::function<void(Json&)> edit);

  [[nodiscard]] Object operator()(const Object& object) const;

  explicit operator bool() const { return function_ != nullptr; }
  friend bool operator==(const Transform&, const Transform&) = default;

 private:
  std::shared_ptr<const std::function<Result<Object>(const Object&)>> function_;
};

}  // namespace keelson
