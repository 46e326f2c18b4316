#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <keelson/api/object.h>
#include <keelson/api/object_parts.h>

#include "base_pool.h"

namespace keelson::detail {

/// One version of an object, as two deltas: its body and its `managedFields`. Immutable once made.
class PackedObject final : public ManagedFieldsSource {
 public:
  [[nodiscard]] std::string expand_managed_fields() const override;

  [[nodiscard]] bool same_uid(const Object& object) const;
  [[nodiscard]] bool same_version(const Object& object) const;

  [[nodiscard]] const Base& body_base() const { return body_base_; }
  [[nodiscard]] const Base& managed_base() const { return managed_base_; }
  [[nodiscard]] std::string_view body_delta() const { return {deltas_.get(), body_size_}; }
  [[nodiscard]] std::string_view managed_delta() const {
    return {deltas_.get() + body_size_, managed_size_};
  }
  [[nodiscard]] std::size_t unpacked_size() const;

 private:
  friend class Packer;

  Base body_base_;
  Base managed_base_;  // Null if there are none.
  std::unique_ptr<char[]> deltas_;
  std::uint32_t body_size_ = 0;
  std::uint32_t managed_size_ = 0;
  std::uint64_t uid_hash_ = 0;
  std::uint64_t version_hash_ = 0;
};

using Packed = std::shared_ptr<const PackedObject>;

/// Expands the body. The handle holds on to `packed` for its `managedFields`.
Object unpack(Packed packed);

/// Not thread-safe.
class Packer {
 public:
  /// `previous` is what the object's name held before, or null.
  Packed pack(const Object& object, const PackedObject* previous);

 private:
  BasePool bodies_;
  BasePool managed_;
  std::string deltas_;
};

}  // namespace keelson::detail
