// Objects in either encoding, their views, and the deltas that a cache keeps them as.

#include <keelson/api/core/v1.h>
#include <keelson/api/object_parts.h>

#include "api/types.h"
#include "cache/delta.h"
#include "client/envelope.h"
#include "targets.h"

namespace keelson::fuzz {
namespace {

void require_inside(std::string_view whole, std::string_view part) {
  require(part.empty() || (part.begin() >= whole.begin() && part.end() <= whole.end()));
}

template <class V>
void read_scalars(std::string_view message, std::uint32_t field) {
  const Repeated<V> values(message, field);
  require(values[0] == detail::value_at<V>(message, field));
}

// Reads every field of any kind, with the calls that the generated views are made of.
void walk_message(const detail::MessageType& type, std::string_view message, int depth) {
  using detail::ValueType;
  for (const detail::FieldType& field : type.fields) {
    if (!detail::has_field(message, field.number)) continue;
    const auto descend = [&](std::string_view part) {
      require_inside(message, part);
      if (field.type == ValueType::message && depth > 0) {
        walk_message(field.message(), part, depth - 1);
      }
    };
    if (field.shape == detail::Shape::map) {
      const Map<std::string_view> map(message, field.number);
      for (const auto [key, value] : map) {
        require_inside(message, key);
        require(map.contains(key));
        descend(value);
      }
      continue;
    }
    const Repeated<std::string_view> parts(message, field.number);
    require(parts.size() == static_cast<std::size_t>(std::distance(parts.begin(), parts.end())));
    require(!parts.empty() && parts[parts.size()].empty());
    for (const std::string_view part : parts) descend(part);
    if (field.type == ValueType::time) read_scalars<Time>(message, field.number);
    if (field.type == ValueType::quantity) read_scalars<Quantity>(message, field.number);
    if (field.type == ValueType::int_or_string) read_scalars<IntOrString>(message, field.number);
  }
}

void read_through_handle(const Object& object) {
  const std::string_view body = detail::ObjectAccess::body(object);
  for (const auto part : {object.name(), object.ns(), object.uid(), object.resource_version()}) {
    require_inside(body, part);
  }
  for (const auto [key, value] : object.metadata().labels()) require(object.label(key).has_value());
  const core::v1::Pod pod(object);
  for (const auto container : pod.spec().containers()) require_inside(body, container.image());
  if (const auto managed = object.managed_fields(); !managed) refused(managed.error());
}

}  // namespace

bool check_protobuf(std::string_view input) {
  const auto envelope = detail::open_envelope(input);
  if (!envelope) return false;
  const auto& [api_version, kind, message] = *envelope;
  if (const auto* type = detail::find_kind_type(api_version, kind)) {
    walk_message(*type->message, message, 32);
  }
  const auto object = Object::from_protobuf(api_version, kind, message);
  if (!object) return refused(object.error());
  read_through_handle(*object);
  const std::string bytes = object->bytes();
  require(Object::from_protobuf(api_version, kind, bytes).value().bytes() == bytes);

  const auto json = object->json();
  if (!json) return refused(json.error());
  // What one conversion gives, the other takes.
  const auto back = Object::from_json(*json);
  require(back || failed_with(back, Code::limit_exceeded));
  return true;
}

bool check_object(std::string_view input) {
  const auto object = Object::from_json_text(input);
  if (!object) return refused(object.error());
  require(object->bytes() == input);
  read_through_handle(*object);
  const auto json = object->json();
  if (!json) return refused(json.error());

  // Once equal keys are gone, the views and the tree must agree.
  const auto again = Object::from_json(*json);
  if (!again) return refused(again.error());
  require(again->json().value() == *json);
  if (again->kind() == "Status") return true;  // Its metadata is a list's.
  const Json& metadata = json->get("metadata");
  require(again->name() == metadata["name"].string_or());
  require(again->metadata().labels().size() == metadata["labels"].size());
  for (const auto& [key, value] : metadata["labels"].members()) {
    require(again->label(key) == value.string_or());
  }
  return true;
}

// The first `|` parts the base from the target.
bool check_delta(std::string_view input) {
  const std::size_t bar = input.find('|');
  if (bar == std::string_view::npos) return false;
  // Each in an allocation of its own, so that a read past either end is seen.
  const std::vector<char> first(input.begin(), input.begin() + bar);
  const std::vector<char> second(input.begin() + bar + 1, input.end());
  const std::string_view base(first.data(), first.size());
  const std::string_view target(second.data(), second.size());

  const std::size_t ample = 2 * target.size() + 64;
  for (const std::size_t limit : {ample, target.size() / 4}) {
    std::string delta;
    if (!detail::append_delta(base, target, limit, delta)) {
      require(limit != ample);
      continue;
    }
    require(delta.size() <= limit && detail::delta_target_size(delta) == target.size());
    require(detail::apply_delta(base, delta) == target);
  }
  return true;
}

}  // namespace keelson::fuzz
