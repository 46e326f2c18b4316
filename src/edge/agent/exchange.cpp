#include "agent/exchange.h"

#include <algorithm>
#include <span>
#include <utility>

#include <keelson/client/status.h>
#include <keelson/core/merge_patch.h>
#include <keelson/core/text.h>

#include "agent/strategic_merge.h"

namespace keelson::edge::agent {
namespace {

constexpr std::string_view protobuf_prefix{"k8s\0", 4};

/// The wrapper of every protobuf body, and the DeleteOptions that may be in it, have no views.
class Envelope : public View {
 public:
  using View::View;

  [[nodiscard]] Envelope field(std::uint32_t number) const {
    return Envelope(detail::bytes_at(bytes_, number));
  }
  [[nodiscard]] std::string_view text() const { return bytes_; }
};

Json delete_options_in(const Envelope& message) {
  Json options = Json::object();
  if (const auto grace = detail::optional_at<std::int64_t>(message.text(), 1)) {
    options["gracePeriodSeconds"] = *grace;
  }
  if (const auto uid = message.field(2).field(1)) options["preconditions"]["uid"] = uid.text();
  if (const auto dry_run = message.field(5)) options["dryRun"].push_back(dry_run.text());
  return options;
}

Result<Json> decode_protobuf(const Envelope& envelope) {
  const std::string_view kind = envelope.field(1).field(2).text();
  if (kind == "DeleteOptions") return delete_options_in(envelope.field(2));
  const Object object = KEELSON_TRY(
      Object::from_protobuf(envelope.field(1).field(1).text(), kind, envelope.field(2).text()));
  return object.json();
}

}  // namespace

Result<Route> Route::parse(std::string_view path) {
  const auto unknown = [&] { return fail(Code::not_found, "nothing is at " + quote(path)); };
  if (!path.starts_with('/')) return unknown();
  std::vector<std::string> parts;
  for (const std::string_view raw : split(path.substr(1), '/')) {
    const std::string& part = parts.emplace_back(net::percent_decode(raw));
    if (part.empty() || part == "." || part == ".." || part.find('/') != std::string::npos) {
      return unknown();
    }
  }
  const bool core = parts[0] == "api";
  const std::size_t start = core ? 2 : 3;
  if ((!core && parts[0] != "apis") || parts.size() <= start) return unknown();
  Route route{.version = parts[start - 1]};
  auto rest = std::span(parts).subspan(start);
  if (rest.size() >= 3 && rest[0] == "namespaces") {
    route.id.ns = rest[1];
    rest = rest.subspan(2);
  }
  if (rest.size() > 3 || rest[0].find('.') != std::string::npos) return unknown();
  route.id.resource = core ? rest[0] : rest[0] + '.' + parts[1];
  if (rest.size() > 1) route.id.name = rest[1];
  if (rest.size() > 2) route.subresource = rest[2];
  return route;
}

std::string path_of(const Resource& resource, const ObjectId& id) {
  std::string path = (resource.group.empty() ? "/api/" : "/apis/") + resource.api_version();
  if (!id.ns.empty()) path += "/namespaces/" + net::percent_encode(id.ns);
  path += '/' + resource.plural;
  return id.name.empty() ? path : path + '/' + net::percent_encode(id.name);
}

Result<Json> Exchange::body() const {
  const std::string_view bytes = request.body;
  auto json = bytes.starts_with(protobuf_prefix)
                  ? decode_protobuf(Envelope(bytes.substr(protobuf_prefix.size())))
                  : Json::parse(bytes);
  if (json && json->is_object()) return json;
  return fail(Code::invalid, "the body is not an object in JSON or protobuf");
}

Result<Json> Exchange::patched(Json target) const {
  const std::string_view type = net::find_header(request.headers, "content-type");
  if (type.starts_with(strategic_patch_type)) {
    return apply_strategic_patch(std::move(target), KEELSON_TRY(body()));
  }
  if (type.starts_with(merge_patch_type)) {
    return apply_merge_patch(std::move(target), KEELSON_TRY(body()));
  }
  return fail(
      {.code = Code::invalid,
       .message = "the edge agent takes strategic and plain merge patches, not " + quote(type),
       .status = 415,
       .reason = "UnsupportedMediaType"});
}

bool Exchange::has_flag(std::string_view parameter) const {
  const std::string value = request.parameter(parameter);
  return !value.empty() && value != "0" && to_lower(value) != "false";
}

Result<> Exchange::answer(int status, std::string json) const {
  reply->send(status, json_type, std::move(json));
  return {};
}

Json status_of(Error error) {
  // To local clients, a hub that doesn't answer in time is one that is away.
  if (error.code == Code::timeout) error.code = Code::unavailable;
  return to_status(error);
}

void refuse(net::Reply& reply, const Error& error) {
  const Json status = status_of(error);
  reply.send(static_cast<int>(status["code"].int_or()), json_type, status.dump());
}

Failure no_such(const ObjectId& id) {
  return fail(Code::not_found, printable(id.resource) + ' ' + quote(id.name) + " not found");
}

}  // namespace keelson::edge::agent
