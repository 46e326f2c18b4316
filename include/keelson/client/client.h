#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/api/resource.h>
#include <keelson/client/config.h>
#include <keelson/client/watch.h>
#include <keelson/client/write.h>
#include <keelson/core/json.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>
#include <keelson/net/http_client.h>

namespace keelson {

template <class T>
class Api;

namespace detail {
struct Session;
struct Hooks;
class Attempts;
}  // namespace detail

struct GetOptions {
  std::string subresource;
  std::string resource_version;  ///< Empty: the latest. `0`: any, perhaps stale.
  bool metadata_only = false;    ///< Receive `PartialObjectMetadata`.
};

struct ListOptions {
  std::string label_selector;
  std::string field_selector;
  /// Empty: the latest. `0`: any, perhaps stale and in one page. Else one at least this new.
  std::string resource_version;
  std::int64_t page_size = 500;  ///< 0: everything in one response.
  bool metadata_only = false;    ///< Receive `PartialObjectMetadata`.
};

template <class T = Object>
struct List {
  std::vector<T> items;
  std::string resource_version;  ///< Where a watch carries on from.
};

/// A request for what the verbs don't cover, such as `/version` or a pod's log.
struct RawRequest {
  std::string method = "GET";
  std::string path;  ///< Starts with `/`. Pass names through `net::percent_encode`.
  std::vector<std::pair<std::string, std::string>> query;  ///< Encoded for you.
  std::string body;
  std::string content_type = "application/json";
  std::string accept = "application/json, */*";
};

/// One attempt at a request. The views last as long as the observer's call.
struct RequestInfo {
  std::string_view method;  ///< `GET`, `POST`...
  /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`. For a
  /// raw request, the method in lower case.
  std::string_view verb;
  std::string_view resource;  ///< The plural. Empty for a raw request.
  std::string_view subresource;
  std::string_view host;  ///< `host:port`
  bool write = false;
  int status = 0;                       ///< 0 if no answer came.
  std::chrono::nanoseconds duration{};  ///< For a list or a watch, until the headers came.
  std::string_view ns;
  std::string_view name;  ///< Empty for a collection, a raw request or a `generateName`.
  /// The `auditID` in the server's audit log. A write has one even if no answer came.
  std::string_view request_id;
  bool dry_run = false;
};

/// Keeps an observer or a guard in place. Once it is destroyed, the function isn't running and
/// won't run again, so the function itself must not destroy it.
using Hook = std::shared_ptr<void>;

/// A connection to one cluster. Thread-safe and cheap to copy; copies share connections,
/// credentials and hooks. Calls block, and end with `Code::cancelled` when their token fires.
///
/// 429, and 5xx with `Retry-After`, are retried for any verb. After a lost connection only reads
/// are. A write that fails with `Code::unavailable`, `timeout` or `cancelled` may have happened.
class Client {
 public:
  /// Connects to nothing yet.
  [[nodiscard]] static Result<Client> create(Config config);
  /// `create(Config::load(overrides))`
  [[nodiscard]] static Result<Client> from_environment(const ConfigOverrides& overrides = {});

  [[nodiscard]] const Config& config() const;

  /// The verbs of a generated kind. An empty `ns` lists and watches across all namespaces. Kinds
  /// without a namespace ignore it.
  template <class T>
  [[nodiscard]] Api<T> api(std::string ns = {}) const;
  /// The verbs of any kind.
  template <class T = Object>
  [[nodiscard]] Api<T> api(Resource resource, std::string ns = {}) const;

  // Copies that differ in one way.

  /// Reads built-in kinds as JSON too, with every field that the server knows.
  [[nodiscard]] Client with_json() const;
  [[nodiscard]] Client with_timeout(std::chrono::milliseconds timeout) const;
  [[nodiscard]] Client with_field_manager(std::string name) const;
  /// Uses the token for calls that are given none.
  [[nodiscard]] Client with_stop(std::stop_token stop) const;
  /// For leader election: it has a connection to itself, and no guard is asked about its writes.
  [[nodiscard]] Client for_lease() const;
  /// Starts with no observers or guards, and shares none with this client.
  [[nodiscard]] Client with_own_hooks() const;

  /// Calls `observer` after each attempt of this client and its copies, on the requesting thread.
  [[nodiscard]] Hook observe(std::function<void(const RequestInfo&)> observer) const;
  /// Asks `guard` just before each attempt at a write by this client and its copies, retries
  /// included, on the requesting thread. Its error becomes the write's.
  [[nodiscard]] Hook guard_writes(std::function<Result<>()> guard) const;

  // The verbs, for any kind. `Api<T>` is the convenient way to call them.

  [[nodiscard]] Result<Object> get(const Resource& resource, const Key& key,
                                   const GetOptions& options = {}, std::stop_token stop = {}) const;

  /// Hands over each item as it arrives, page after page, and returns the list's resource
  /// version. An error from `each` ends the list. After any failure, `Code::expired` among them,
  /// the items so far are only part of the list. An item may take 64 MiB.
  [[nodiscard]] Result<std::string> list_each(const Resource& resource, std::string_view ns,
                                              const ListOptions& options,
                                              const std::function<Result<>(Object)>& each,
                                              std::stop_token stop = {}) const;

  /// The whole list. It starts over if its `continue` token expires.
  [[nodiscard]] Result<List<>> list(const Resource& resource, std::string_view ns,
                                    const ListOptions& options = {},
                                    std::stop_token stop = {}) const;

  /// Returns once the server has accepted the watch.
  [[nodiscard]] Result<Watch<>> watch(const Resource& resource, std::string_view ns,
                                      const WatchOptions& options = {},
                                      std::stop_token stop = {}) const;

  /// Gives what the server answered: the object as written or, for some deletes, evictions and
  /// bindings, a `Status`.
  [[nodiscard]] Result<Object> send(const Write& write, std::stop_token stop = {}) const;

  /// Sends many writes at once, in no set order, and gives the result of each at its index. Those
  /// that were never sent fail with `reason_not_sent`.
  [[nodiscard]] std::vector<Result<Object>> send_all(std::span<const Write> writes,
                                                     const BatchOptions& options = {},
                                                     std::stop_token stop = {}) const;

  /// Writes an edited copy of `read`, or fails with `Code::conflict` if it has changed since.
  /// Fields that this build doesn't know are kept: an object that was read as protobuf is first
  /// fetched as JSON. If `edit` changes nothing, nothing is written.
  [[nodiscard]] Result<Object> update(const Resource& resource, const Object& read,
                                      const std::function<void(Json&)>& edit,
                                      const WriteOptions& options = {},
                                      std::stop_token stop = {}) const;

  /// Deletes all that the selectors of `which` match.
  [[nodiscard]] Result<> remove_all(const Resource& resource, std::string_view ns,
                                    const ListOptions& which, const DeleteOptions& options = {},
                                    std::stop_token stop = {}) const;

  /// With credentials, retries and hooks. A status other than 2xx is an error.
  [[nodiscard]] Result<net::Response> request(const RawRequest& request,
                                              std::stop_token stop = {}) const;
  /// The same for a body that is read as it arrives, for as long as it takes.
  [[nodiscard]] Result<net::ResponseStream> stream(const RawRequest& request,
                                                   std::stop_token stop = {}) const;

 private:
  friend class detail::Attempts;
  Client() = default;

  std::shared_ptr<detail::Session> session_;
  std::shared_ptr<detail::Hooks> hooks_;
  std::string field_manager_;
  std::chrono::milliseconds timeout_{};
  std::stop_token stop_;
  bool protobuf_ = true;
  bool lease_ = false;
};

}  // namespace keelson

#include <keelson/client/api.h>  // IWYU pragma: export
