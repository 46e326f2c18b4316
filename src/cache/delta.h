#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace keelson::detail {

/// Appends to `out` the instructions that rebuild `target` from `base`. Gives up and returns false
/// as soon as they are sure to take more than `limit` bytes.
///
/// It compares bytes and knows no format, so it serves protobuf and JSON alike, and can't lose a
/// field that it doesn't understand.
bool append_delta(std::string_view base, std::string_view target, std::size_t limit,
                  std::string& out);

/// `delta` must be what append_delta made from this base.
std::string apply_delta(std::string_view base, std::string_view delta);

/// The size of what apply_delta would return.
std::size_t delta_target_size(std::string_view delta);

}  // namespace keelson::detail
