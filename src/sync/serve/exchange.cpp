#include "exchange.h"

#include <keelson/client/status.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::sync::serve {
net::ServerResponse json_response(const Json& body) {
  return {.content_type = "application/json", .body = body.dump() + "\n"};
}

Json status_of(const Error& error) {
  if (error.status == 405 || error.status == 406) {
    return to_status({.message = error.text(),
                      .status = error.status,
                      .reason = error.status == 405 ? "MethodNotAllowed" : "NotAcceptable"});
  }
  // The limits are on parameters, and 413 would blame a body.
  const Code code = error.code == Code::limit_exceeded ? Code::invalid : error.code;
  Json status = to_status({.code = code, .message = error.text()});
  if (code == Code::timeout || status.get("code").int_or() < 500) return status;
  if (code != Code::cancelled) log::warn("the store can't be read", {{"error", error.text()}});
  return to_status({.code = Code::unavailable, .message = "the store can't be read now"});
}

bool is_set(const net::ServerRequest& request, std::string_view name) {
  const std::string value = to_lower(request.parameter(name));
  return value == "true" || value == "1";
}

Result<std::int64_t> count_of(std::string_view name, std::string_view value,
                              std::int64_t fallback) {
  if (value.empty()) return fallback;
  if (const auto number = parse_int(value); number && *number >= 0) return *number;
  return fail(Code::invalid, std::string(name) + " must be a number from 0, not " + quote(value));
}

}  // namespace keelson::sync::serve
