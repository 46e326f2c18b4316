#pragma once

#include <keelson/api/core/v1.h>

#include "support/capacity_observer.h"

namespace keelson::test {

/// A pod as a `CapacityObserver` sees it, for those who feed a ledger from elsewhere.
[[nodiscard]] PodFacts facts_of(const core::v1::Pod& pod, const ObserverOptions& options);

}  // namespace keelson::test
