#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <keelson/api/meta/v1.h>
#include <keelson/api/resource.h>
#include <keelson/core/json.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>

namespace keelson {

enum class Encoding { protobuf, json };

namespace detail {
struct ObjectData;
struct ObjectAccess;
}  // namespace detail

/// A Kubernetes object of any kind, kept as the bytes that the server sent.
///
/// A handle is immutable, cheap to copy, and safe to share between threads. Every `string_view`
/// and view that it gives out borrows from it and lives as long as any copy of the handle, so
/// asking a temporary for one does not compile.
///
/// A default-constructed handle is empty: it tests false, and all its fields read as absent.
class Object {
 public:
  Object() = default;

  /// Copies `message`, which is the object itself, without the `k8s\0` envelope. Fails with
  /// Code::malformed if its framing or that of its metadata is broken. Damage further in reads as
  /// absent fields, and makes json() fail.
  static Result<Object> from_protobuf(std::string_view api_version, std::string_view kind,
                                      std::string_view message);

  /// Copies one JSON object. `api_version` and `kind` stand in where it names none, as the items
  /// of a built-in list don't. Fails with Code::malformed if it isn't JSON, or if a field that has
  /// a view holds the wrong type.
  static Result<Object> from_json_text(std::string_view text, std::string_view api_version = {},
                                       std::string_view kind = {});
  static Result<Object> from_json(const Json& json);

  explicit operator bool() const { return data_ != nullptr; }

  // These take constant time, and are empty where the object has no such field.
  [[nodiscard]] std::string_view api_version() const&;
  [[nodiscard]] std::string_view kind() const&;
  [[nodiscard]] std::string_view name() const&;
  [[nodiscard]] std::string_view ns() const&;
  [[nodiscard]] std::string_view uid() const&;
  [[nodiscard]] std::string_view resource_version() const&;
  [[nodiscard]] Key key() const;

  /// The same view for either encoding. It leaves out `managedFields`: see managed_fields().
  [[nodiscard]] meta::v1::ObjectMeta metadata() const&;
  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const&;
  [[nodiscard]] std::optional<std::string_view> annotation(std::string_view key) const&;

  /// `metadata.managedFields` as a JSON array, which is expanded only by this call, by json() and
  /// by bytes().
  [[nodiscard]] Result<Json> managed_fields() const;

  /// The whole object, with `apiVersion` and `kind`. One that came as JSON loses nothing. One that
  /// came as protobuf lacks any field newer than this build, so fetch JSON to edit and write back.
  [[nodiscard]] Result<Json> json() const;

  [[nodiscard]] Encoding encoding() const;

  /// The bytes that the object was made from, in its encoding().
  [[nodiscard]] std::string bytes() const;

  void api_version() const&& = delete;
  void kind() const&& = delete;
  void name() const&& = delete;
  void ns() const&& = delete;
  void uid() const&& = delete;
  void resource_version() const&& = delete;
  void metadata() const&& = delete;
  void label(std::string_view key) const&& = delete;
  void annotation(std::string_view key) const&& = delete;

 protected:
  /// What typed views read: protobuf, whichever encoding the object came in. Nothing if it is of
  /// another kind.
  [[nodiscard]] std::string_view view_bytes(std::string_view of_version,
                                            std::string_view of_kind) const;

 private:
  friend struct detail::ObjectAccess;

  std::shared_ptr<const detail::ObjectData> data_;
};

namespace detail {

/// Fails with Code::invalid unless `object` is empty or of the kind that `resource` serves.
Result<> expect_kind(const Object& object, const Resource& resource);

}  // namespace detail

/// `object` as a typed handle such as `core::v1::Pod`, or Code::invalid if it is of another kind.
/// `T` may also be Object, for the sake of generic code.
template <class T>
[[nodiscard]] Result<T> object_cast(Object object) {
  if constexpr (std::is_same_v<T, Object>) {
    return object;
  } else {
    KEELSON_TRY(detail::expect_kind(object, T::resource()));
    return T(std::move(object));
  }
}

}  // namespace keelson
