#include <algorithm>

#include <keelson/api/meta/v1.h>
#include <keelson/core/text.h>
#include <keelson/runtime/owners.h>

namespace keelson {
namespace {

Result<> check_may_own(const Json& object, const Object& owner) {
  if (owner.uid().empty()) {
    return fail(Code::invalid, "the owner has no UID; use one that was read from the server");
  }
  const Json& metadata = object.get("metadata");
  const std::string_view ns = metadata["namespace"].string_or();
  if (!owner.ns().empty() && !ns.empty() && ns != owner.ns()) {
    return fail(Code::invalid, "an object in namespace " + quote(ns) +
                                   " can't have an owner in namespace " + quote(owner.ns()));
  }
  return {};
}

Owner owner_in(const meta::v1::OwnerReference& reference) {
  return {std::string(reference.api_version()), std::string(reference.kind()),
          std::string(reference.name()), std::string(reference.uid())};
}

auto refers_to(const Object& owner) {
  return [&owner](const Json& reference) { return reference["uid"].string_or() == owner.uid(); };
}

}  // namespace

bool Owner::is_a(const Resource& resource) const {
  const auto slash = api_version.find('/');
  return kind == resource.kind &&
         api_version.compare(0, slash == std::string::npos ? 0 : slash, resource.group) == 0;
}

std::optional<Owner> controller_of(const Object& object) {
  for (const auto reference : object.metadata().owner_references()) {
    if (reference.controller().value_or(false)) return owner_in(reference);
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
  KEELSON_TRY(check_may_own(object, owner));
  const Json& metadata = object.get("metadata");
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

std::vector<Owner> owners_of(const Object& object) {
  std::vector<Owner> owners;
  for (const auto reference : object.metadata().owner_references()) {
    owners.push_back(owner_in(reference));
  }
  return owners;
}

bool is_owned_by(const Object& object, const Object& owner) {
  return std::ranges::any_of(object.metadata().owner_references(),
                             [&](const auto& reference) { return reference.uid() == owner.uid(); });
}

Result<> add_owner(Json& object, const Object& owner) {
  KEELSON_TRY(check_may_own(object, owner));
  Json& references = object["metadata"]["ownerReferences"];
  if (std::ranges::any_of(references.items(), refers_to(owner))) return {};
  Json& reference = references.push_back(controller_reference(owner));
  reference.erase("controller");
  reference.erase("blockOwnerDeletion");
  return {};
}

bool remove_owner(Json& object, const Object& owner) {
  if (!object.get("metadata")["ownerReferences"].is_array()) return false;
  return std::erase_if(object["metadata"]["ownerReferences"].edit_items(), refers_to(owner)) > 0;
}

}  // namespace keelson
