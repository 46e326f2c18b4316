#include <set>
#include <stdexcept>

#include "builder_class.h"
#include "generate.h"
#include "names.h"

namespace keelson::schema {
namespace {

class BuilderHeader {
 public:
  BuilderHeader(const Table& table, std::string package)
      : table_(table), package_(std::move(package)) {}

  // Writes the builders that this one takes first.
  void add(const std::string& full_name) {
    const Message& message = table_.at(full_name);
    if (message.is_union || !started_.insert(full_name).second) return;
    BuilderClass builder{.name = short_name(full_name) + "Builder"};
    if (has_handle(full_name, message)) {
      builder.handle = builder.kind = short_name(full_name);
      builder.api_version = message.api_version;
      includes_.insert({"keelson/api/object_builder.h", header_path(package_)});
    }
    for (const Field& field : json_fields(table_, message)) {
      if (!builder.handle.empty() && field.name == "metadata") continue;
      const std::string name = accessor_name(field.name);
      if (name == "set" || name == "json") {
        throw std::runtime_error(full_name + "." + field.name + " would hide a member of Builder");
      }
      builder.setters.push_back(
          {field.name, name, prefixed("add", name), field.shape, setter_type(field)});
    }
    classes_ += write_builder(builder);
  }

  [[nodiscard]] std::string text() const {
    std::string out =
        "// Generated from schema/kubernetes.txt. keelson/api/builder.h says how builders behave.\n"
        "#pragma once\n\n";
    for (const std::string& path : includes_) out += "#include <" + path + ">\n";
    return out + "\nnamespace keelson::" + replace_dots(package_, "::") + " {\n" + classes_ +
           "\n}\n";
  }

 private:
  std::string setter_type(const Field& field) {
    if (!field.is_message()) return scalar_types(field.type).setter;
    if (const Message& message = table_.at(field.type); message.is_union) {
      const Field& first = message.fields.front();
      const bool only_list = message.fields.size() == 1 && first.shape == Shape::list;
      return only_list ? "::keelson::ListOf<" + setter_type(first) + ">" : "::keelson::Json";
    }
    if (package_of(field.type) != package_) {
      includes_.insert(header_path(package_of(field.type), "_builders"));
      return "::keelson::" + replace_dots(field.type, "::") + "Builder";
    }
    add(field.type);
    return short_name(field.type) + "Builder";
  }

  const Table& table_;
  std::string package_;
  std::set<std::string> includes_ = {"keelson/api/builder.h"};
  std::set<std::string> started_;
  std::string classes_;
};

}  // namespace

std::map<std::string, std::string> generate_builders(const Table& table) {
  std::map<std::string, BuilderHeader> headers;
  for (const auto& [name, message] : table) {
    const std::string package = package_of(name);
    headers.try_emplace(package, table, package).first->second.add(name);
  }
  std::map<std::string, std::string> files;
  for (const auto& [package, header] : headers) {
    files["include/" + header_path(package, "_builders")] = header.text();
  }
  return files;
}

}  // namespace keelson::schema
