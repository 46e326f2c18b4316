#pragma once

#include <string>

#include <keelson/client/client.h>

#include "link/messages.h"

namespace keelson::edge::hub {

/// A node's request, taken apart. What is forwarded is made from these parts again, so the API
/// server can't read it in another way than the hub did.
struct ApiCall {
  std::string resource;  ///< As `Resource::name()`. Empty for `/version`.
  Key key;
  std::string subresource;
  Json object;  ///< The body of a POST or a PATCH.
  RawRequest request;
};

/// Fails with `Code::invalid` for what no kubelet sends, watches included.
[[nodiscard]] Result<ApiCall> parse_call(Request request);

/// An answer with a Kubernetes Status, which a kubelet reads as it would the API server's.
[[nodiscard]] Response refusal(std::uint64_t id, const Error& why);

}  // namespace keelson::edge::hub
