#include "hub/api_call.h"

#include <algorithm>
#include <array>
#include <span>

#include <protozero/pbf_reader.hpp>

#include <keelson/core/text.h>

namespace keelson::edge::hub {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view call_json = "application/json";
constexpr std::string_view call_protobuf = "application/vnd.kubernetes.protobuf";
constexpr std::size_t max_call_target = 2048;
constexpr std::size_t max_call_body = std::size_t{3} << 20;  // As in the API server.

constexpr std::size_t max_created_body = std::size_t{512} << 10;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

bool is_plain_segment(std::string_view segment) {
  return !is_one_of(segment, {"", ".", ".."}) && std::ranges::all_of(segment, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           "-._:"sv.find(c) != std::string_view::npos;
  });
}

Result<> read_call_path(const std::string& path, ApiCall& call) {
  const auto bad = [&] { return fail(Code::invalid, quote(path) + " is no path of a resource"); };
  if (!path.starts_with('/')) return bad();
  call.request.path = path;
  if (path == "/version") return {};
  const std::vector<std::string_view> segments = split(std::string_view(path).substr(1), '/');
  if (!std::ranges::all_of(segments, is_plain_segment)) return bad();
  const std::size_t prefix = segments[0] == "api" ? 2 : 3;
  if (!is_one_of(segments[0], {"api", "apis"}) || segments.size() <= prefix) return bad();
  auto rest = std::span(segments).subspan(prefix);
  if (rest.size() >= 3 && rest[0] == "namespaces") {
    call.key.ns = rest[1];
    rest = rest.subspan(2);
  }
  if (rest.size() > 3 || rest[0].find('.') != std::string_view::npos) return bad();
  call.resource = rest[0];
  if (prefix == 3) call.resource.append(".").append(segments[1]);
  if (rest.size() > 1) call.key.name = rest[1];
  if (rest.size() > 2) call.subresource = rest[2];
  return {};
}

Result<> read_call_query(std::string_view query, RawRequest& request) {
  for (const std::string_view pair : split(query, '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    const std::string name = net::percent_decode(pair.substr(0, equals));
    if (name == "watch") return fail(Code::invalid, "a hub forwards no watches");
    if (equals < pair.size() &&
        is_one_of(name, {"dryRun", "fieldManager", "fieldSelector", "fieldValidation", "force",
                         "gracePeriodSeconds", "propagationPolicy", "resourceVersion"})) {
      request.query.emplace_back(name, net::percent_decode(pair.substr(equals + 1)));
    }
  }
  return {};
}

// `k8s\0`, then a runtime.Unknown: the type, and the object.
Result<Json> decode_enveloped(std::string_view body) {
  constexpr std::string_view magic = "k8s\0"sv;
  if (!body.starts_with(magic)) return fail(Code::invalid, "it isn't Kubernetes protobuf");
  const auto field = [](std::string_view message, protozero::pbf_tag_type number) {
    protozero::pbf_reader reader(message.data(), message.size());
    if (!reader.next(number, protozero::pbf_wire_type::length_delimited)) return ""sv;
    const protozero::data_view value = reader.get_view();
    return std::string_view(value.data(), value.size());
  };
  try {
    const std::string_view unknown = body.substr(magic.size());
    const std::string_view type = field(unknown, 1);
    return KEELSON_TRY(Object::from_protobuf(field(type, 1), field(type, 2), field(unknown, 2)))
        .json();
  } catch (const protozero::exception&) {
    return fail(Code::invalid, "it is damaged");
  }
}

Result<> read_call_body(Request& request, ApiCall& call) {
  const bool creates = request.method == "POST";
  if (request.body.size() > (creates ? max_created_body : max_call_body)) {
    return fail(Code::limit_exceeded, "a body may take 3 MiB, and that of a POST 512 KiB");
  }
  if (request.body.empty() && !creates) return {};
  const std::string_view type = trim(split(request.content_type, ';').front());
  if (!is_one_of(type, {call_json, call_protobuf, "application/strategic-merge-patch+json",
                        "application/merge-patch+json"})) {
    return fail(Code::invalid, "a body can't be of type " + quote(type));
  }
  if (!creates) call.request.content_type = type;
  if (!creates && request.method != "PATCH") {
    call.request.body = std::move(request.body);
    return {};
  }
  // A parser's message could quote a token.
  auto object = type == call_protobuf ? decode_enveloped(request.body) : Json::parse(request.body);
  if (!object || !object->is_object()) return fail(Code::invalid, "the body is no object");
  call.object = std::move(*object);
  call.request.body = call.object.dump();
  return {};
}

}  // namespace

Result<ApiCall> parse_call(Request request) {
  if (!is_one_of(request.method, {"GET", "POST", "PUT", "PATCH", "DELETE"})) {
    return fail(Code::invalid, "a hub forwards no " + quote(request.method));
  }
  if (request.path.size() + request.query.size() + request.content_type.size() > max_call_target) {
    return fail(Code::limit_exceeded, "a path with its query may take 2 KiB");
  }
  ApiCall call{.request = {.method = request.method, .accept = std::string(call_json)}};
  KEELSON_TRY(read_call_path(request.path, call));
  KEELSON_TRY(read_call_query(request.query, call.request));
  KEELSON_TRY(read_call_body(request, call));
  return call;
}

Response refusal(std::uint64_t id, const Error& why) {
  struct Row {
    Code code;
    int status;
    std::string_view reason;
  };
  static constexpr std::array<Row, 6> rows{{{Code::invalid, 400, "BadRequest"},
                                            {Code::forbidden, 403, "Forbidden"},
                                            {Code::not_found, 404, "NotFound"},
                                            {Code::limit_exceeded, 413, "RequestEntityTooLarge"},
                                            {Code::too_many_requests, 429, "TooManyRequests"},
                                            {Code::unavailable, 503, "ServiceUnavailable"}}};
  const auto* found = std::ranges::find(rows, why.code, &Row::code);
  const Row& row = found == rows.end() ? rows.back() : *found;
  const Json status = Json::object({{"apiVersion", "v1"},
                                    {"kind", "Status"},
                                    {"status", "Failure"},
                                    {"code", row.status},
                                    {"reason", row.reason},
                                    {"message", "edge hub: " + why.text()}});
  return {id, row.status, std::string(call_json), status.dump()};
}

}  // namespace keelson::edge::hub
