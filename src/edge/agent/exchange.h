#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <keelson/api/resource.h>
#include <keelson/core/json.h>
#include <keelson/net/http2_server.h>

#include "link/messages.h"

/// Requests and answers in the API server's own forms.
namespace keelson::edge::agent {

inline constexpr const char* json_type = "application/json";

/// What a path of the Kubernetes API names.
struct Route {
  ObjectId id;  ///< The name is empty for a collection.
  std::string version;
  std::string subresource;

  /// `Code::not_found` for a path that names no resource.
  [[nodiscard]] static Result<Route> parse(std::string_view path);
};

/// The path of an object or, without a name, of its collection.
[[nodiscard]] std::string path_of(const Resource& resource, const ObjectId& id);

/// One request. A function that takes it either answers, now or later, or fails and leaves that to
/// its caller.
struct Exchange {
  const net::ServerRequest& request;
  const std::shared_ptr<net::Reply>& reply;
  Route route;

  /// The object in the body, which is JSON or protobuf.
  [[nodiscard]] Result<Json> body() const;
  /// `target` with the body applied, which is a strategic or a plain merge patch.
  [[nodiscard]] Result<Json> patched(Json target) const;
  [[nodiscard]] bool has_flag(std::string_view parameter) const;

  [[nodiscard]] Result<> answer(int status, std::string json) const;
};

/// A Status object, with the HTTP status and the reason that clients expect for the error's code.
[[nodiscard]] Json status_of(Error error);
void refuse(net::Reply& reply, const Error& error);

[[nodiscard]] Failure no_such(const ObjectId& id);

}  // namespace keelson::edge::agent
