#include <keelson/api/meta/v1.h>
#include <keelson/core/text.h>
#include <keelson/runtime/owners.h>

namespace keelson {

bool Owner::is_a(const Resource& resource) const {
  const auto slash = api_version.find('/');
  return kind == resource.kind &&
         api_version.compare(0, slash == std::string::npos ? 0 : slash, resource.group) == 0;
}

std::optional<Owner> controller_of(const Object& object) {
  for (const auto reference : object.metadata().owner_references()) {
    if (!reference.controller().value_or(false)) continue;
    return Owner{std::string(reference.api_version()), std::string(reference.kind()),
                 std::string(reference.name()), std::string(reference.uid())};
  }
  return std::nullopt;
}

bool is_controlled_by(const Object& object, const Object& owner) {
  for (const auto reference : object.metadata().owner_references()) {
    if (reference.controller().value_or(false)) return reference.uid() == owner.uid();
  }
  return false;
}

Json controller_reference(const Object& owner) {
  return Json::object({{"apiVersion", owner.api_version()},
                       {"kind", owner.kind()},
                       {"name", owner.name()},
                       {"uid", owner.uid()},
                       {"controller", true},
                       {"blockOwnerDeletion", true}});
}

Result<> set_controller(Json& object, const Object& owner) {
  if (owner.uid().empty()) {
    return fail(Code::invalid, "the owner has no UID; use one that was read from the server");
  }
  const Json& metadata = object.get("metadata");
  const std::string_view ns = metadata["namespace"].string_or();
  if (!owner.ns().empty() && !ns.empty() && ns != owner.ns()) {
    return fail(Code::invalid, "an object in namespace " + quote(ns) +
                                   " can't have an owner in namespace " + quote(owner.ns()));
  }
  Json references = Json::array();
  for (const Json& reference : metadata["ownerReferences"].items()) {
    if (reference["uid"].string_or() == owner.uid()) continue;
    if (reference["controller"].bool_or()) {
      return fail(Code::conflict, "the object is already controlled by " +
                                      printable(reference["kind"].string_or()) + ' ' +
                                      quote(reference["name"].string_or()));
    }
    references.push_back(reference);
  }
  references.push_back(controller_reference(owner));
  object["metadata"]["ownerReferences"] = std::move(references);
  return {};
}

}  // namespace keelson
