#include "status.h"

#include <algorithm>
#include <optional>

#include <keelson/client/status.h>
#include <keelson/core/json.h>
#include <keelson/core/text.h>

#include "envelope.h"

namespace keelson::detail {
namespace {

constexpr std::size_t max_status_message = std::size_t{16} << 10;

Code code_for(int status, std::string_view reason) {
  switch (status) {
    case 401:
      return Code::unauthorized;
    case 403:
    case 407:
      return Code::forbidden;
    case 404:
      return Code::not_found;
    case 408:
      return Code::timeout;
    case 409:
      return reason == "AlreadyExists" ? Code::already_exists : Code::conflict;
    case 410:
      return Code::expired;
    case 413:
    case 431:
      return Code::limit_exceeded;
    case 429:
      return Code::too_many_requests;
    default:
      return status >= 500 ? Code::unavailable : status >= 400 ? Code::invalid : Code::unknown;
  }
}

std::optional<Error> decode_status(std::string_view body) {
  if (const auto envelope = open_envelope(body)) {
    const auto fields = Fields::of(envelope->message);
    if (envelope->kind != "Status" || !fields) return std::nullopt;
    return Error{.message = std::string(fields->bytes[3]),
                 .status = static_cast<int>(std::min<std::uint64_t>(fields->numbers[6], 999)),
                 .reason = std::string(fields->bytes[4])};
  }
  const Json status = Json::parse(body).value_or(Json());
  if (status["kind"].string_or() != "Status") return std::nullopt;
  return Error{
      .message = std::string(status["message"].string_or()),
      .status = static_cast<int>(std::clamp<std::int64_t>(status["code"].int_or(), 0, 999)),
      .reason = std::string(status["reason"].string_or())};
}

// The first words of a page, without its markup.
std::string excerpt(std::string_view body) {
  const bool markup = trim(body).starts_with('<');
  std::string words;
  bool in_tag = false;
  for (const char c : body.substr(0, 8192)) {
    if (markup && c == '<') in_tag = true;
    if (!in_tag && c != ' ' && c != '\n' && c != '\r' && c != '\t') {
      words += c;
    } else if (!words.ends_with(' ')) {
      words += ' ';
    }
    if (c == '>') in_tag = false;
  }
  return printable(truncate(trim(words), 300));
}

}  // namespace

Error error_from_status(int http_status, std::string_view body) {
  const std::optional<Error> decoded = decode_status(body);
  Error error = decoded.value_or(Error());
  if (http_status != 0) error.status = http_status;
  error.code = code_for(error.status, error.reason);
  error.message = printable(truncate(error.message, max_status_message));
  if (error.message.empty()) {
    const std::string said = decoded ? printable(error.reason) : excerpt(body);
    error.message = "the server answered " + std::to_string(error.status);
    if (!said.empty()) error.message += ": " + said;
  }
  if (error.status == 401) error.message += "; the credentials are wrong or have expired";
  return error;
}

std::vector<std::string> parse_warnings(const net::Headers& headers) {
  std::vector<std::string> warnings;
  for (const net::Header& header : headers) {
    if (header.name != "warning") continue;
    // A proxy may join several with commas, and a quoted date may follow the text.
    const std::string_view value = header.value;
    for (std::size_t at = 0, open = 0; (open = value.find('"', at)) != std::string_view::npos;) {
      const bool ours = value.substr(at, open - at).find("299 ") != std::string_view::npos;
      std::string text;
      for (at = open + 1; at < value.size() && value[at] != '"'; ++at) {
        if (value[at] == '\\' && at + 1 < value.size()) ++at;
        text += value[at];
      }
      ++at;
      if (ours && !text.empty()) warnings.push_back(printable(text));
    }
  }
  return warnings;
}

}  // namespace keelson::detail

namespace keelson {
namespace {

std::pair<int, std::string_view> status_and_reason_for(Code code) {
  switch (code) {
    case Code::invalid:
      return {400, "BadRequest"};
    case Code::unauthorized:
      return {401, "Unauthorized"};
    case Code::forbidden:
      return {403, "Forbidden"};
    case Code::not_found:
      return {404, "NotFound"};
    case Code::already_exists:
      return {409, "AlreadyExists"};
    case Code::conflict:
      return {409, "Conflict"};
    case Code::expired:
      return {410, "Expired"};
    case Code::limit_exceeded:
      return {413, "RequestEntityTooLarge"};
    case Code::too_many_requests:
      return {429, "TooManyRequests"};
    case Code::unavailable:
      return {503, "ServiceUnavailable"};
    case Code::timeout:
      return {504, "Timeout"};
    default:
      return {500, "InternalError"};
  }
}

}  // namespace

Json to_status(const Error& error) {
  const auto [status, reason] = status_and_reason_for(error.code);
  return Json::object({{"apiVersion", "v1"},
                       {"kind", "Status"},
                       {"metadata", Json::object()},
                       {"status", "Failure"},
                       {"code", error.status != 0 ? error.status : status},
                       {"reason", error.reason.empty() ? reason : std::string_view(error.reason)},
                       {"message", error.text()}});
}

}  // namespace keelson
