#include "derive.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <stdexcept>

#include <keelson/core/text.h>

namespace keelson::schema {
namespace {

// Messages whose JSON form is a scalar, or JSON that they hold as bytes.
const std::map<std::string, std::string> scalar_messages = {
    {"meta.v1.Time", "time"},
    {"meta.v1.MicroTime", "micro_time"},
    {"api.resource.Quantity", "quantity"},
    {"util.intstr.IntOrString", "int_or_string"},
    {"meta.v1.FieldsV1", "raw"},
    {"pkg.runtime.RawExtension", "raw"},
    {"apiextensions.v1.JSON", "raw"}};

// By FieldDescriptorProto.Type.
const std::map<int, std::string> scalar_types = {{1, "real"}, {3, "int64"},  {5, "int32"},
                                                 {8, "bool"}, {9, "string"}, {12, "bytes"}};

// OpenAPI gives a zero default to each scalar that lacks `omitempty`. These have the tag, and
// declare that default besides.
const std::set<std::string> omitted_despite_default = {
    "autoscaling.v1.ScaleSpec.replicas", "core.v1.LocalObjectReference.name",
    "core.v1.ReplicationControllerSpec.minReadySeconds"};

// `k8s.io.api.core.v1.Pod` and OpenAPI's `io.k8s.api.core.v1.Pod` are both `core.v1.Pod`.
std::string table_name(std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '.');
  if (parts.size() < 3) return std::string(name);
  return {parts[parts.size() - 3].begin(), name.end()};
}

bool is_stable(const std::string& name) {
  const std::string version = short_name(package_of(name));
  return version.starts_with('v') && parse_int(version.substr(1)).has_value();
}

// Protobuf and JSON spell a few names differently: `aPIGroup` and `apiGroup`, `ref` and `$ref`.
std::string letters_of(std::string_view name) {
  std::string letters = to_lower(name);
  std::erase_if(letters, [](unsigned char c) { return std::isalnum(c) == 0; });
  return letters;
}

bool has_zero_default(const Json& property) {
  const Json& value = property["default"];
  return value == Json("") || value == Json(0) || value == Json(false);
}

std::string api_version_of(const Json& gvk) {
  const std::string group(gvk["group"].string_or());
  return (group.empty() ? "" : group + "/") + std::string(gvk["version"].string_or());
}

class Deriver {
 public:
  Deriver(const Descriptors& descriptors, const std::vector<Json>& openapi)
      : descriptors_(descriptors), openapi_(openapi) {
    for (const auto& [name, message] : descriptors) proto_names_[table_name(name)] = name;
    for (const Json& document : openapi) {
      for (const auto& [name, schema] : document["components"]["schemas"].members()) {
        schemas_[table_name(name)] = &schema;
      }
    }
  }

  Table run() {
    for (const auto& [name, schema] : schemas_) {
      const Json& kinds = (*schema)["x-kubernetes-group-version-kind"];
      const Json& properties = (*schema)["properties"];
      // The client takes lists apart itself, and what has no metadata is part of the protocol.
      const bool wanted = !kinds.empty() && properties.contains("metadata") &&
                          !(name.ends_with("List") && properties.contains("items"));
      if (!wanted || !is_stable(name) || !proto_names_.contains(name)) continue;
      add_message(name, properties);
      table_[name].api_version = api_version_of(kinds[0]);
    }
    if (table_.empty()) throw std::runtime_error("the descriptors and OpenAPI share no kind");
    // What a server sends when asked for metadata only. OpenAPI doesn't mention it.
    const std::string partial = "meta.v1.PartialObjectMetadata";
    if (proto_names_.contains(partial)) {
      add_message(partial, Json::object({{"metadata", Json::object()}}));
      table_[partial].api_version = "meta.k8s.io/v1";
    }
    for (const Json& document : openapi_) {
      for (const auto& [path, item] : document["paths"].members()) add_collection(path, item);
    }
    return std::move(table_);
  }

