#include <set>
#include <sstream>
#include <stdexcept>

#include "generate.h"
#include "names.h"

namespace keelson::schema {
namespace {

// A field as a view offers it. Those of inlined messages appear on their parent, as in JSON.
struct Accessor {
  const Field* field;
  std::string bytes;  // An expression for the message that holds it.
};

class PackageWriter {
 public:
  PackageWriter(const Table& table, std::string package)
      : table_(table), package_(std::move(package)) {}

  void add(const std::string& full_name, const Message& message) {
    for (const Field& field : message.fields) {
      if (is_embedded_kind(table_, field) && embedded_.insert(field.type).second) {
        add_class("Embedded" + short_name(field.type), table_.at(field.type), false);
      }
    }
    add_class(short_name(full_name), message, has_handle(full_name, message));
  }

  [[nodiscard]] std::string header() const {
    std::ostringstream out;
    out << "// Generated from schema/kubernetes.txt. keelson/api/view.h says how views behave.\n"
        << "#pragma once\n\n";
    for (const std::string& path : includes_) out << "#include <" << path << ">\n";
    return out.str() + in_namespace(forwards_.str() + classes_.str());
  }

  [[nodiscard]] std::string source() const {
    return "\n#include <" + header_path(package_) + ">\n" + in_namespace(definitions_.str());
  }

 private:
  [[nodiscard]] std::string in_namespace(const std::string& code) const {
    return "\nnamespace keelson::" + replace_dots(package_, "::") + " {\n\n" + code + "\n}\n";
  }

  void add_class(const std::string& name, const Message& message, bool handle) {
    forwards_ << "class " << name << ";\n";
    if (handle) {
      open_handle(name, message);
    } else {
      classes_ << "\nclass " << name << " : public View {\n public:\n  using View::View;\n";
    }
    std::vector<Accessor> accessors;
    collect(message,
            handle ? "view_bytes(\"" + message.api_version + "\", \"" + name + "\")" : "bytes_",
            accessors);
    for (const Accessor& accessor : accessors) {
      // Object offers the metadata of every kind, and keeps managedFields apart.
      if (handle && accessor.field->name == "metadata") continue;
      if (name == "ObjectMeta" && accessor.field->name == "managedFields") continue;
      add_accessor(name, handle, accessor);
    }
    classes_ << "};\n";
  }

  void open_handle(const std::string& name, const Message& message) {
    includes_.insert("keelson/api/object.h");
    classes_ << "\nclass " << name << " : public Object {\n public:\n"
             << "  " << name << "() = default;\n"
             << "  /// Of an object of another kind, only the metadata shows. object_cast checks.\n"
             << "  explicit " << name << "(Object object) : Object(std::move(object)) {}\n"
             << "  static const Resource& resource() { return detail::kind_resource(\""
             << message.api_version << "\", \"" << name << "\"); }\n";
  }

  void collect(const Message& message, const std::string& bytes, std::vector<Accessor>& out) const {
    for (const Field& field : message.fields) {
      if (field.inlined) {
        collect(table_.at(field.type),
                "detail::bytes_at(" + bytes + ", " + std::to_string(field.number) + ")", out);
      } else {
        out.push_back({&field, bytes});
      }
    }
  }

  std::string value_type(const Field& field) {
    if (!field.is_message()) return scalar_types(field.type).view;
    if (is_embedded_kind(table_, field)) return "Embedded" + short_name(field.type);
    if (package_of(field.type) == package_) return short_name(field.type);
    includes_.insert(header_path(package_of(field.type)));
    return "::keelson::" + replace_dots(field.type, "::");
  }

  void add_accessor(const std::string& owner, bool handle, const Accessor& accessor) {
    const Field& field = *accessor.field;
    const std::string name = accessor_name(field.name);
    if (handle && is_handle_member(name)) {
      throw std::runtime_error(owner + "." + field.name + " would hide a member of Object");
    }
    const std::string at = "(" + accessor.bytes + ", " + std::to_string(field.number) + ")";
    const std::string value = value_type(field);
    const bool text = value == "std::string_view";
    const bool may_be_absent = field.shape == Shape::pointer || value == "Time" ||
                               value == "Quantity" || value == "IntOrString";

    std::string type = value;
    std::string body = "detail::value_at<" + value + ">" + at;
    if (field.shape == Shape::list || field.shape == Shape::map) {
      type = (field.shape == Shape::list ? "Repeated<" : "Map<") + value + ">";
      body = type + at;
    } else if (text) {
      body = "detail::bytes_at" + at;
    } else if (field.is_message() || field.type == "raw") {
      body = type + "(detail::bytes_at" + at + ")";
    } else if (may_be_absent) {
      type = "std::optional<" + value + ">";
      body = "detail::optional_at<" + value + ">" + at;
    }

    if (!field.merge_key.empty()) classes_ << "  /// Merged by `" << field.merge_key << "`.\n";
    define(owner, type, name + (handle ? "() const&" : "() const"), body);
    if (handle) classes_ << "  void " << name << "() const&& = delete;\n";
    if (text && field.shape == Shape::pointer) {
      define(owner, "bool", prefixed("has", name) + "() const", "detail::has_field" + at);
    }
  }

  // Inline bodies would instantiate hundreds of templates wherever a header is included.
  void define(const std::string& owner, const std::string& type, const std::string& signature,
              const std::string& body) {
    classes_ << "  " << type << ' ' << signature << ";\n";
    definitions_ << type << ' ' << owner << "::" << signature << " { return " << body << "; }\n";
  }

  const Table& table_;
  std::string package_;
  std::set<std::string> includes_ = {"keelson/api/view.h"};
  std::set<std::string> embedded_;
  std::ostringstream forwards_;
  std::ostringstream classes_;
  std::ostringstream definitions_;
};

}  // namespace

std::map<std::string, std::string> generate_views(const Table& table) {
  std::map<std::string, PackageWriter> writers;
  for (const auto& [name, message] : table) {
    const std::string package = package_of(name);
    writers.try_emplace(package, table, package).first->second.add(name, message);
  }
  std::map<std::string, std::string> files;
  std::string& source = files["views.cpp"] = "// Generated from schema/kubernetes.txt.\n";
  for (const auto& [package, writer] : writers) {
    files["include/" + header_path(package)] = writer.header();
    source += writer.source();
  }
  return files;
}

}  // namespace keelson::schema
