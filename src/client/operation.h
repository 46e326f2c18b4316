#pragma once

#include <string>
#include <string_view>

#include <keelson/client/client.h>

#include "envelope.h"

namespace keelson::detail {

/// One call to the API, as a value: all that stays the same from one attempt to the next.
struct Operation {
  std::string method = "GET";
  std::string verb;
  std::string resource;
  std::string subresource;
  std::string target;  ///< Path and query, without the server's prefix.
  std::string accept;
  std::string content_type;
  std::string body;
  std::string text;  ///< For errors: `get pods default/web`.
  Key key;
  bool dry_run = false;

  [[nodiscard]] bool is_write() const { return method != "GET" && method != "HEAD"; }

  /// Adds a query parameter, unless the value is empty.
  void add(std::string_view name, std::string_view value);
};

/// Such as `patch pods/status default/web`.
std::string describe(std::string_view verb, const Resource& resource, const Key& key,
                     std::string_view subresource = {});

enum class Scope {
  object,         ///< Needs a name, and a namespace if the kind has them.
  one_namespace,  ///< The collection. Needs a namespace if the kind has them.
  any_namespace,  ///< The collection, across all namespaces if none is given.
};

/// Fills in all but the method, the query and the body. Fails for a name that can't be in a path.
Result<Operation> operation_on(std::string_view verb, Scope scope, const Resource& resource,
                               const Key& key, std::string_view subresource = {});

Result<Operation> write_operation(const Write& write, bool protobuf,
                                  const std::string& field_manager);

Result<Operation> raw_operation(const RawRequest& request);

Json delete_body(const DeleteOptions& options);

/// The Accept header. `as` is empty, `PartialObjectMetadata` or `PartialObjectMetadataList`.
std::string accept_for(const Resource& resource, bool protobuf, std::string_view subresource,
                       std::string_view as = {});

/// What the objects of a list or a watch are.
TypeName item_type(const Resource& resource, bool metadata_only);

Encoding encoding_of(const net::Headers& headers);

}  // namespace keelson::detail
