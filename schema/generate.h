#pragma once

#include <map>
#include <string>

#include "table.h"

namespace keelson::schema {

/// By path: a header of views for each package under `include/`, and `views.cpp`.
std::map<std::string, std::string> generate_views(const Table& table);

/// The source that defines what src/api/types.h declares.
std::string generate_types(const Table& table);

/// By path: a header of builders for each package under `include/`.
std::map<std::string, std::string> generate_builders(const Table& table);

}  // namespace keelson::schema
