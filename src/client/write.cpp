#include <array>

#include <keelson/client/write.h>

#include "operation.h"

namespace keelson {
namespace {

// Each is indexed by its enumeration.
constexpr std::array write_verbs = {"create", "update", "patch", "delete"};
constexpr std::array write_methods = {"POST", "PUT", "PATCH", "DELETE"};
constexpr std::array patch_types = {"application/json-patch+json", "application/merge-patch+json",
                                    "application/strategic-merge-patch+json",
                                    "application/apply-patch+yaml"};
constexpr std::array validation_names = {"", "Ignore", "Warn", "Strict"};
constexpr std::array propagation_names = {"", "Background", "Foreground", "Orphan"};

template <class Names, class Enum>
const char* name_in(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

Resource pod_resource() { return {.version = "v1", .kind = "Pod", .plural = "pods"}; }

void fill_in_type(Json& object, const Resource& resource, const WriteOptions& options) {
  if (!object.is_object()) return;
  const bool scale = options.subresource == "scale";
  const bool own_kind = options.subresource.empty() || options.subresource == "status" ||
                        options.subresource == "resize";
  if (!scale && !own_kind) return;
  if (!object.contains("apiVersion")) {
    object["apiVersion"] = scale ? "autoscaling/v1" : resource.api_version();
  }
  if (!object.contains("kind")) object["kind"] = scale ? "Scale" : resource.kind;
}

Key key_in(const Json& object, std::string ns) {
  const Json& metadata = object["metadata"];
  if (const auto own = metadata["namespace"].string_or(); !own.empty()) ns = own;
  return {std::move(ns), std::string(metadata["name"].string_or())};
}

Write write_of_object(Write::Verb verb, Resource resource, std::string ns, Json object,
                      WriteOptions options) {
  fill_in_type(object, resource, options);
  return {.verb = verb,
          .resource = std::move(resource),
          .key = key_in(object, std::move(ns)),
          .body = object.dump(),
          .options = std::move(options)};
}

}  // namespace

Json detail::delete_body(const DeleteOptions& options) {
  Json body = Json::object({{"apiVersion", "v1"}, {"kind", "DeleteOptions"}});
  if (!options.uid.empty()) body["preconditions"]["uid"] = options.uid;
  if (!options.resource_version.empty()) {
    body["preconditions"]["resourceVersion"] = options.resource_version;
  }
  if (options.grace_seconds) body["gracePeriodSeconds"] = *options.grace_seconds;
  if (options.propagation != Propagation::server_default) {
    body["propagationPolicy"] = name_in(propagation_names, options.propagation);
  }
  if (options.dry_run) body["dryRun"] = Json::array({"All"});
  return body;
}

Write Write::create(Resource resource, std::string ns, Json object, WriteOptions options) {
  return write_of_object(Verb::create, std::move(resource), std::move(ns), std::move(object),
                         std::move(options));
}

Write Write::replace(Resource resource, std::string ns, Json object, WriteOptions options) {
  return write_of_object(Verb::replace, std::move(resource), std::move(ns), std::move(object),
                         std::move(options));
}

Write Write::apply(Resource resource, std::string ns, Json object, WriteOptions options) {
  Key key = key_in(object, std::move(ns));
  return patch(std::move(resource), std::move(key), Patch::apply(std::move(object)),
               std::move(options));
}

Write Write::patch(Resource resource, Key key, Patch patch, WriteOptions options) {
  if (patch.type == Patch::Type::apply && patch.body.is_object()) {
    fill_in_type(patch.body, resource, options);
    if (!patch.body["metadata"].contains("name")) patch.body["metadata"]["name"] = key.name;
  }
  return {Verb::patch,       std::move(resource), std::move(key),
          patch.body.dump(), patch.type,          std::move(options)};
}

Write Write::remove(Resource resource, Key key, const DeleteOptions& options) {
  return {.verb = Verb::remove,
          .resource = std::move(resource),
          .key = std::move(key),
          .body = detail::delete_body(options).dump(),
          .options = {.dry_run = options.dry_run}};
}

Write Write::evict(Key pod, const DeleteOptions& options) {
  Json eviction = Json::object({{"apiVersion", "policy/v1"},
                                {"kind", "Eviction"},
                                {"deleteOptions", detail::delete_body(options)}});
  eviction["metadata"]["name"] = pod.name;
  return create(pod_resource(), std::move(pod.ns), std::move(eviction),
                {.subresource = "eviction", .dry_run = options.dry_run});
}

Write Write::bind(Key pod, const std::string& node, const std::string& uid) {
  Json binding = Json::object({{"apiVersion", "v1"}, {"kind", "Binding"}});
  binding["metadata"]["name"] = pod.name;
  if (!uid.empty()) binding["metadata"]["uid"] = uid;
  binding["target"] = Json::object({{"kind", "Node"}, {"name", node}});
  return create(pod_resource(), std::move(pod.ns), std::move(binding), {.subresource = "binding"});
}

std::string Write::text() const {
  return detail::describe(name_in(write_verbs, verb), resource, key, options.subresource);
}

Result<detail::Operation> detail::write_operation(const Write& write, bool protobuf,
                                                  const std::string& field_manager) {
  const WriteOptions& options = write.options;
  const bool adds = write.verb == Write::Verb::create && options.subresource.empty();
  Operation operation = KEELSON_TRY(operation_on(name_in(write_verbs, write.verb),
                                                 adds ? Scope::one_namespace : Scope::object,
                                                 write.resource, write.key, options.subresource));
  const bool is_patch = write.verb == Write::Verb::patch;
  operation.method = name_in(write_methods, write.verb);
  operation.accept = accept_for(write.resource, protobuf, options.subresource);
  operation.content_type = is_patch ? name_in(patch_types, write.patch_type) : "application/json";
  operation.body = write.body;
  operation.dry_run = options.dry_run;
  if (options.dry_run) operation.add("dryRun", "All");

  if (write.verb == Write::Verb::remove) {
    // A delete that has a body takes its options from there, and ignores the query. The option may
    // have been set after the body was made.
    if (options.dry_run && !write.body.empty()) {
      Json body = KEELSON_TRY(Json::parse(write.body));
      body["dryRun"] = Json::array({"All"});
      operation.body = body.dump();
    }
    return operation;
  }
  operation.add("fieldManager",
                options.field_manager.empty() ? field_manager : options.field_manager);
  operation.add("fieldValidation", name_in(validation_names, options.validation));
  if (options.force && is_patch && write.patch_type == Patch::Type::apply) {
    operation.add("force", "true");
  }
  return operation;
}

}  // namespace keelson
