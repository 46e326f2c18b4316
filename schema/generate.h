#pragma once

#include <map>
#include <string>

#include "table.h"

namespace keelson::schema {

/// A header of views for each package, by the path under which it is included.
std::map<std::string, std::string> generate_views(const Table& table);

/// The source that defines what src/api/types.h declares.
std::string generate_types(const Table& table);

/// `podIPs` is `pod_ips`, and `namespace` is `ns`.
std::string accessor_name(const std::string& json_name);

}  // namespace keelson::schema
