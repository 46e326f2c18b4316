#pragma once

#include <string_view>

#include <keelson/core/json.h>

#include "terms.h"

namespace keelson::sync::serve {

/// Of the containers of every sort, in a pod or in the templates of any other kind. Each once.
[[nodiscard]] Words images_of(const Json& object);

/// `wanted` may leave out the registry, leading folders and the tag, and may hold `*`. A digest
/// is also sought in what a pod's status says that it runs.
[[nodiscard]] bool runs_image(const Json& object, std::string_view wanted);

/// Lets the store pass over most of what `runs_image` would refuse.
void presift_image(Filter& filter, std::string_view wanted);

}  // namespace keelson::sync::serve