 private:
  [[nodiscard]] const ProtoMessage& proto(const std::string& proto_name) const {
    const auto found = descriptors_.find(proto_name);
    if (found == descriptors_.end()) {
      throw std::runtime_error("the descriptors lack " + proto_name + "; include imports");
    }
    return found->second;
  }

  [[nodiscard]] const Json& properties_of(const std::string& name) const {
    static const Json none;
    const auto found = schemas_.find(name);
    return found == schemas_.end() ? none : (*found->second)["properties"];
  }

  // `properties` are the parent's for an inlined message, which OpenAPI doesn't describe apart.
  void add_message(const std::string& name, const Json& properties) {
    if (!table_.try_emplace(name).second) return;
    const ProtoMessage& source = proto(proto_names_.at(name));
    Message message{.is_union = properties.empty() && !source.fields.empty()};
    for (const ProtoField& field : source.fields) {
      message.fields.push_back(derive_field(name, field, properties));
    }
    table_[name] = std::move(message);
  }

  Field derive_field(const std::string& parent, const ProtoField& source, const Json& properties) {
    Field field{.number = source.number, .name = source.name};
    const ProtoField* value = &source;
    if (!source.type_name.empty() && proto(source.type_name).map_entry) {
      field.shape = Shape::map;
      value = &proto(source.type_name).fields.at(1);
    } else if (source.repeated) {
      field.shape = Shape::list;
    } else if (!source.by_value) {
      field.shape = Shape::pointer;
    }
    field.type = type_of(*value);

    const auto property = std::ranges::find_if(properties.members(), [&](const auto& member) {
      return letters_of(member.first) == letters_of(source.name);
    });
    if (property != properties.members().end()) {
      field.name = property->first;
      field.merge_key = property->second["x-kubernetes-patch-merge-key"].string_or();
      field.patch_strategy = property->second["x-kubernetes-patch-strategy"].string_or();
      field.always = field.shape == Shape::single && has_zero_default(property->second) &&
                     !omitted_despite_default.contains(parent + "." + field.name);
    } else if (!properties.empty()) {
      field.inlined = field.is_message() && !source.repeated;
      if (!field.inlined) {
        throw std::runtime_error("OpenAPI lacks " + parent + "." + field.name +
                                 "; take both inputs from one release");
      }
    }
    if (field.is_message()) {
      add_message(field.type, field.inlined ? properties : properties_of(field.type));
    }
    return field;
  }

  [[nodiscard]] std::string type_of(const ProtoField& field) const {
    if (field.type_name.empty()) {
      const auto scalar = scalar_types.find(field.type);
      if (scalar != scalar_types.end()) return scalar->second;
      throw std::runtime_error("field " + field.name + " has a protobuf type without a view");
    }
    const std::string name = table_name(field.type_name);
    const auto scalar = scalar_messages.find(name);
    return scalar != scalar_messages.end() ? scalar->second : name;
  }

  // A kind's collection is a path where it can be listed or created, and that names no object.
  void add_collection(const std::string& path, const Json& item) {
    if (path.find("{name}") != std::string::npos) return;
    const Json& operation =
        item["get"]["x-kubernetes-action"] == Json("list") ? item["get"] : item["post"];
    const Json& gvk = operation["x-kubernetes-group-version-kind"];
    const std::string api_version = api_version_of(gvk);
    for (auto& [name, message] : table_) {
      if (message.api_version.empty() || message.api_version != api_version) continue;
      if (short_name(name) != gvk["kind"].string_or()) continue;
      message.plural = path.substr(path.rfind('/') + 1);
      if (path.find("{namespace}") != std::string::npos) message.namespaced = true;
    }
  }

  const Descriptors& descriptors_;
  const std::vector<Json>& openapi_;
  std::map<std::string, std::string> proto_names_;
  std::map<std::string, const Json*> schemas_;
  Table table_;
};

}  // namespace

Table derive_table(const Descriptors& descriptors, const std::vector<Json>& openapi) {
  return Deriver(descriptors, openapi).run();
}

}  // namespace keelson::schema
