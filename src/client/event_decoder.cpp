#include "event_decoder.h"

#include <keelson/core/text.h>

#include "status.h"

namespace keelson::detail {

Result<std::optional<WatchEvent<>>> EventDecoder::next() {
  return encoding_ == Encoding::json ? next_json() : next_protobuf();
}

Result<> EventDecoder::finish() const {
  if (frame_size_ || input_.within_piece() || !members_.between_objects()) {
    return fail(Code::malformed, "the watch ended within an event");
  }
  return {};
}

Result<std::optional<WatchEvent<>>> EventDecoder::next_json() {
  while (const auto part = KEELSON_TRY(members_.next(input_))) {
    if (part->key == "\"type\"" && part->value.size() >= 2) {
      type_ = part->value.substr(1, part->value.size() - 2);
    } else if (part->key == "\"object\"") {
      object_ = part->value;
    } else if (part->type == JsonMembers::Part::Type::end) {
      WatchEvent<> event = KEELSON_TRY(make_event(type_, object_));
      type_.clear();
      object_.clear();
      return event;
    }
  }
  return std::nullopt;
}

Result<std::optional<WatchEvent<>>> EventDecoder::next_protobuf() {
  if (!frame_size_) {
    const auto prefix = input_.take(4);
    if (!prefix) return std::nullopt;
    std::size_t size = 0;
    for (const char byte : *prefix) size = size << 8 | static_cast<unsigned char>(byte);
    if (size > max_item_bytes) return item_too_large();
    frame_size_ = size;
  }
  const auto frame = input_.take(*frame_size_);
  if (!frame) return std::nullopt;
  frame_size_.reset();

  // The event is bare. Its object has an envelope, inside a RawExtension.
  const auto event = Fields::of(*frame);
  const auto extension = event ? Fields::of(event->bytes[2]) : std::nullopt;
  if (!extension) return fail(Code::malformed, "an event is broken protobuf");
  return KEELSON_TRY(make_event(event->bytes[1], extension->bytes[1]));
}

Result<WatchEvent<>> EventDecoder::make_event(std::string_view type,
                                              std::string_view object) const {
  WatchEvent<> event;
  if (type == "MODIFIED") {
    event.type = EventType::modified;
  } else if (type == "DELETED") {
    event.type = EventType::deleted;
  } else if (type == "BOOKMARK") {
    event.type = EventType::bookmark;
  } else if (type == "ERROR") {
    return fail(error_from_status(0, object));
  } else if (type != "ADDED") {
    return fail(Code::malformed, "an event has the unknown type " + quote(type));
  }
  event.object = KEELSON_TRY(decode_object(object, object_type_));
  event.initial_events_end = event.type == EventType::bookmark &&
                             event.object.annotation("k8s.io/initial-events-end") == "true";
  return event;
}

}  // namespace keelson::detail
