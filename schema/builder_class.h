#pragma once

#include <string>
#include <vector>

#include "table.h"

namespace keelson::schema {

struct Setter {
  std::string json_name;
  std::string name;
  std::string adder;  ///< For a list or a map.
  Shape shape = Shape::single;
  std::string type;  ///< In C++: of the field, or of its elements.
};

/// A builder, of a built-in type or a custom one.
struct BuilderClass {
  std::string name;
  // Only for a kind.
  std::string handle;
  std::string api_version;
  std::string kind;

  std::vector<Setter> setters;
};

/// The definition. The builders that it takes must be defined before it.
std::string write_builder(const BuilderClass& builder);

}  // namespace keelson::schema
