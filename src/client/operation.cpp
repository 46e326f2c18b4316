#include "operation.h"

#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

Result<> append_segment(std::string& path, std::string_view what, std::string_view text) {
  if (text.empty()) return fail(Code::invalid, "the " + std::string(what) + " is empty");
  // Escaping isn't enough for these: servers and proxies decode a path and then clean it.
  if (text == "." || text == ".." || text.find_first_of("/%") != std::string_view::npos) {
    return fail(Code::invalid, "the " + std::string(what) + " " + quote(text) +
                                   " can't be . or .., or hold / or %");
  }
  path += "/" + net::percent_encode(text);
  return {};
}

Result<std::string> path_of(Scope scope, const Resource& resource, const Key& key,
                            std::string_view subresource) {
  std::string path = resource.group.empty() ? "/api" : "/apis";
  if (!resource.group.empty()) KEELSON_TRY(append_segment(path, "group", resource.group));
  KEELSON_TRY(append_segment(path, "version", resource.version));
  if (resource.namespaced && (scope != Scope::any_namespace || !key.ns.empty())) {
    path += "/namespaces";
    KEELSON_TRY(append_segment(path, "namespace", key.ns));
  }
  KEELSON_TRY(append_segment(path, "plural", resource.plural));
  if (scope == Scope::object) KEELSON_TRY(append_segment(path, "name", key.name));
  if (!subresource.empty()) KEELSON_TRY(append_segment(path, "subresource", subresource));
  return path;
}

void append_parameter(std::string& target, std::string_view name, std::string_view value) {
  target += target.find('?') == std::string::npos ? '?' : '&';
  target += net::percent_encode(name) + "=" + net::percent_encode(value);
}

}  // namespace

void Operation::add(std::string_view name, std::string_view value) {
  if (!value.empty()) append_parameter(target, name, value);
}

std::string describe(std::string_view verb, const Resource& resource, const Key& key,
                     std::string_view subresource) {
  std::string text = std::string(verb) + " " + resource.name();
  if (!subresource.empty()) text.append("/").append(subresource);
  const bool has_ns = resource.namespaced && !key.ns.empty();
  if (!key.name.empty()) {
    text += " " + (has_ns ? key.text() : key.name);
  } else if (has_ns) {
    text += " in " + key.ns;
  }
  return printable(truncate(text, 600));
}

Result<Operation> operation_on(std::string_view verb, Scope scope, const Resource& resource,
                               const Key& key, std::string_view subresource) {
  Operation operation{.verb = std::string(verb),
                      .resource = resource.plural,
                      .subresource = std::string(subresource),
                      .text = describe(verb, resource, key, subresource),
                      .key = {resource.namespaced ? key.ns : "", key.name}};
  auto path = path_of(scope, resource, key, subresource);
  if (!path) return fail(path.error().during(operation.text));
  operation.target = *std::move(path);
  return operation;
}

Result<Operation> raw_operation(const RawRequest& request) {
  Operation operation{.method = request.method,
                      .verb = to_lower(request.method),
                      .target = request.path,
                      .accept = request.accept,
                      .content_type = request.content_type,
                      .body = request.body,
                      .text = printable(request.method + " " + request.path)};
  // Anything else could change the host that gets our credentials.
  if (!request.path.starts_with('/')) {
    return fail(Code::invalid, "the path " + quote(request.path) + " must start with /");
  }
  for (const auto& [name, value] : request.query) append_parameter(operation.target, name, value);
  return operation;
}

std::string accept_for(const Resource& resource, bool protobuf, std::string_view subresource,
                       std::string_view as) {
  // Other subresources answer with kinds that we may have no schema for.
  const bool known = (subresource.empty() || subresource == "status" || subresource == "resize") &&
                     find_builtin_resource(resource.api_version(), resource.kind) != nullptr;
  const std::string form = as.empty() ? "" : ";as=" + std::string(as) + ";g=meta.k8s.io;v=v1";
  std::string accept;
  if (protobuf && (known || !as.empty())) accept = std::string(protobuf_type) + form + ",";
  if (!as.empty()) accept += "application/json" + form + ",";
  return accept + "application/json";
}

TypeName item_type(const Resource& resource, bool metadata_only) {
  if (metadata_only) return {"meta.k8s.io/v1", "PartialObjectMetadata"};
  return {resource.api_version(), resource.kind};
}

Encoding encoding_of(const net::Headers& headers) {
  const bool protobuf = net::find_header(headers, "content-type").starts_with(protobuf_type);
  return protobuf ? Encoding::protobuf : Encoding::json;
}

}  // namespace keelson::detail
