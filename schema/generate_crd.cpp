#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include <keelson/core/text.h>

#include "builder_class.h"
#include "crd.h"
#include "names.h"

// Every name in the output is qualified in full, since a kind may be called Object or Time.
namespace keelson::schema {
namespace {

// The names of one scope. Whoever asks for one that is taken gets it with a number.
class Scope {
 public:
  // Also takes the name with `companion` at its end.
  std::string take(const std::string& wanted, const std::string& companion = {}) {
    std::string name = wanted;
    for (int n = 2; taken_.contains(name) || taken_.contains(name + companion); ++n) {
      name = wanted + (wanted.ends_with('_') ? "" : "_") + std::to_string(n);
    }
    taken_.insert({name, name + companion});
    return name;
  }

  // For `has_x` and `add_x`, where a number would point to another field.
  std::string take_unnumbered(std::string name) {
    while (!taken_.insert(name).second) name += '_';
    return name;
  }

 private:
  std::set<std::string> taken_;
};

std::string comment(const std::string& indent, std::string text) {
  for (char& c : text) {
    if (c == '\n' || c == '\t') c = ' ';
  }
  text = printable(trim(truncate(text, 300)));
  // At the end of a line, it would make the next one part of the comment.
  std::erase(text, '\\');
  while (text.ends_with("?\?/")) text.pop_back();
  return text.empty() ? "" : indent + "/// " + text + "\n";
}

// Breadth first, so that the children of each value stand together.
std::string write_schema(const std::string& name, const CustomValue& root) {
  std::ostringstream out;
  out << "\ninline constexpr ::keelson::detail::SchemaNode " << name << "[] = {\n";
  std::vector<const CustomValue*> values = {&root};
  for (std::size_t i = 0; i < values.size(); ++i) {
    const CustomValue& value = *values[i];
    out << "  {" << string_literal(value.name) << ", ::keelson::detail::SchemaNode::Type::"
        << (value.type == "bool" ? "boolean" : value.type) << ", " << values.size() << ", "
        << value.children.size() << "},\n";
    for (const CustomValue& child : value.children) values.push_back(&child);
  }
  return out.str() + "};\n";
}

// Equal for values that one class can read.
std::string layout_of(const CustomValue& value) {
  std::string layout = value.type + "(";
  for (const CustomValue& child : value.children) {
    layout += string_literal(child.name) + (child.required ? "!" : "") + layout_of(child);
  }
  return layout + ")";
}

// The types of a value in C++.
struct Types {
  std::string view;
  std::string setter;
};

// The kinds that share a version, and so a namespace.
class VersionWriter {
 public:
  VersionWriter(std::string ns, const std::vector<const CustomKind*>& kinds) : ns_(std::move(ns)) {
    // Kinds have the first claim on names.
    std::vector<std::string> names;
    names.reserve(kinds.size());
    for (const CustomKind* kind : kinds)
      names.push_back(types_.take(type_name(kind->kind), "Builder"));
    for (std::size_t i = 0; i < kinds.size(); ++i) add_class(names[i], kinds[i]->root, kinds[i]);
  }

  [[nodiscard]] Result<std::string> text() const {
    if (!ambiguous_.empty()) {
      return fail(Code::invalid, "objects with different fields have the title keelson:" +
                                     ambiguous_ + ": give one of them another");
    }
    return includes_ + "\nnamespace " + ns_ + " {\n" + code_ + "\n}\n";
  }

 private:
  [[nodiscard]] std::string qualified(const std::string& name) const {
    return "::" + ns_ + "::" + name;
  }

  Types classes_of(const CustomValue& object, const std::string& name) {
    const std::string own = types_.take(name, "Builder");
    add_class(own, object, nullptr);
    return {qualified(own), qualified(own + "Builder")};
  }

