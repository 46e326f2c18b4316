#pragma once

#include <string_view>

namespace keelson::detail {

/// Where the member `metadata.managedFields` stands in `text`, with one comma, so that the text is
/// still JSON without it. Empty if there is none. `text` must be a valid JSON object.
std::string_view find_managed_fields(std::string_view text);

}  // namespace keelson::detail
