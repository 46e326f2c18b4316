#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// schema/kubernetes.txt as data. The generator defines these functions.
namespace keelson::detail {

enum class ValueType : std::uint8_t {
  string,
  bytes,
  boolean,
  int32,
  int64,
  real,
  time,
  micro_time,
  quantity,
  int_or_string,
  raw,
  message,
};

enum class Shape : std::uint8_t { single, pointer, list, map };

struct MessageType;

struct FieldType {
  std::string_view name;
  std::uint16_t number;
  ValueType type;
  Shape shape;
  bool inlined;
  bool always;
  std::uint16_t message_index;

  [[nodiscard]] const MessageType& message() const;
};

struct MessageType {
  std::span<const FieldType> fields;
  bool is_union;
};

struct KindType {
  std::string_view kind;
  std::string_view api_version;
  std::string_view plural;
  bool namespaced;
  const MessageType* message;
};

/// Sorted by kind, then version.
std::span<const KindType> kind_types();
const MessageType& object_meta_type();

/// Null for a kind that isn't built in. Defined in resource.cpp.
const KindType* find_kind_type(std::string_view api_version, std::string_view kind);

/// How deep messages may nest when they are converted. Only a CRD's schema comes near it.
inline constexpr int max_message_depth = 200;

}  // namespace keelson::detail
