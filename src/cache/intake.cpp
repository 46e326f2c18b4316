#include "intake.h"

#include <utility>

namespace keelson::detail {

Intake::Intake(Store& store, Transform transform, const std::vector<std::string>& namespaces)
    : store_(store), transform_(std::move(transform)) {
  lanes_.reserve(namespaces.size());
  for (const std::string& ns : namespaces) lanes_.emplace_back(*this, ns);
}

std::string Intake::resource_version(std::string_view ns) {
  if (lanes_.size() > 1) {
    const std::lock_guard lock(mutex_);
    for (const Lane& lane : lanes_) {
      if (lane.ns() == ns) return lane.resource_version();
    }
  }
  return store_.resource_version();
}

// The versions of one kind are decimal numbers from one counter. A lane that has none yet makes the
// result empty, which leaves the store's as it is.
std::string_view Intake::Lane::reach(std::string_view version) {
  if (version.empty()) return {};
  version_ = version;
  std::string_view lowest = version_;
  for (const Lane& lane : intake_.lanes_) {
    const std::string_view other = lane.version_;
    if (std::pair(other.size(), other) < std::pair(lowest.size(), lowest)) lowest = other;
  }
  return lowest;
}

void Intake::Lane::put(const Object& object, std::string_view version) {
  const std::lock_guard lock(intake_.mutex_);
  intake_.store_.put(intake_.transform_(object), reach(version));
}

void Intake::Lane::remove(const Object& object, std::string_view version) {
  const std::lock_guard lock(intake_.mutex_);
  intake_.store_.remove(intake_.transform_(object), reach(version));
}

void Intake::Lane::advance(std::string_view version) {
  const std::lock_guard lock(intake_.mutex_);
  intake_.store_.advance(reach(version));
}

void Intake::Lane::begin_list() { list_ = intake_.store_.begin_list(); }

void Intake::Lane::end_list(std::string_view version) {
  const std::lock_guard lock(intake_.mutex_);
  version_.clear();  // Some aggregated APIs give none.
  intake_.store_.end_list(list_, ns_, reach(version));
}

}  // namespace keelson::detail
