#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <keelson/api/resource.h>
#include <keelson/core/json.h>
#include <keelson/core/key.h>

namespace keelson {

/// A change to an object. Making one conditional takes `metadata.uid` or
/// `metadata.resourceVersion` in the body, or a `test` operation in a JSON patch.
struct Patch {
  enum class Type { json, merge, strategic, apply };

  Type type = Type::merge;
  Json body;

  /// RFC 6902: an array of operations.
  [[nodiscard]] static Patch json(Json operations) { return {Type::json, std::move(operations)}; }
  /// RFC 7386: null removes a field, and a list replaces a list.
  [[nodiscard]] static Patch merge(Json fields) { return {Type::merge, std::move(fields)}; }
  /// Merges lists by their keys. Built-in kinds only.
  [[nodiscard]] static Patch strategic(Json fields) { return {Type::strategic, std::move(fields)}; }
  /// Server-side apply: every field that this manager wants to own.
  [[nodiscard]] static Patch apply(Json fields) { return {Type::apply, std::move(fields)}; }
};

struct WriteOptions {
  /// What the server does about unknown and repeated fields.
  enum class Validation { server_default, ignore, warn, strict };

  std::string subresource;    ///< Such as `status`, `scale` or `resize`.
  std::string field_manager;  ///< Empty: the client's.
  bool force = false;         ///< On apply, take over fields that others own.
  bool dry_run = false;
  Validation validation = Validation::server_default;
};

enum class Propagation { server_default, background, foreground, orphan };

struct DeleteOptions {
  std::string uid;               ///< Fail with `Code::conflict` unless the object has this UID.
  std::string resource_version;  ///< The same for its resource version.
  std::optional<std::int64_t> grace_seconds;
  Propagation propagation = Propagation::server_default;
  bool dry_run = false;
};

/// One write as a value, for `Client::send` or `Client::send_all`. Bodies that lack `apiVersion`
/// and `kind` get the resource's.
struct Write {
  enum class Verb { create, replace, patch, remove };

  Verb verb = Verb::create;
  Resource resource;
  Key key;           ///< The name is empty for a create with `generateName`.
  std::string body;  ///< JSON text.
  Patch::Type patch_type = Patch::Type::merge;
  WriteOptions options;

  /// The object goes to the namespace in its metadata, or else to `ns`. So too for `replace` and
  /// `apply`. With a subresource, this posts to the object that the body's name refers to.
  [[nodiscard]] static Write create(Resource resource, std::string ns, Json object,
                                    WriteOptions options = {});
  /// PUT: what `object` lacks is removed, so read it as JSON. It is conditional if it has a
  /// `resourceVersion`.
  [[nodiscard]] static Write replace(Resource resource, std::string ns, Json object,
                                     WriteOptions options = {});
  [[nodiscard]] static Write apply(Resource resource, std::string ns, Json object,
                                   WriteOptions options = {});
  [[nodiscard]] static Write patch(Resource resource, Key key, Patch patch,
                                   WriteOptions options = {});
  [[nodiscard]] static Write remove(Resource resource, Key key, const DeleteOptions& options = {});

  /// Deletes a pod if its disruption budgets allow. If they don't, it fails at once with
  /// `Code::too_many_requests`.
  [[nodiscard]] static Write evict(Key pod, const DeleteOptions& options = {});
  /// Assigns a pod to a node; only the pod with `uid`, if that is given.
  [[nodiscard]] static Write bind(Key pod, const std::string& node, const std::string& uid = {});

  /// Such as `patch pods/status default/web`.
  [[nodiscard]] std::string text() const;
};

struct BatchOptions {
  std::size_t concurrency = 256;  ///< The most writes in flight. A 429 halves it for a while.
  /// Start with one write and double with each round of successes. Once 8 writes in a row of one
  /// verb, resource and namespace are refused (400, 401, 403, 422, 5xx, no answer), the rest of
  /// that sort fail unsent, so a bad template or a spent quota costs a few requests and not
  /// thousands. Not found, conflict and already exists concern one object, and don't count.
  bool slow_start = true;
  /// For the whole batch. Zero: none. Each write also has the client's timeout.
  std::chrono::milliseconds timeout{0};
};

/// The `Error::reason` of a write that never left this process, and so had no effect.
inline constexpr std::string_view reason_not_sent = "NotSent";

}  // namespace keelson
