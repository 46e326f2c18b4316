#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <keelson/api/object.h>

// How the cache takes an object apart and puts it together again. Not for users.
namespace keelson::detail {

/// Gives an object's `managedFields` when somebody asks for them.
class ManagedFieldsSource {
 public:
  virtual ~ManagedFieldsSource() = default;
  [[nodiscard]] virtual std::string expand_managed_fields() const = 0;
};

struct SchemaNode;

struct ObjectAccess {
  /// All of the object but its `managedFields`, in a form that only `assemble` reads.
  static std::string_view body(const Object& object);
  /// The rest. It may be put into `buffer`.
  static std::string_view managed_fields(const Object& object, std::string& buffer);
  /// A custom resource as the protobuf that views of `schema` read. It lasts as long as the object.
  static std::string_view transcoded(const Object& object, const SchemaNode* schema);

  static Object assemble(std::string body, std::shared_ptr<const ManagedFieldsSource> rest);

  /// Marks an object as not all that the server holds, so that it is never written back whole.
  static Object as_partial(const Object& object);
  static bool is_partial(const Object& object);
};

}  // namespace keelson::detail
