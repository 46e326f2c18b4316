#pragma once

#include <string>
#include <vector>

#include <keelson/core/result.h>

namespace keelson::schema {

/// A value of a custom resource, as far as its type in C++ depends on the schema.
struct CustomValue {
  std::string name;  ///< In JSON. Empty for an element and for the root.
  /// A scalar of the table, such as `int32`, or `object`, `open_object`, `list` or `map`.
  std::string type;
  std::string description;
  std::string class_name;  ///< What follows `keelson:` in an object's `title`.
  bool required = false;
  /// An object's fields, sorted by name, or the one element of a list or a map.
  std::vector<CustomValue> children;

  [[nodiscard]] bool is_object() const { return type == "object" || type == "open_object"; }
  [[nodiscard]] bool is_range() const { return type == "list" || type == "map"; }
};

/// One version of a CRD.
struct CustomKind {
  std::string group;
  std::string version;
  std::string kind;
  std::string plural;
  bool namespaced = true;
  CustomValue root;  ///< Without `apiVersion`, `kind` and `metadata`.
};

/// The CRDs of a manifest. It passes over objects of other kinds, but fails if it finds no CRD.
Result<std::vector<CustomKind>> read_crds(const std::string& path);

/// A header with views and builders of `kinds`, in a namespace within `ns` for each version.
Result<std::string> generate_crd_header(const std::vector<CustomKind>& kinds,
                                        const std::string& ns);

}  // namespace keelson::schema
