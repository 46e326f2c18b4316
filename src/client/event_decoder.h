#pragma once

#include <optional>
#include <string>

#include <keelson/client/watch.h>

#include "chunk_input.h"
#include "envelope.h"

namespace keelson::detail {

/// Gives the events of a watch while its bytes arrive.
class EventDecoder {
 public:
  EventDecoder(Encoding encoding, TypeName object_type)
      : encoding_(encoding), object_type_(std::move(object_type)) {}

  /// Call `next` until it gives nothing before feeding again. `chunk` must last that long.
  void feed(std::string_view chunk) { input_.feed(chunk); }
  /// An `ERROR` event is a failure.
  Result<std::optional<WatchEvent<>>> next();

  /// To be called at the end of the body. Fails if that is within an event.
  [[nodiscard]] Result<> finish() const;

 private:
  Result<std::optional<WatchEvent<>>> next_json();
  Result<std::optional<WatchEvent<>>> next_protobuf();
  [[nodiscard]] Result<WatchEvent<>> make_event(std::string_view type,
                                                std::string_view object) const;

  Encoding encoding_;
  TypeName object_type_;
  ChunkInput input_;

  std::optional<std::size_t> frame_size_;

  JsonMembers members_;
  std::string type_;
  std::string object_;
};

}  // namespace keelson::detail
