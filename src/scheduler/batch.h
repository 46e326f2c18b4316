#pragma once

#include <algorithm>
#include <span>

#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {

/// Among the manifests that are applied together. Null if it isn't one of them.
[[nodiscard]] inline const Json* find_in_batch(std::span<const Json> batch, Kind kind,
                                               const Key& key) {
  const auto found = std::ranges::find_if(batch, [&](const Json& manifest) {
    return manifest["kind"] == info(kind).name && key_of(manifest) == key;
  });
  return found != batch.end() ? &*found : nullptr;
}

}  // namespace keelson::scheduler
