#pragma once

#include <functional>
#include <string_view>

namespace keelson::detail {

/// Where the member `metadata.managedFields` stands in `text`, with one comma, so that the text is
/// still JSON without it. Empty if there is none. `text` must be a valid JSON object.
std::string_view find_managed_fields(std::string_view text);

/// Gives the name and the value of each member as they are written, the name without its quotes.
/// `text` must be valid JSON. If it isn't an object, there are none.
void each_member(std::string_view text,
                 const std::function<void(std::string_view name, std::string_view value)>& visit);

}  // namespace keelson::detail
