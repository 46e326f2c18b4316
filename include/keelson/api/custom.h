#pragma once

#include <cstdint>
#include <string_view>

#include <keelson/api/object.h>
#include <keelson/api/view.h>

// What the headers that `keelson_add_crd` generates rest on.
namespace keelson {

/// A view of a list or a map that is itself an element of one. `Range` is a Repeated or a Map.
template <class Range>
class Nested : public View, public Range {
 public:
  Nested() = default;
  explicit Nested(std::string_view bytes) : View(bytes), Range(bytes, 1) {}
};

namespace detail {

/// One value in a CRD's schema. A schema is an array of these, with the root first.
///
/// The first typed read of an object turns its JSON into protobuf by that schema, so custom and
/// built-in kinds share their views. An object's fields are numbered from 1 in the order of its
/// children. An `open` object's whole JSON follows as one more field.
struct SchemaNode {
  enum class Type : std::uint8_t {
    string,
    bytes,
    boolean,
    int32,
    int64,
    real,
    time,
    quantity,
    int_or_string,
    raw,
    object,
    open_object,
    list,  // These two have one child: the element.
    map,
  };

  std::string_view name;
  Type type;
  std::uint32_t first_child;
  std::uint32_t children;
};

/// What the views of `schema` read. Nothing if `object` is of another kind.
std::string_view custom_view_bytes(const Object& object, std::string_view api_version,
                                   std::string_view kind, const SchemaNode* schema);

}  // namespace detail
}  // namespace keelson
