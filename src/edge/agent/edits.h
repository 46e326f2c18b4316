#pragma once

#include <string_view>

#include <keelson/core/json.h>

/// What the kubelet has written to an object and the API server has yet to take, kept as the tree
/// of the fields that it touched. Their values are read from the object when they are sent. So any
/// number of writes become one patch, which holds the latest state, can be sent twice, and leaves
/// alone what others have written meanwhile.
namespace keelson::edge::agent {

/// Adds to `touched` each field in which two objects differ. Conditions count one by one.
void note_edits(Json& touched, const Json& before, const Json& after);

/// The strategic merge patch that gives the touched fields the values that they have in `current`.
[[nodiscard]] Json patch_of_edits(const Json& touched, const Json& current);

/// `object`, with the parts that a kubelet may write to that resource taken from `source`.
[[nodiscard]] Json with_writable_parts(std::string_view resource, Json object, const Json& source);

/// The condition of that type in a list of them, or null.
[[nodiscard]] const Json& condition_of(const Json& conditions, std::string_view type);

[[nodiscard]] bool is_ready(const Json& pod);

}  // namespace keelson::edge::agent
