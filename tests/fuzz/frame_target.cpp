// What a hub or an agent reads from the other, once TLS is off.

#include "link/frames.h"
#include "targets.h"

namespace keelson::fuzz {

bool check_frames(std::string_view input) {
  constexpr std::size_t limit = 1 << 20;
  while (!input.empty()) {
    const auto frame = edge::read_frame(input, limit);
    if (!frame) return refused(frame.error());
    if (!*frame) return false;
    require((*frame)->payload.size() <= limit);
    if ((*frame)->type == edge::Frame::goodbye) refused(edge::reason_in(**frame));
    const auto message = edge::message_in(**frame);
    if (!message) return refused(message.error());
    if (!*message) continue;
    // What was accepted can be passed on, and then reads the same.
    const edge::Frame written = edge::frame_of(**message);
    const auto again = edge::message_in(written);
    require(again && *again && edge::frame_of(**again).payload == written.payload);
  }
  return true;
}

}  // namespace keelson::fuzz
