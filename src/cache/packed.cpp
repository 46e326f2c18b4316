#include "packed.h"

#include <algorithm>

#include <keelson/core/hash.h>

#include "delta.h"

namespace keelson::detail {
namespace {

std::uint64_t version_hash(const Object& object) {
  // Some aggregated APIs have no resource versions.
  const std::string_view version = object.resource_version();
  return hash64(version.empty() ? ObjectAccess::body(object) : version);
}

// Objects without an owner are one family.
std::uint64_t family_of(const Object& object) {
  return hash64(object.metadata().owner_references()[0].uid());
}

}  // namespace

std::string PackedObject::expand_managed_fields() const {
  return managed_base_ ? apply_delta(*managed_base_, managed_delta()) : std::string();
}

bool PackedObject::same_uid(const Object& object) const {
  return uid_hash_ == hash64(object.uid());
}

bool PackedObject::same_version(const Object& object) const {
  return same_uid(object) && version_hash_ == version_hash(object);
}

std::size_t PackedObject::unpacked_size() const {
  return delta_target_size(body_delta()) + (managed_base_ ? delta_target_size(managed_delta()) : 0);
}

Object unpack(Packed packed) {
  std::string body = apply_delta(*packed->body_base(), packed->body_delta());
  return ObjectAccess::assemble(std::move(body), std::move(packed));
}

Packed Packer::pack(const Object& object, const PackedObject* previous) {
  BasePool::Previous old_body;
  BasePool::Previous old_managed;
  if (previous != nullptr) {
    old_body = {previous->body_base_, previous->body_size_};
    old_managed = {previous->managed_base_, previous->managed_size_};
  }
  const std::uint64_t family = family_of(object);
  auto packed = std::make_shared<PackedObject>();

  deltas_.clear();
  packed->body_base_ = bodies_.pack(ObjectAccess::body(object), family, old_body, deltas_);
  packed->body_size_ = static_cast<std::uint32_t>(deltas_.size());
  std::string buffer;
  const std::string_view managed = ObjectAccess::managed_fields(object, buffer);
  if (!managed.empty()) {
    packed->managed_base_ = managed_.pack(managed, family, old_managed, deltas_);
  }
  packed->managed_size_ = static_cast<std::uint32_t>(deltas_.size() - packed->body_size_);
  packed->deltas_ = std::make_unique_for_overwrite<char[]>(deltas_.size());
  std::ranges::copy(deltas_, packed->deltas_.get());

  packed->uid_hash_ = hash64(object.uid());
  packed->version_hash_ = version_hash(object);
  return packed;
}

}  // namespace keelson::detail
