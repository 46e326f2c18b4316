#include <forward_list>
#include <mutex>

#include <keelson/api/custom.h>
#include <keelson/api/object.h>
#include <keelson/api/object_parts.h>
#include <keelson/core/text.h>

#include "convert.h"
#include "wire.h"

namespace keelson {
namespace detail {

/// An object is two strings, so that a cache can pack each against a base of its own: its
/// `managedFields` as they came, and a body with all else. The body is a protobuf message.
struct ObjectData {
  enum BodyField : std::uint32_t {
    api_version_field = 1,
    kind_field,
    message_field,    // What views read.
    json_head_field,  // For an object that came as JSON: the text before `managedFields`,
    json_tail_field,  // and after.
    partial_field,    // Present if a cache has left something out.
  };

  std::string body;
  std::string managed;
  std::shared_ptr<const ManagedFieldsSource> managed_source;  // If set, it replaces `managed`.

  // Parts of the body.
  std::string_view api_version, kind, message, json_head, json_tail;
  std::string_view metadata, name, ns, uid, resource_version;

  // A custom resource as protobuf, for each schema that it has been read by.
  mutable std::mutex transcoded_mutex;
  mutable std::forward_list<std::pair<const SchemaNode*, std::string>> transcoded;
};

}  // namespace detail

namespace {

using detail::ObjectData;
using detail::WireReader;

constexpr std::uint32_t metadata_field = 1;
// Of ObjectMeta.
constexpr std::uint32_t name_field = 1;
constexpr std::uint32_t namespace_field = 3;
constexpr std::uint32_t uid_field = 5;
constexpr std::uint32_t resource_version_field = 6;
constexpr std::uint32_t managed_fields_field = 17;

void locate_metadata(ObjectData& data) {
  data.metadata = detail::bytes_at(data.message, metadata_field);
  for (WireReader reader(data.metadata); reader.next();) {
    if (reader.field() == name_field) data.name = reader.value().bytes;
    if (reader.field() == namespace_field) data.ns = reader.value().bytes;
    if (reader.field() == uid_field) data.uid = reader.value().bytes;
    if (reader.field() == resource_version_field) data.resource_version = reader.value().bytes;
  }
}

std::shared_ptr<ObjectData> data_of_body(std::string body) {
  auto data = std::make_shared<ObjectData>();
  data->body = std::move(body);
  for (WireReader reader(data->body); reader.next();) {
    const std::string_view bytes = reader.value().bytes;
    if (reader.field() == ObjectData::api_version_field) data->api_version = bytes;
    if (reader.field() == ObjectData::kind_field) data->kind = bytes;
    if (reader.field() == ObjectData::message_field) data->message = bytes;
    if (reader.field() == ObjectData::json_head_field) data->json_head = bytes;
    if (reader.field() == ObjectData::json_tail_field) data->json_tail = bytes;
  }
  if (detail::has_object_meta(detail::find_kind_type(data->api_version, data->kind))) {
    locate_metadata(*data);
  }
  return data;
}

std::string start_body(std::string_view api_version, std::string_view kind, std::size_t more) {
  constexpr std::size_t room_for_headers = 32;
  std::string body;
  body.reserve(api_version.size() + kind.size() + more + room_for_headers);
  detail::append_bytes(body, ObjectData::api_version_field, api_version);
  detail::append_bytes(body, ObjectData::kind_field, kind);
  return body;
}

// A protobuf object, around its metadata.
struct AroundMetadata {
  std::string_view before, metadata, after;
  bool damaged = false;
};

AroundMetadata split_at_metadata(std::string_view message) {
  AroundMetadata parts{.before = message};
  WireReader reader(message);
  while (reader.next()) {
    if (reader.field() != metadata_field || parts.metadata.data() != nullptr) continue;
    parts = {{message.begin(), reader.encoded().begin()}, reader.value().bytes, reader.rest()};
  }
  parts.damaged = reader.damaged();
  return parts;
}

// From the first entry of `managedFields`, ObjectMeta's last field, to the end. Nothing if damaged.
std::optional<std::string_view> trailing_managed_fields(std::string_view metadata) {
  const char* const end = metadata.data() + metadata.size();
  const char* start = end;
  WireReader reader(metadata);
  while (reader.next()) {
    if (reader.field() == managed_fields_field && start == end) start = reader.encoded().data();
  }
  if (reader.damaged()) return std::nullopt;
  return std::string_view(start, end);
}

const ObjectData& or_empty(const std::shared_ptr<const ObjectData>& data) {
  static const ObjectData* const empty = new ObjectData;
  return data ? *data : *empty;
}

std::string describe(const Object& object) {
  return printable(object.kind()) + " " + printable(object.key().text());
}

}  // namespace

Result<Object> Object::from_protobuf(std::string_view api_version, std::string_view kind,
                                     std::string_view message) {
  const AroundMetadata parts = split_at_metadata(message);
  const auto managed = trailing_managed_fields(parts.metadata);
  if (parts.damaged || !managed) {
    return fail(Code::malformed, "a " + printable(kind) + " is truncated or isn't protobuf");
  }
  std::string body = start_body(api_version, kind, message.size() - managed->size());
  if (managed->empty()) {
    detail::append_bytes(body, ObjectData::message_field, message);
  } else {
    const std::string_view kept = parts.metadata.substr(0, parts.metadata.size() - managed->size());
    std::string header;
    detail::append_header(header, metadata_field, kept.size());
    detail::append_header(body, ObjectData::message_field,
                          parts.before.size() + header.size() + kept.size() + parts.after.size());
    body.append(parts.before).append(header).append(kept).append(parts.after);
  }
  auto data = data_of_body(std::move(body));
  data->managed = *managed;
  Object object;
  object.data_ = std::move(data);
  return object;
}

Result<Object> Object::from_json_text(std::string_view text, std::string_view api_version,
                                      std::string_view kind) {
  const auto parts = KEELSON_TRY(detail::take_json_apart(text, api_version, kind));
  const std::size_t head = parts.managed.empty()
                               ? text.size()
                               : static_cast<std::size_t>(parts.managed.data() - text.data());
  std::string body = start_body(parts.api_version, parts.kind,
                                parts.message.size() + text.size() - parts.managed.size());
  detail::append_bytes(body, ObjectData::message_field, parts.message);
  detail::append_bytes(body, ObjectData::json_head_field, text.substr(0, head));
  detail::append_bytes(body, ObjectData::json_tail_field, text.substr(head + parts.managed.size()));
  auto data = data_of_body(std::move(body));
  data->managed = parts.managed;
  Object object;
  object.data_ = std::move(data);
  return object;
}

Result<Object> Object::from_json(const Json& json) { return from_json_text(json.dump()); }

std::string_view Object::api_version() const& { return or_empty(data_).api_version; }
std::string_view Object::kind() const& { return or_empty(data_).kind; }
std::string_view Object::name() const& { return or_empty(data_).name; }
std::string_view Object::ns() const& { return or_empty(data_).ns; }
std::string_view Object::uid() const& { return or_empty(data_).uid; }
std::string_view Object::resource_version() const& { return or_empty(data_).resource_version; }
Key Object::key() const { return {std::string(ns()), std::string(name())}; }

meta::v1::ObjectMeta Object::metadata() const& {
  return meta::v1::ObjectMeta(or_empty(data_).metadata);
}

std::optional<std::string_view> Object::label(std::string_view key) const& {
  return metadata().labels().get(key);
}

std::optional<std::string_view> Object::annotation(std::string_view key) const& {
  return metadata().annotations().get(key);
}

Encoding Object::encoding() const {
  return or_empty(data_).json_head.empty() ? Encoding::protobuf : Encoding::json;
}

std::string_view Object::view_bytes(std::string_view of_version, std::string_view of_kind) const {
  return kind() == of_kind && api_version() == of_version ? data_->message : std::string_view();
}

std::string Object::bytes() const {
  const ObjectData& data = or_empty(data_);
  std::string buffer;
  const std::string_view managed = detail::ObjectAccess::managed_fields(*this, buffer);
  std::string out;
  if (encoding() == Encoding::json) {
    out.append(data.json_head).append(managed).append(data.json_tail);
  } else if (managed.empty()) {
    out = data.message;
  } else {
    const AroundMetadata parts = split_at_metadata(data.message);
    out = parts.before;
    detail::append_header(out, metadata_field, parts.metadata.size() + managed.size());
    out.append(parts.metadata).append(managed).append(parts.after);
  }
  return out;
}

Result<Json> Object::managed_fields() const {
  std::string buffer;
  const Result<Json> found =
      encoding() == Encoding::json
          ? Json::parse(bytes()).map([](const Json& whole) { return whole["metadata"]; })
          : detail::protobuf_to_json(detail::object_meta_type(),
                                     detail::ObjectAccess::managed_fields(*this, buffer));
  if (!found) return fail(found.error().during("decode " + describe(*this)));
  return Json((*found)["managedFields"].items());
}

Result<Json> Object::json() const {
  if (!data_) return fail(Code::invalid, "the handle is empty");
  Result<Json> whole;
  if (encoding() == Encoding::json) {
    whole = Json::parse(bytes());
  } else if (const detail::KindType* type = detail::find_kind_type(api_version(), kind())) {
    whole = detail::protobuf_to_json(*type->message, bytes());
  } else {
    whole = fail(Code::invalid, "this build can't read that kind's protobuf; ask for JSON");
  }
  if (!whole) return fail(whole.error().during("decode " + describe(*this)));
  if (!api_version().empty()) (*whole)["apiVersion"] = api_version();
  if (!kind().empty()) (*whole)["kind"] = kind();
  return whole;
}

namespace detail {

Result<> expect_kind(const Object& object, const Resource& resource) {
  if (!object ||
      (object.kind() == resource.kind && object.api_version() == resource.api_version())) {
    return {};
  }
  return fail(Code::invalid, printable(object.api_version()) + " " + describe(object) +
                                 " is not of kind " + resource.api_version() + " " + resource.kind);
}

std::string_view ObjectAccess::body(const Object& object) { return or_empty(object.data_).body; }

std::string_view ObjectAccess::managed_fields(const Object& object, std::string& buffer) {
  const ObjectData& data = or_empty(object.data_);
  if (!data.managed_source) return data.managed;
  buffer = data.managed_source->expand_managed_fields();
  return buffer;
}

std::string_view ObjectAccess::transcoded(const Object& object, const SchemaNode* schema) {
  const ObjectData& data = or_empty(object.data_);
  const std::lock_guard lock(data.transcoded_mutex);
  for (const auto& [known, message] : data.transcoded) {
    if (known == schema) return message;
  }
  const std::string text = std::string(data.json_head).append(data.json_tail);
  return data.transcoded.emplace_front(schema, transcode_custom(text, schema)).second;
}

std::string_view custom_view_bytes(const Object& object, std::string_view api_version,
                                   std::string_view kind, const SchemaNode* schema) {
  if (object.kind() != kind || object.api_version() != api_version) return {};
  return ObjectAccess::transcoded(object, schema);
}

Object ObjectAccess::assemble(std::string body, std::shared_ptr<const ManagedFieldsSource> rest) {
  auto data = data_of_body(std::move(body));
  data->managed_source = std::move(rest);
  Object object;
  object.data_ = std::move(data);
  return object;
}

Object ObjectAccess::as_partial(const Object& object) {
  const ObjectData& whole = or_empty(object.data_);
  std::string body = whole.body;
  append_bytes(body, ObjectData::partial_field, "1");
  auto data = data_of_body(std::move(body));
  data->managed = whole.managed;
  data->managed_source = whole.managed_source;
  Object partial;
  partial.data_ = std::move(data);
  return partial;
}

bool ObjectAccess::is_partial(const Object& object) {
  return !bytes_at(body(object), ObjectData::partial_field).empty();
}

}  // namespace detail
}  // namespace keelson
