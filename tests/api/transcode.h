#pragma once

#include <string>

#include <keelson/core/json.h>

#include "api/convert.h"
#include "api/wire.h"

namespace keelson::test {

/// A built-in object as protobuf, by the conversion that views of JSON objects rest on. That
/// conversion leaves out `managedFields`, so this adds them as the server does.
inline std::string to_protobuf(const Json& object) {
  std::string message = detail::take_json_apart(object.dump(), {}, {}).value().message;
  if (!object["metadata"].contains("managedFields")) return message;

  // In a template, they are converted like any field.
  Json holder;
  holder["template"]["metadata"] = object["metadata"];
  const std::string wrapped =
      detail::take_json_apart(holder.dump(), "v1", "PodTemplate").value().message;
  std::string out;
  detail::append_bytes(out, 1, detail::bytes_at(detail::bytes_at(wrapped, 2), 1));
  detail::WireReader rest(message);
  rest.next();
  return out.append(rest.rest());
}

}  // namespace keelson::test
