#pragma once

#include <vector>

#include <keelson/core/json.h>

#include "descriptors.h"
#include "table.h"

namespace keelson::schema {

/// The table of every stable kind that both sources know, and of all types that those contain.
/// Descriptors give numbers and types; a server's OpenAPI v3 documents give all that concerns JSON.
Table derive_table(const Descriptors& descriptors, const std::vector<Json>& openapi);

}  // namespace keelson::schema
