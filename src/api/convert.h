#pragma once

#include <string>
#include <string_view>

#include <keelson/api/custom.h>
#include <keelson/core/json.h>
#include <keelson/core/result.h>

#include "types.h"

namespace keelson::detail {

/// The JSON that the API server would give for `message`, less its nulls and unknown fields.
Result<Json> protobuf_to_json(const MessageType& type, std::string_view message);

/// An object that came as JSON, taken apart.
struct JsonParts {
  std::string api_version;
  std::string kind;
  /// As protobuf: the whole of a built-in kind, else only the metadata. It lacks `managedFields`.
  std::string message;
  /// The `managedFields` member within the text, with one of its commas. Empty if there is none.
  std::string_view managed;
};

/// `api_version` and `kind` stand in where the text names none.
Result<JsonParts> take_json_apart(std::string_view text, std::string_view api_version,
                                  std::string_view kind);

/// The JSON of a custom resource as protobuf. A value that doesn't fit `schema` is left out.
std::string transcode_custom(std::string_view text, const SchemaNode* schema);

/// Whether field 1 is an ObjectMeta, as in all kinds but Status. Null means an unknown kind.
inline bool has_object_meta(const KindType* type) {
  return type == nullptr || &type->message->fields[0].message() == &object_meta_type();
}

}  // namespace keelson::detail
