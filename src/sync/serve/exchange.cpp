#include "exchange.h"

#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::sync::serve {
namespace {

std::pair<int, const char*> status_and_reason(const Error& error) {
  if (error.status == 405) return {405, "MethodNotAllowed"};
  if (error.status == 406) return {406, "NotAcceptable"};
  switch (error.code) {
    case Code::invalid:
    case Code::limit_exceeded:
      return {400, "BadRequest"};
    case Code::unauthorized:
      return {401, "Unauthorized"};
    case Code::forbidden:
      return {403, "Forbidden"};
    case Code::not_found:
      return {404, "NotFound"};
    case Code::conflict:
      return {409, "Conflict"};
    case Code::expired:
      return {410, "Expired"};
    case Code::too_many_requests:
      return {429, "TooManyRequests"};
    case Code::timeout:
      return {504, "Timeout"};
    default:
      return {503, "ServiceUnavailable"};
  }
}

}  // namespace

net::ServerResponse json_response(const Json& body) {
  return {.content_type = "application/json", .body = body.dump() + "\n"};
}

Json status_of(const Error& error) {
  const auto [status, reason] = status_and_reason(error);
  if (status == 503 && error.code != Code::cancelled) {
    log::warn("the store can't be read", {{"error", error.text()}});
  }
  return Json::object({{"apiVersion", "v1"},
                       {"kind", "Status"},
                       {"metadata", Json::object()},
                       {"status", "Failure"},
                       {"code", status},
                       {"reason", reason},
                       {"message", status == 503 ? "the store can't be read now" : error.text()}});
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
