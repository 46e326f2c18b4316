#include "builder_class.h"

#include <sstream>

#include "names.h"

namespace keelson::schema {

std::string write_builder(const BuilderClass& builder) {
  std::ostringstream out;
  if (builder.handle.empty()) {
    out << "\nclass " << builder.name << " : public ::keelson::Builder {\n public:\n"
        << "  " << builder.name << "() = default;\n";
  } else {
    const std::string base = "::keelson::ObjectBuilder<" + builder.name + ">";
    out << "\nclass " << builder.name << " : public " << base << " {\n public:\n"
        << "  using Builds = " << builder.handle << ";\n"
        << "  explicit " << builder.name
        << "(std::string_view name = {}, std::string_view ns = {})\n      : " << base << '('
        << string_literal(builder.api_version) << ", " << string_literal(builder.kind)
        << ", name, ns) {}\n";
  }
  // The bodies are inline and instantiate no template: a program pays only for those it calls.
  const auto method = [&](const std::string& name, const std::string& parameters,
                          const std::string& call) {
    out << "  " << builder.name << "& " << name << '(' << parameters
        << ") { ::keelson::Builder::" << call << "; return *this; }\n";
  };
  for (const Setter& setter : builder.setters) {
    const std::string field = string_literal(setter.json_name);
    const auto value = [](const std::string& type) {
      return type.starts_with("std::") || type == "bool" || type == "double"
                 ? type + " v"
                 : "const " + type + "& v";
    };
    std::string whole = setter.type;
    if (setter.shape == Shape::list) whole = "::keelson::ListOf<" + setter.type + ">";
    if (setter.shape == Shape::map) whole = "::keelson::MapOf<" + setter.type + ">";
    method(setter.name, value(whole), "put(" + field + ", v)");
    if (setter.shape == Shape::list) {
      method(setter.adder, value(setter.type), "put_item(" + field + ", v)");
    } else if (setter.shape == Shape::map) {
      method(setter.adder, "std::string_view k, " + value(setter.type),
             "put_entry(" + field + ", k, v)");
    }
  }
  out << "  /// Sets any field by its name in JSON, such as one that is newer than this header.\n";
  method("set", "std::string_view k, const ::keelson::Json& v", "put(k, v)");
  out << "};\n";
  return out.str();
}

}  // namespace keelson::schema
