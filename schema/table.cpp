#include "table.h"

#include <array>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace keelson::schema {
namespace {

constexpr std::string_view legend =
    R"(# The stable built-in types of Kubernetes. keelson-schema writes this file: see docs/objects.md.
#
# MESSAGE [kind=API_VERSION] [plural=NAME] [namespaced] [union]
#   NUMBER JSON_NAME TYPE [inline] [always] [merge=KEY] [patch=STRATEGY]
#
# *T may be absent, []T is a list and {}T a map. In JSON, the fields of an `inline` message stand
# in its parent, an `always` scalar is written even if zero, and a `union` is one of its fields.
)";

// In the order of Shape.
constexpr std::array<std::string_view, 4> shape_prefixes = {"", "*", "[]", "{}"};

// If `word` is `key=VALUE`, stores the value.
bool read_setting(const std::string& word, const std::string& key, std::string& value) {
  if (!word.starts_with(key + "=")) return false;
  value = word.substr(key.size() + 1);
  return true;
}

Message read_message(std::istream& words) {
  Message message;
  for (std::string word; words >> word;) {
    if (word == "namespaced") {
      message.namespaced = true;
    } else if (word == "union") {
      message.is_union = true;
    } else if (!read_setting(word, "kind", message.api_version) &&
               !read_setting(word, "plural", message.plural)) {
      throw std::runtime_error("unknown word " + word);
    }
  }
  return message;
}

Field read_field(std::istream& words) {
  Field field;
  if (!(words >> field.number >> field.name >> field.type)) {
    throw std::runtime_error("expected a number, a name and a type");
  }
  for (const Shape shape : {Shape::pointer, Shape::list, Shape::map}) {
    const std::string_view prefix = shape_prefixes.at(static_cast<std::size_t>(shape));
    if (!field.type.starts_with(prefix)) continue;
    field.shape = shape;
    field.type.erase(0, prefix.size());
    break;
  }
  for (std::string word; words >> word;) {
    if (word == "inline") {
      field.inlined = true;
    } else if (word == "always") {
      field.always = true;
    } else if (!read_setting(word, "merge", field.merge_key) &&
               !read_setting(word, "patch", field.patch_strategy)) {
      throw std::runtime_error("unknown word " + word);
    }
  }
  return field;
}

void check_types(const Table& table) {
  const std::set<std::string> scalars = {"string", "bytes",    "bool",         "int32",
                                         "int64",  "real",     "time",         "micro_time",
                                         "raw",    "quantity", "int_or_string"};
  for (const auto& [name, message] : table) {
    for (const Field& field : message.fields) {
      if (scalars.contains(field.type) || table.contains(field.type)) continue;
      throw std::runtime_error(name + "." + field.name + " has the unknown type " + field.type);
    }
  }
}

}  // namespace

Table read_table(std::istream& in) {
  Table table;
  Message* current = nullptr;
  int number = 0;
  for (std::string line; std::getline(in, line);) {
    ++number;
    if (line.find_first_not_of(" \r") == std::string::npos || line.starts_with('#')) continue;
    std::istringstream words(line);
    try {
      if (!line.starts_with(' ')) {
        std::string name;
        words >> name;
        current = &(table[name] = read_message(words));
      } else if (current != nullptr) {
        current->fields.push_back(read_field(words));
      } else {
        throw std::runtime_error("a field must follow a message");
      }
    } catch (const std::runtime_error& error) {
      throw std::runtime_error("line " + std::to_string(number) + ": " + error.what());
    }
  }
  check_types(table);
  return table;
}

void write_table(const Table& table, std::ostream& out) {
  out << legend << '\n';
  for (const auto& [name, message] : table) {
    out << name;
    if (!message.api_version.empty()) out << " kind=" << message.api_version;
    if (!message.plural.empty()) out << " plural=" << message.plural;
    if (message.namespaced) out << " namespaced";
    if (message.is_union) out << " union";
    out << '\n';
    for (const Field& field : message.fields) {
      out << "  " << field.number << ' ' << field.name << ' '
          << shape_prefixes.at(static_cast<std::size_t>(field.shape)) << field.type;
      if (field.inlined) out << " inline";
      if (field.always) out << " always";
      if (!field.merge_key.empty()) out << " merge=" << field.merge_key;
      if (!field.patch_strategy.empty()) out << " patch=" << field.patch_strategy;
      out << '\n';
    }
  }
}

bool has_handle(const std::string& full_name, const Message& message) {
  return !message.api_version.empty() && package_of(full_name) != "meta.v1";
}

bool is_embedded_kind(const Table& table, const Field& field) {
  return field.is_message() && has_handle(field.type, table.at(field.type));
}

std::vector<Field> json_fields(const Table& table, const Message& message) {
  std::vector<Field> fields;
  for (const Field& field : message.fields) {
    const auto more = field.inlined ? json_fields(table, table.at(field.type)) : std::vector{field};
    fields.insert(fields.end(), more.begin(), more.end());
  }
  return fields;
}

std::string package_of(const std::string& full_name) {
  return full_name.substr(0, full_name.rfind('.'));
}

std::string short_name(const std::string& full_name) {
  return full_name.substr(full_name.rfind('.') + 1);
}

}  // namespace keelson::schema
