// Writes the source behind tests/api/read_views.h: code that calls every accessor of every view.

#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

#include "names.h"
#include "table.h"

namespace keelson::schema {
namespace {

std::string reader_of(const std::string& full_name) {
  return "read_" + replace_dots(full_name, "_");
}

// A kind is read both through its handle and through the view of it within another.
std::string signature_of(const std::string& full_name, const Message& message) {
  const std::string type = has_handle(full_name, message) ? "auto" : replace_dots(full_name, "::");
  return "Json " + reader_of(full_name) + "(const " + type + "& v)";
}

// A statement that puts the field into `slot` if the server's JSON would have it.
std::string read_statement(const Field& field, const std::string& slot, bool always) {
  const std::string name = accessor_name(field.name);
  const std::string call = "v." + name + "()";
  const std::string read = field.is_message() ? reader_of(field.type) : "json_of_" + field.type;
  if (field.shape == Shape::list) {
    return "for (const auto x : " + call + ") " + slot + ".push_back(" + read + "(x));";
  }
  if (field.shape == Shape::map) {
    return "for (const auto x : " + call + ") " + slot + "[x.first] = " + read + "(x.second);";
  }
  const std::string assign = slot + " = " + read;
  if (field.is_message() || field.type == "raw") {
    return "if (const auto x = " + call + ") " + assign + "(x);";
  }
  if (field.type == "string" && field.shape == Shape::pointer) {
    return "if (v." + prefixed("has", name) + "()) " + assign + "(" + call + ");";
  }
  const bool text = field.type == "string" || field.type == "bytes";
  const bool number = field.type == "bool" || field.type == "real" || field.type == "int32" ||
                      field.type == "int64";
  if (!text && (!number || field.shape == Shape::pointer)) {
    return "if (const auto x = " + call + ") " + assign + "(*x);";
  }
  const std::string is_set = text ? "!" + call + ".empty()" : call + " != 0";
  return (always ? "" : "if (" + is_set + ") ") + assign + "(" + call + ");";
}

void write_readers(const Table& table, std::ostream& out) {
  std::set<std::string> headers;
  std::ostringstream declarations;
  std::ostringstream definitions;
  std::ostringstream kinds;
  for (const auto& [name, message] : table) {
    headers.insert(header_path(package_of(name)));
    declarations << signature_of(name, message) << ";\n";
    definitions << signature_of(name, message)
                << " {\n  Json j = Json::" << (message.is_union ? "array" : "object")
                << "();\n  (void)v;\n";
    if (has_handle(name, message)) {
      definitions << "  j[\"apiVersion\"] = " << string_literal(message.api_version)
                  << ";\n  j[\"kind\"] = " << string_literal(short_name(name)) << ";\n";
    }
    for (const Field& field : json_fields(table, message)) {
      if (field.name == "managedFields") continue;
      const std::string slot = message.is_union ? "j" : "j[" + string_literal(field.name) + "]";
      definitions << "  " << read_statement(field, slot, field.always || message.is_union) << '\n';
    }
    definitions << "  return j;\n}\n";
    if (!has_handle(name, message)) continue;
    kinds << "  if (object.api_version() == " << string_literal(message.api_version)
          << " && object.kind() == " << string_literal(short_name(name)) << ") return "
          << reader_of(name) << '(' << replace_dots(name, "::") << "(object));\n";
  }
  for (const std::string& header : headers) out << "#include <" << header << ">\n";
  out << "#include \"api/read_views.h\"\nnamespace keelson::test {\n"
      << declarations.str() << definitions.str() << "Json read_views(const Object& object) {\n"
      << kinds.str() << "  return {};\n}\n}\n";
}

}  // namespace
}  // namespace keelson::schema

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: write-view-readers TABLE SOURCE\n";
    return 2;
  }
  std::ifstream in(argv[1]);
  std::ofstream out(argv[2]);
  keelson::schema::write_readers(keelson::schema::read_table(in), out);
  return out.flush() ? 0 : 1;
}
