#include "image_ledger.h"

#include <fmt/format.h>

namespace keelson::badday {

void ImageLedger::changed(const std::string& pod, int release, int restarts) {
  Life& life = pods_.try_emplace(pod, Life{.release = release}).first->second;
  if (release < life.release) {
    ++steps_back_;
    // A release that overtakes another may have the two old ones merged first.
    if (life.release == latest_ || life.went_back_under == latest_) {
      breaches_.insert(fmt::format("pod {} went back from release {} to {}, with {} the latest",
                                   pod, life.release, release, latest_));
    }
    life.went_back_under = latest_;
  }
  if (release != life.release) ++life.changes;
  life.release = release;
  if (restarts > life.changes) {
    breaches_.insert(fmt::format("pod {} was restarted more often than its image changed", pod));
  }
}

}  // namespace keelson::badday
