#pragma once

#include <string>

#include <keelson/core/result.h>

namespace keelson {

/// Makes a folder that only its owner may enter, and any missing parents. One that exists keeps its
/// permissions.
[[nodiscard]] Result<> make_private_folder(const std::string& path);

/// Makes the names in a folder outlast a power cut. `write_file` alone promises only that a file
/// is whole afterwards, not that it is the new one.
[[nodiscard]] Result<> sync_folder(const std::string& path);

}  // namespace keelson