  // Objects of one title share their classes. A built-in type brings its builder.
  Types titled_classes(const CustomValue& object) {
    if (const auto known = titled_.find(object.class_name); known != titled_.end()) {
      if (known->second.first != layout_of(object)) ambiguous_ = object.class_name;
      return known->second.second;
    }
    const std::vector<std::string_view> words = split(object.class_name, '.');
    const std::string name(words.back());
    const bool outer = std::exchange(views_only_, words.size() > 1);
    Types types = classes_of(object, type_name(name));
    views_only_ = outer;
    if (words.size() > 1) {
      const std::string group(words[0]);
      const std::string version(words[1]);
      includes_ += "#include <keelson/api/" + group + "/" + version + "_builders.h>\n";
      types.setter = "::keelson::" + group + "::" + version + "::" + name + "Builder";
    }
    titled_[object.class_name] = {layout_of(object), types};
    return types;
  }

  // Of a value that is not a field's own list or map. An object in it gets classes named `name`.
  Types types_of(const CustomValue& value, const std::string& name) {
    if (value.is_object()) {
      return value.class_name.empty() ? classes_of(value, name) : titled_classes(value);
    }
    if (value.is_range()) {
      const Types element = types_of(value.children[0], name);
      return {"::keelson::Nested<" + range_view(value, element) + ">",
              (value.type == "list" ? "::keelson::ListOf<" : "::keelson::MapOf<") + element.setter +
                  ">"};
    }
    const ScalarTypes& scalar = scalar_types(value.type);
    const bool ours = std::isupper(static_cast<unsigned char>(scalar.view[0])) != 0;
    return {(ours ? "::keelson::" : "") + scalar.view, scalar.setter};
  }

  static std::string range_view(const CustomValue& range, const Types& element) {
    return (range.type == "list" ? "::keelson::Repeated<" : "::keelson::Map<") + element.view + ">";
  }

  static std::string member_name(const CustomValue& field, bool handle) {
    const std::string name = accessor_name(field.name);
    const bool inherited = name == "json" || name == "set" ||
                           (handle && (is_handle_member(name) || name == "controlled_by"));
    return inherited ? name + "_" : name;
  }

  // `at` is the arguments that find the field: its message and its number.
  static std::string accessor(const CustomValue& field, const Types& types, const std::string& at,
                              const std::string& signature) {
    const std::string& type = field.type;
    std::string result = types.view;
    std::string body = result + "(::keelson::detail::bytes_at" + at + ")";
    if (field.is_range()) {
      result = range_view(field, types);
      body = result + at;
    } else if (!field.is_object() && type != "raw" && type != "string" && type != "bytes") {
      const bool plain =
          field.required && type != "time" && type != "quantity" && type != "int_or_string";
      body = "::keelson::detail::" + std::string(plain ? "value_at<" : "optional_at<") + result +
             ">" + at;
      if (!plain) result = "std::optional<" + result + ">";
    }
    return "  " + result + " " + signature + " { return " + body + "; }\n";
  }

  static std::string open_handle(const std::string& name, const CustomKind& kind) {
    std::ostringstream out;
    out << "class " << name << " : public ::keelson::Object {\n public:\n"
        << "  " << name << "() = default;\n"
        << "  /// Of an object of another kind, only the metadata shows. object_cast checks.\n"
        << "  explicit " << name << "(::keelson::Object object)"
        << " : ::keelson::Object(std::move(object)) {}\n"
        << "  static const ::keelson::Resource& resource() {\n"
        << "    // Never destroyed, since threads may outlive main().\n"
        << "    static const auto* const value = new ::keelson::Resource{"
        << string_literal(kind.group) << ", " << string_literal(kind.version) << ", "
        << string_literal(kind.kind) << ", " << string_literal(kind.plural) << ", "
        << (kind.namespaced ? "true" : "false") << "};\n    return *value;\n  }\n";
    return out.str();
  }

