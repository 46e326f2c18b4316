#include <array>
#include <iterator>
#include <sstream>

#include "generate.h"

namespace keelson::schema {

std::string generate_types(const Table& table) {
  constexpr std::array shapes = {"single", "pointer", "list", "map"};
  const auto index_of = [&](const std::string& name) {
    return std::distance(table.begin(), table.find(name));
  };
  std::ostringstream fields;
  std::ostringstream messages;
  std::map<std::pair<std::string, std::string>, std::string> kinds;
  fields << std::boolalpha;
  messages << std::boolalpha;

  std::size_t first = 0;
  for (const auto& [name, message] : table) {
    for (const Field& field : message.fields) {
      const std::string type = field.type == "bool" ? "boolean" : field.type;
      fields << "  {\"" << field.name << "\", " << field.number
             << ", ValueType::" << (field.is_message() ? "message" : type)
             << ", Shape::" << shapes.at(static_cast<std::size_t>(field.shape)) << ", "
             << field.inlined << ", " << field.always << ", "
             << (field.is_message() ? index_of(field.type) : 0) << "},\n";
    }
    messages << "  {{all_fields + " << first << ", " << message.fields.size() << "}, "
             << message.is_union << "},  // " << name << '\n';
    first += message.fields.size();
    if (message.api_version.empty()) continue;
    kinds[{short_name(name), message.api_version}] =
        "\"" + message.plural + "\", " + (message.namespaced ? "true, " : "false, ") +
        "all_messages + " + std::to_string(index_of(name));
  }

  std::ostringstream out;
  out << "// Generated from schema/kubernetes.txt.\n#include \"types.h\"\n\n"
      << "namespace keelson::detail {\nnamespace {\n\n"
      << "constexpr FieldType all_fields[] = {\n"
      << fields.str() << "};\n\nconstexpr MessageType all_messages[] = {\n"
      << messages.str() << "};\n\nconstexpr KindType all_kinds[] = {\n";
  for (const auto& [key, rest] : kinds) {
    out << "  {\"" << key.first << "\", \"" << key.second << "\", " << rest << "},\n";
  }
  out << "};\n\n}\n\n"
      << "std::span<const KindType> kind_types() { return all_kinds; }\n"
      << "const MessageType& FieldType::message() const { return all_messages[message_index]; }\n"
      << "const MessageType& object_meta_type() { return all_messages["
      << index_of("meta.v1.ObjectMeta") << "]; }\n\n}\n";
  return out.str();
}

}  // namespace keelson::schema
