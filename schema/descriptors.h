#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace keelson::schema {

/// The parts of a FieldDescriptorProto that the table needs.
struct ProtoField {
  std::string name;
  std::uint32_t number = 0;
  int type = 0;           ///< FieldDescriptorProto.Type
  std::string type_name;  ///< For a message: its full name, without the leading dot.
  bool repeated = false;
  bool by_value = false;  ///< `gogoproto.nullable = false`: not a pointer in Go.
};

struct ProtoMessage {
  std::vector<ProtoField> fields;
  bool map_entry = false;
};

/// By full name, nested messages included.
using Descriptors = std::map<std::string, ProtoMessage>;

Descriptors read_descriptor_set(std::string_view set);

/// A FileDescriptorSet of every `generated.proto` that a Kubernetes program embeds.
std::string extract_descriptor_set(std::string_view program);

}  // namespace keelson::schema