  void add_class(const std::string& name, const CustomValue& object, const CustomKind* kind) {
    const bool handle = kind != nullptr;
    BuilderClass builder{.name = name + "Builder"};
    std::string view = "\n" + comment("", object.description);
    std::string bytes = "::keelson::View::bytes_";
    if (handle) {
      builder.handle = qualified(name);
      builder.api_version = kind->group + "/" + kind->version;
      builder.kind = kind->kind;
      code_ += "\nnamespace detail {" + write_schema(name + "_schema", object) + "}\n";
      bytes = "::keelson::detail::custom_view_bytes(*this, " + string_literal(builder.api_version) +
              ", " + string_literal(kind->kind) + ", " + qualified("detail::" + name + "_schema") +
              ")";
      view += open_handle(name, *kind);
    } else {
      view += "class " + name + " : public ::keelson::View {\n public:\n" +
              "  using ::keelson::View::View;\n";
    }
    const auto at = [&](std::size_t index) {
      return "(" + bytes + ", " + std::to_string(index + 1) + ")";
    };

    // Fields have the first claim on names, before the `has_x` and `add_x` of others.
    Scope members;
    std::vector<std::string> names;
    names.reserve(object.children.size());
    for (const CustomValue& field : object.children) {
      names.push_back(members.take(member_name(field, handle)));
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      const CustomValue& field = object.children[i];
      const Types types =
          types_of(field.is_range() ? field.children[0] : field, name + type_name(field.name));
      view += comment("  ", "`" + field.name + "`" + (field.description.empty() ? "" : ": ") +
                                field.description);
      view += accessor(field, types, at(i), names[i] + (handle ? "() const&" : "() const"));
      if (handle) view += "  void " + names[i] + "() const&& = delete;\n";
      if ((field.type == "string" || field.type == "bytes") && !field.required) {
        view += "  bool " + members.take_unnumbered(prefixed("has", names[i])) +
                "() const { return ::keelson::detail::has_field" + at(i) + "; }\n";
      }
      Setter setter{.json_name = field.name, .name = names[i], .type = types.setter};
      if (field.is_range()) {
        setter.adder = members.take_unnumbered(prefixed("add", names[i]));
        setter.shape = field.type == "list" ? Shape::list : Shape::map;
      }
      builder.setters.push_back(std::move(setter));
    }
    if (object.type == "open_object") {
      view +=
          "  /// All of it, with the fields that the schema doesn't name. Null if absent.\n"
          "  ::keelson::Result<::keelson::Json> json() const {"
          " return ::keelson::RawJson(::keelson::detail::bytes_at" +
          at(names.size()) + ").json(); }\n";
    }
    code_ += view + "};\n" + (views_only_ ? "" : write_builder(builder));
  }

  std::string ns_;
  Scope types_;
  std::map<std::string, std::pair<std::string, Types>> titled_;  // With their layouts.
  std::string ambiguous_;
  bool views_only_ = false;  // Within a built-in type.
  std::string includes_;
  std::string code_;
};

Result<> check_namespace(const std::string& ns) {
  for (std::size_t start = 0; start <= ns.size();) {
    const std::size_t end = std::min(ns.find("::", start), ns.size());
    const std::string part = ns.substr(start, end - start);
    const auto odd = [](char c) {
      return !std::isalnum(static_cast<unsigned char>(c)) && c != '_';
    };
    if (part.empty() || std::isdigit(static_cast<unsigned char>(part[0])) ||
        std::any_of(part.begin(), part.end(), odd) || is_reserved_word(part) || part == "std") {
      return fail(Code::invalid, quote(ns) + " can't be a namespace: give one such as shop::api");
    }
    start = end + 2;
  }
  return {};
}

}  // namespace

Result<std::string> generate_crd_header(const std::vector<CustomKind>& kinds,
                                        const std::string& ns) {
  KEELSON_TRY(check_namespace(ns));
  std::map<std::string, std::vector<const CustomKind*>> versions;
  for (const CustomKind& kind : kinds) {
    auto& others = versions[accessor_name(kind.version)];
    for (const CustomKind* other : others) {
      if (other->kind != kind.kind) continue;
      return fail(Code::invalid,
                  kind.kind + " " + kind.version + " is defined twice" +
                      (other->group == kind.group
                           ? ": remove one"
                           : ", by " + other->group + " and " + kind.group +
                                 ": give each group a keelson_add_crd and a namespace of its own"));
    }
    others.push_back(&kind);
  }
  std::string out =
      "// Generated by keelson_add_crd. keelson/api/view.h and builder.h say how it behaves.\n"
      "#pragma once\n\n#include <keelson/api/custom.h>\n#include <keelson/api/object_builder.h>\n";
  for (const auto& [version, members] : versions) {
    out += KEELSON_TRY(VersionWriter(std::string(ns).append("::").append(version), members).text());
  }
  return out;
}

}  // namespace keelson::schema
