#include "engine/read_mark.h"

#include <algorithm>
#include <utility>

namespace keelson::sync::engine {

ReadMark::ReadMark(std::optional<Time> inherited, Duration longest_pause)
    : longest_pause_(longest_pause) {
  if (inherited) mark_ = *inherited - longest_silence;
}

void ReadMark::look(Time now, Duration calm) {
  if (now - std::exchange(looked_, now) > longest_pause_) awake_since_ = now;
  const Time calm_since = std::max<Time>(now - calm, awake_since_);
  if (now - calm_since >= longest_silence) raise(now - longest_silence);

  // What was held up on its way comes in a burst, which can break off. So an arrival counts only
  // once a later one shows that the burst is over.
  if (burst_ < calm_since) {
    burst_ = arrival_;
  } else if (arrival_ - burst_ >= catch_up_time) {
    raise(std::exchange(burst_, arrival_));
  }
}

Duration ReadMark::lead(std::optional<Time> current) const {
  if (!current || !mark_) return longest_silence;
  return std::max<Duration>(*current - *mark_, {});
}

void ReadMark::raise(Time time) { mark_ = std::max(mark_.value_or(time), time); }

}  // namespace keelson::sync::engine
