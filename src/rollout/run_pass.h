#pragma once

#include <keelson/runtime/events.h>

#include "pass.h"
#include "services.h"

namespace keelson::rollout {

/// Prepares, observes, decides, records and acts, as docs/architecture.md describes.
Result<> run_pass(Pass& pass, const Services& services, EventRecorder& events);

}  // namespace keelson::rollout
