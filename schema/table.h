#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

/// The table of Kubernetes types, as the tools in this folder read and write it. They report bad
/// input by throwing std::runtime_error.
namespace keelson::schema {

enum class Shape { single, pointer, list, map };

struct Field {
  std::uint32_t number = 0;
  std::string name;  ///< In JSON.
  Shape shape = Shape::single;
  std::string type;  ///< A scalar such as `int32` or `time`, or a message such as `core.v1.Pod`.
  bool inlined = false;  ///< JSON puts the fields of this message into its parent.
  bool always = false;   ///< JSON holds this scalar even when it is zero.
  std::string merge_key;
  std::string patch_strategy;

  [[nodiscard]] bool is_message() const { return type.find('.') != std::string::npos; }
};

struct Message {
  std::string api_version;  ///< Only for a kind.
  std::string plural;       ///< Only for a kind with a collection of its own.
  bool namespaced = false;
  bool is_union = false;  ///< In JSON, the bare value of one of its fields.
  std::vector<Field> fields;
};

/// By full name, such as `core.v1.Pod`.
using Table = std::map<std::string, Message>;

/// Every message that a field names is in the result.
Table read_table(std::istream& in);
void write_table(const Table& table, std::ostream& out);

/// Whether it gets a typed handle. Object needs meta/v1.h, so the kinds there can't derive from it.
bool has_handle(const std::string& full_name, const Message& message);

/// Whether the field holds a kind, as `volumeClaimTemplates` does. A handle owns its bytes, so such
/// a field gets a view of its own, `EmbeddedKIND`, in the package that has the field.
bool is_embedded_kind(const Table& table, const Field& field);

/// The fields as JSON has them, with those of inlined messages in their place.
std::vector<Field> json_fields(const Table& table, const Message& message);

/// `core.v1` and `Pod`, of `core.v1.Pod`.
std::string package_of(const std::string& full_name);
std::string short_name(const std::string& full_name);

}  // namespace keelson::schema
